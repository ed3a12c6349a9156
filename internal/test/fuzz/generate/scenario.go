// Package generate makes random schemas, queries and transactions from a seed, and shrinks them.
//
// Every query has one right answer under any plan, so that results can be compared exactly. Wherever the order of rows
// affects the result, the order is total or the tied rows are indistinguishable. The result never reveals which of
// several equal values, such as 1 and 1.0, represents a group. Only multiples of 0.25 are summed, so no sum is rounded.
// The exception is a watch that is marked as tied, of which only the first column has one right answer.
package generate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/verify"
)

const (
	watchCount = 4
	// maxSteps bounds the VM steps of a query on the first data, since SQLite reruns it after each commit.
	maxSteps = 20_000
)

// Scenario is a case that can be shrunk.
type Scenario struct {
	setup   *node
	watches []*watch
	steps   []*step
	tight   bool
}

type watch struct {
	query *node
	// order is the total ORDER BY, if the query has one.
	order *node
	// ascending is the number of a column that never decreases, if one does so with no ORDER BY.
	ascending int
	// refresh is its interval, if it reads the clock.
	refresh time.Duration
	// sigil is how parameters are written: ?, ?1 or :p.
	sigil       string
	subscribers []*subscriber
	// shapes names the families that it was made with.
	shapes []string
	// fallible means that a shape of it is meant to fail on some data.
	fallible bool
	// tied means that its order has ties between rows that differ. See casefile.Watch.
	tied bool
	// crowded asks for many subscribers, whose ranges overlap and whose arguments take many branches.
	crowded bool
}

type step struct {
	script *node
	// clock is the time after it, if that moves.
	clock  *node
	unread bool
}

type generator struct {
	*rand.Rand
	conn   *sqlite.Conn // a scratch database, on which queries are tried
	setup  []*node
	tables []*table
	named  []*relation // views, and the CTEs of the query being made
	ctes   *node       // the definitions of those CTEs; nil while views are made
	unused []*relation // CTEs
	names  int

	chosenFamilies []string
	families       map[string]family // the chosen ones, and those that they build on
	// shapes is how many more shapes of those families the query may have.
	shapes int
	// effort multiplies the bounds on a query's steps and rows, for a family that needs a large table.
	effort int
	// time is the clock's, after the last step so far.
	time time.Time

	params   [][]value.Value // the values that each may have
	fixed    bool            // there may be no parameter, as in a view
	fallible bool            // some query fails on some data
	// fuel is how many more subqueries and joins the query may have.
	fuel int
	// depth counts the operators around the expression being made.
	depth int
}

// New returns the scenario of a seed. With more steps, it starts in the same way.
//
// If families are named, every query has a shape from them, and if the one name is "none", no query has.
// Otherwise about a third of all queries have a shape from some family.
func New(seed uint64, steps int, families ...string) (*Scenario, error) {
	chosen, err := chooseFamilies(seed, families)
	if err != nil {
		return nil, err
	}
	conn, err := sqlite.Open(":memory:", sqlite.Config{Library: Library()})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), conn: conn, chosenFamilies: chosen, families: map[string]family{}, effort: 1}
	g.time = casefile.Start
	conn.SetNow(g.time)
	s := &Scenario{setup: g.schema(), tight: isTight(seed)}
	if err := conn.Exec(s.setup.String()); err != nil {
		return nil, fmt.Errorf("%w in\n%s", err, s.setup)
	}
	statistics, err := analyze(seed, conn)
	if err != nil {
		return nil, err
	}
	s.setup.parts = append(s.setup.parts, statistics)
	for attempts := 0; len(s.watches) < watchCount; attempts++ {
		if attempts > 1000 {
			return nil, errors.New("no query is valid")
		}
		shapes := 0
		if len(chosen) > 0 && (len(families) > 0 || len(s.watches) > 0) {
			shapes = g.weighted(0, 6, 3, 1)
		}
		w := g.watch(shapes)
		if shapes > 0 && len(w.shapes) == 0 {
			continue
		}
		w.subscribers = slices.DeleteFunc(w.subscribers, func(u *subscriber) bool { return !g.isWorthWatching(w, u) })
		if len(w.subscribers) > 0 {
			s.watches = append(s.watches, w)
		}
	}
	// If a query could fail between two reads, a rebuild that is due could not be told from one that is not.
	piles := !g.fallible && g.percent(35)
	ticks := slices.ContainsFunc(s.watches, func(w *watch) bool { return w.refresh > 0 })
	for range steps {
		st := &step{script: optional(g.transaction()), clock: nothing, unread: piles && g.percent(50)}
		if ticks {
			st.clock = g.moveClock()
		}
		if st.clock != nothing && g.percent(50) {
			st.script = nothing
		}
		for _, w := range s.watches {
			g.comeAndGo(w, st)
		}
		s.steps = append(s.steps, st)
	}
	return s, nil
}

