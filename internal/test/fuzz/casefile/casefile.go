// Package casefile reads and writes differential test cases:
//
//	-- setup
//	CREATE TABLE issue (id INTEGER PRIMARY KEY, title TEXT);
//	-- watch ordered incremental params=[10]
//	SELECT id, title FROM issue ORDER BY id LIMIT ?;
//	-- step
//	DELETE FROM issue WHERE id = 1;
//
// The setup and each step are one transaction. "ordered" says that the ORDER BY is
// total. "incremental" requires that mode, and "partial" that or better.
// "ascending=2" says that the integers in the second column never decrease, whatever else is open.
// "tied" says that the ORDER BY starts with the first column and has ties, so only that column is compared with SQLite's.
// A step can end with a line such as "-- Away: [1,3]", which has those watches
// unsubscribe before it, and come back before the first step that does not name them.
//
// A watch with "refresh=1h" may read the clock. That stands at Start, until a step with a line such as
// "-- Clock: 2100-03-01T06:00:00Z" moves it, after its transaction if it has one.
//
// A line "-- tight" before the setup has pages keep very few spare rows.
package casefile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Start is the time at which every case begins. It is ahead of the real clock, as the engine's retries need.
var Start = time.Date(2100, time.March, 1, 0, 0, 0, 0, time.UTC)

// Case is a database, the queries that watch it, and the writes that follow.
type Case struct {
	Setup   string
	Watches []Watch
	Steps   []Step
	// Tight has pages keep very few spare rows, so that small tables make them refill.
	Tight bool
}

// Watch is one live query.
type Watch struct {
	SQL     string
	Args    sqlite.Args
	Ordered bool
	// Tied says that SQL decides only the first column. The others are compared with those of a new view.
	Tied bool
	// Ascending is the number, from 1, of a column of integers that never decrease. It is 0 for none.
	Ascending int
	// Refresh, if positive, is the interval in which its clock moves.
	Refresh time.Duration
	// Mode is the dearest that is allowed, or empty for any.
	Mode string
	// Shapes names the generator's families that the query has, for counting. It is not part of the text.
	Shapes []string
}

// InOrder is a comment for a query that takes rows in the order in which json_each or a recursion yields them.
const InOrder = "/* in order */"

// Equal reports whether w and other have the same query and arguments.
func (w Watch) Equal(other Watch) bool {
	return w.SQL == other.SQL && w.Refresh == other.Refresh && formatArgs(w.Args) == formatArgs(other.Args)
}

// Step is one transaction, which may fail.
type Step struct {
	SQL  string
	Args sqlite.Args
	// Clock, unless it is zero, is the time after the transaction.
	Clock time.Time
	// Unread says that the next step commits before any result is read.
	Unread bool
	// Away lists the watches that have no subscriber meanwhile, counted from 1.
	Away []int
}

// These are ordinary comments to runners that read everything after every step.
const (
	unread = "-- Nothing is read before the next step."
	away   = "-- Away: "
	clock  = "-- Clock: "
)

const tight = "-- tight"

// Parse reads the text of a case.
func Parse(text string) (Case, error) {
	var c Case
	body := new(string)
	for line := range strings.Lines(text) {
		head, params, _ := strings.Cut(line, " params=")
		words := strings.Fields(head)
		if strings.TrimSpace(line) == tight {
			c.Tight = true
			continue
		} else if strings.TrimSpace(line) == unread && len(c.Steps) > 0 {
			c.Steps[len(c.Steps)-1].Unread = true
			continue
		} else if list, ok := strings.CutPrefix(line, away); ok && len(c.Steps) > 0 {
			if err := json.Unmarshal([]byte(list), &c.Steps[len(c.Steps)-1].Away); err != nil {
				return Case{}, fmt.Errorf("%q: %w", line, err)
			}
			continue
		} else if at, ok := strings.CutPrefix(line, clock); ok && len(c.Steps) > 0 {
			if err := c.Steps[len(c.Steps)-1].Clock.UnmarshalText([]byte(strings.TrimSpace(at))); err != nil {
				return Case{}, fmt.Errorf("%q: %w", line, err)
			}
			continue
		} else if len(words) < 2 || words[0] != "--" || !slices.Contains([]string{"setup", "watch", "step"}, words[1]) {
			*body += line
			continue
		}
		args, err := parseArgs(params)
		if err != nil {
			return Case{}, fmt.Errorf("%q: %w", line, err)
		}
		switch words[1] {
		case "setup":
			body = &c.Setup
		case "step":
			c.Steps = append(c.Steps, Step{Args: args})
			body = &c.Steps[len(c.Steps)-1].SQL
		case "watch":
			w := Watch{Args: args}
			for _, word := range words[2:] {
				if err := w.set(word); err != nil {
					return Case{}, fmt.Errorf("%q: %w", line, err)
				}
			}
			c.Watches = append(c.Watches, w)
			body = &c.Watches[len(c.Watches)-1].SQL
		}
	}
	return c, nil
}

