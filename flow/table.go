package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/engine/fed"
)

// Table exposes one map of a fold's state to SQL, as a table.
type Table[S any] struct {
	create string
	// diff visits the rows that leave and enter between two states. before is nil for none.
	diff func(before *S, after S, visit func(row []any, enters bool))
}

// Expose returns a fed table, declared as for [freshet.DB.Feed], that has a row for each entry of a map.
// Once a command has returned, queries see its changes. A DB takes each table's name once.
func Expose[S any, K comparable, V any](createTable string, of func(S) Map[K, V], row func(K, V) []any) Table[S] {
	return Table[S]{createTable, func(before *S, after S, visit func([]any, bool)) {
		var old Map[K, V]
		if before != nil {
			old = of(*before)
		}
		for e := range of(after).Diff(old) {
			if e.InOld {
				visit(row(e.Key, e.Old), false)
			}
			if e.InNew {
				visit(row(e.Key, e.New), true)
			}
		}
	}}
}

// fedTables is a fold's tables. Its zero value has none.
type fedTables[S any] struct {
	engine  *engine.Engine
	tables  []Table[S]
	fed     []*fed.Table
	shown   *S     // the state that they have
	version uint64 // one at which they had it
}

func (t *fedTables[S]) declare(ctx context.Context, db *freshet.DB, tables []Table[S], state S) error {
	t.engine, t.tables = engine.Of(db), slices.Clone(tables)
	for _, table := range tables {
		declared, err := t.engine.Feed(ctx, table.create)
		if err != nil {
			return err
		}
		t.fed = append(t.fed, declared)
	}
	return t.feed(state)
}

// changes puts the removals first, since an entry's row may take the key of another's.
func (t *fedTables[S]) changes(state S) ([]fed.Change, error) {
	var removals, additions []fed.Change
	var failure error
	for i, table := range t.tables {
		table.diff(t.shown, state, func(cells []any, enters bool) {
			row := make(value.Row, len(cells))
			var err error
			for j := 0; j < len(cells) && err == nil; j++ {
				row[j], err = t.engine.Times().Value(cells[j])
			}
			var c fed.Change
			if err == nil {
				c, err = t.fed[i].Change(fed.Add, row)
			}
			if err == nil && !enters {
				c, err = t.fed[i].Change(fed.Remove, t.fed[i].Identity.Values(row))
				removals = append(removals, c)
			} else {
				additions = append(additions, c)
			}
			if err != nil && failure == nil {
				failure = fmt.Errorf("a row of %s: %w", t.fed[i].Name, err)
			}
		})
	}
	return append(removals, additions...), failure
}

// check returns why the tables could not show a state.
func (t *fedTables[S]) check(state S) error {
	changes, err := t.changes(state)
	if err != nil || len(changes) == 0 {
		return err
	}
	return describeRow(t.engine.Check(changes))
}

func (t *fedTables[S]) feed(state S) error {
	changes, err := t.changes(state)
	if err == nil && len(changes) > 0 {
		err = describeRow(t.engine.Apply(context.Background(), changes))
		t.version = t.engine.Version()
	}
	if err == nil && len(t.tables) > 0 {
		t.shown = &state
	}
	return err
}

func describeRow(err error) error {
	if rejected, ok := errors.AsType[*fed.Error](err); ok {
		return fmt.Errorf("a table refuses a row: %w", rejected.Err)
	}
	return err
}
