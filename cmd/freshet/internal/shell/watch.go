package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/freshet/freshet/cmd/freshet/internal/table"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// retryInterval is the pause after a failure to read the database.
const retryInterval = 250 * time.Millisecond

// watch is a live query. It has a group of its own, so that a slow one holds up no other.
type watch struct {
	number   int
	sql      string
	group    *engine.Group
	view     *engine.Subscriber
	follower sync.WaitGroup

	mu      sync.Mutex
	outcome engine.Outcome
	table   table.Live
}

func (s *shell) watch(ctx context.Context, sql string) error {
	w := &watch{sql: strings.TrimSuffix(strings.Join(strings.Fields(sql), " "), ";"), group: s.engine.NewGroup()}
	w.view = w.group.Add(engine.Query{SQL: sql}, sqlite.Args{})
	news, err := w.sync(ctx)
	if err = errors.Join(err, w.outcome.Err); err != nil {
		w.close()
		return s.adviseCommit(err)
	}
	s.watched++
	w.number, s.watches = s.watched, append(s.watches, w)
	if !s.interactive {
		return s.printWatch(w)
	}
	w.follower.Go(func() { w.follow(news) })
	return nil
}

func (s *shell) unwatch(number string) error {
	if number == "" {
		s.unwatchAll()
		return nil
	}
	i := slices.IndexFunc(s.watches, func(w *watch) bool { return strconv.Itoa(w.number) == number })
	if i < 0 {
		return fmt.Errorf("there is no watch %s", number)
	}
	s.watches[i].close()
	s.watches = slices.Delete(s.watches, i, i+1)
	return nil
}

func (s *shell) unwatchAll() {
	for _, w := range s.watches {
		w.close()
	}
	s.watches = nil
}

// printChangedWatches is how a script sees its watches. At a prompt they are drawn.
func (s *shell) printChangedWatches(ctx context.Context) error {
	if s.interactive {
		return nil
	}
	for _, w := range s.watches {
		before := w.outcome
		_, err := w.sync(ctx)
		if err == nil && !sameOutcome(before, w.outcome) {
			err = s.printWatch(w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sameOutcome(a, b engine.Outcome) bool {
	if a.Err != nil || b.Err != nil {
		return a.Err != nil && b.Err != nil && a.Err.Error() == b.Err.Error()
	}
	return patch.Equal(a.Result, b.Result)
}

func (s *shell) printWatch(w *watch) error {
	if _, err := fmt.Fprintln(s.out, terminal.Escape(w.title())); err != nil {
		return err
	}
	if w.outcome.Err != nil {
		_, err := fmt.Fprintln(s.out, "error:", terminal.Escape(w.outcome.Err.Error()))
		return err
	}
	return table.Print(s.out, rows{w.outcome.Result})
}

func (w *watch) title() string {
	state := "failing"
	if w.outcome.Err == nil {
		state = table.Count(w.outcome.Result.Rows.Len(), "row")
	}
	return fmt.Sprintf("watch %d · %s · %s", w.number, state, w.sql)
}

func (w *watch) sync(ctx context.Context) (news uint64, err error) {
	err = w.group.Sync(ctx, func(u engine.Update) {
		news = u.Generation
		for _, m := range u.Changed {
			w.set(*m.Outcome())
		}
	})
	return news, err
}

func (w *watch) set(outcome engine.Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outcome = outcome
	if outcome.Err == nil {
		w.table.Set(rows{outcome.Result})
	}
}

// follow keeps the watch current until it is closed.
func (w *watch) follow(news uint64) {
	ctx := context.Background()
	for w.group.Wait(ctx, news) == nil {
		latest, err := w.sync(ctx)
		switch {
		case errors.Is(err, store.ErrClosed):
			return
		case err != nil:
			// Wait returns at once for the same news, and the Sync that succeeds reports the view again.
			w.set(engine.Outcome{Err: err})
			time.Sleep(retryInterval)
		default:
			news = latest
		}
	}
}

func (w *watch) draw(c terminal.Canvas, now time.Time) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	lines := []string{c.Line(terminal.Code, w.title())}
	if w.outcome.Err != nil {
		lines = append(lines, c.Line(terminal.Failure, "  error: "+w.outcome.Err.Error()))
	} else {
		lines = append(lines, w.table.Draw(c.WithHeight(c.Height-1), now)...)
	}
	return lines[:min(len(lines), c.Height)]
}

func (w *watch) close() {
	w.group.Close()
	w.follower.Wait()
	w.view.Close()
}

// rows is a result as a table reads it.
type rows struct {
	result patch.Result
}

func (r rows) Len() int { return r.result.Rows.Len() }

func (r rows) Columns() []string {
	names := make([]string, len(r.result.Columns))
	for i, c := range r.result.Columns {
		names[i] = c.Name
	}
	return names
}

func (r rows) Row(i int) []any {
	item := r.result.Rows.At(i)
	values := make([]any, len(r.result.Columns))
	for i, c := range r.result.Columns {
		values[i] = gotype.ToAny(item.Row()[i])
		if text, ok := values[i].(string); ok && c.JSON && json.Valid([]byte(text)) {
			values[i] = json.RawMessage(text)
		}
	}
	return values
}