// set applies one word of a watch's first line.
func (w *Watch) set(word string) (err error) {
	switch name, setting, _ := strings.Cut(word, "="); name {
	case "ordered":
		w.Ordered = true
	case "tied":
		w.Tied = true
	case "incremental", "partial":
		w.Mode = name
	case "refresh":
		w.Refresh, err = time.ParseDuration(setting)
	case "ascending":
		w.Ascending, err = strconv.Atoi(setting)
	default:
		err = fmt.Errorf("unknown word %q", word)
	}
	return err
}

func parseArgs(text string) (args sqlite.Args, err error) {
	if text == "" {
		return args, nil
	}
	var list []json.RawMessage
	if json.Unmarshal([]byte(text), &list) == nil {
		args.Positional = make(value.Row, len(list))
		for i := 0; i < len(list) && err == nil; i++ {
			args.Positional[i], err = wire.ParseValue(list[i])
		}
		return args, err
	}
	var object map[string]json.RawMessage
	err = json.Unmarshal([]byte(text), &object)
	args.Named = map[string]value.Value{}
	for name, raw := range object {
		if err == nil {
			args.Named[name], err = wire.ParseValue(raw)
		}
	}
	return args, err
}

// String returns the text of the case.
func (c Case) String() string {
	var b strings.Builder
	section := func(head string, args sqlite.Args, sql string) {
		fmt.Fprintf(&b, "-- %s%s\n", strings.TrimSpace(head), formatArgs(args))
		if sql = strings.TrimSpace(sql); sql != "" {
			fmt.Fprintln(&b, sql)
		}
	}
	if c.Tight {
		fmt.Fprintln(&b, tight)
	}
	section("setup", sqlite.Args{}, c.Setup)
	for _, w := range c.Watches {
		head := "watch "
		if w.Ordered {
			head += "ordered "
		}
		if w.Tied {
			head += "tied "
		}
		if w.Ascending > 0 {
			head += fmt.Sprintf("ascending=%d ", w.Ascending)
		}
		if w.Refresh > 0 {
			head += fmt.Sprintf("refresh=%s ", w.Refresh)
		}
		section(head+w.Mode, w.Args, w.SQL)
	}
	for _, step := range c.Steps {
		section("step", step.Args, step.SQL)
		if !step.Clock.IsZero() {
			fmt.Fprintln(&b, clock+step.Clock.Format(time.RFC3339))
		}
		if step.Unread {
			b.WriteString(unread + "\n")
		}
		if len(step.Away) > 0 {
			fmt.Fprintln(&b, away+strings.ReplaceAll(fmt.Sprint(step.Away), " ", ","))
		}
	}
	return b.String()
}

func formatArgs(args sqlite.Args) string {
	var items []string
	for _, v := range args.Positional {
		items = append(items, string(wire.AppendValue(nil, v, false)))
	}
	if len(items) > 0 {
		return " params=[" + strings.Join(items, ", ") + "]"
	}
	for _, name := range slices.Sorted(maps.Keys(args.Named)) {
		items = append(items, fmt.Sprintf("%q: %s", name, wire.AppendValue(nil, args.Named[name], false)))
	}
	if len(items) > 0 {
		return " params={" + strings.Join(items, ", ") + "}"
	}
	return ""
}