// isWorthWatching turns down what is invalid or slow, and most of what is empty.
func (g *generator) isWorthWatching(w *watch, u *subscriber) bool {
	resolved := w.resolve(u)
	stmt, _, err := g.conn.Prepare(resolved.SQL)
	if err != nil {
		return false
	}
	defer stmt.Close()
	answer := verify.Read(stmt, resolved.Args)
	if answer.Err != nil && len(w.shapes) > 0 {
		return w.fallible
	}
	return stmt.Steps() <= maxSteps*g.effort && len(answer.Rows) <= 300*g.effort && (len(answer.Rows) > 0 || g.percent(10))
}

// Case returns the scenario as it stands.
func (s *Scenario) Case() casefile.Case {
	c := casefile.Case{Setup: s.setup.String(), Tight: s.tight}
	away := map[*step][]int{}
	for _, w := range s.watches {
		for _, u := range w.subscribers {
			if w.query.gone() || u.presence.gone() {
				continue
			}
			resolved := w.resolve(u)
			if slices.ContainsFunc(c.Watches, resolved.Equal) { // they would be one view
				continue
			}
			c.Watches = append(c.Watches, resolved)
			for _, st := range u.missed() {
				away[st] = append(away[st], len(c.Watches))
			}
		}
	}
	for _, st := range s.steps {
		clock, _ := time.Parse(time.RFC3339, st.clock.String()) // zero if there is none
		if script := st.script.String(); script != "" || !clock.IsZero() {
			c.Steps = append(c.Steps, casefile.Step{SQL: script, Clock: clock, Unread: st.unread, Away: away[st]})
		}
	}
	return c
}

var placeholder = regexp.MustCompile(`@\d+`)

// resolve numbers the parameters that are left.
func (w *watch) resolve(u *subscriber) casefile.Watch {
	resolved := casefile.Watch{Tied: w.tied, Ascending: w.ascending, Refresh: w.refresh, Shapes: w.shapes}
	resolved.Ordered = w.order != nil && w.order.String() != ""
	args := &resolved.Args
	var seen []int
	resolved.SQL = placeholder.ReplaceAllStringFunc(w.query.String()+";", func(mark string) string {
		i, _ := strconv.Atoi(mark[1:])
		if w.sigil == ":p" {
			if args.Named == nil {
				args.Named = map[string]value.Value{}
			}
			args.Named["p"+mark[1:]] = u.params[i]
			return ":p" + mark[1:]
		}
		if w.sigil == "?" || !slices.Contains(seen, i) {
			seen, args.Positional = append(seen, i), append(args.Positional, u.params[i])
		}
		if w.sigil == "?" {
			return "?"
		}
		return "?" + strconv.Itoa(slices.Index(seen, i)+1)
	})
	return resolved
}

func (g *generator) percent(p int) bool { return g.IntN(100) < p }

// between includes both ends.
func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g *generator) number(low, high int) string { return strconv.Itoa(g.between(low, high)) }

// weighted returns an index, each as often as its weight says.
func (g *generator) weighted(weights ...int) int {
	total := 0
	for _, w := range weights {
		total += w
	}
	i := 0
	for n := g.IntN(total); n >= weights[i]; i++ {
		n -= weights[i]
	}
	return i
}

// maybe returns a phrase that does not decide whether the answer is unique, p times in a hundred.
func (g *generator) maybe(p int, phrases ...string) *node {
	if !g.percent(p) {
		return nothing
	}
	return optional(text(pick(g, phrases...)))
}

// name returns a new name, so that no reference can be captured by another scope.
func (g *generator) name(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

// dice is a generator, or a family that embeds one.
type dice interface {
	IntN(n int) int
	Shuffle(n int, swap func(i, j int))
	between(low, high int) int
}

func pick[T any](g dice, choices ...T) T { return choices[g.IntN(len(choices))] }

// sample returns up to n of choices, in random order.
func sample[T any](g dice, n int, choices []T) []T {
	shuffled := slices.Clone(choices)
	g.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:min(n, len(shuffled))]
}

// repeat calls produce between low and high times.
func repeat[T any](g dice, low, high int, produce func() T) []T {
	made := make([]T, g.between(low, high))
	for i := range made {
		made[i] = produce()
	}
	return made
}
