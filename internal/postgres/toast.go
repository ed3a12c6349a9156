package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// An update that brings a row into a publication's WHERE comes as an insert, which lacks the large (TOAST) values that it did not
// change. They are fetched from the row as it is now.
//
// If the same transaction wrote that row, they are the right ones. Otherwise they may be later ones, or the row may have gone, so
// nothing is committed until the stream has passed the fetch. By then it has overwritten or deleted whatever was wrong. The one change
// that would carry a wrong value along is that of a key, so the values are then fetched again.

// fetches tracks the values that have been fetched into the replica's open transaction.
type fetches struct {
	tables map[uint32]bool
	// until is how far the stream must get before they are sure to be right.
	until upstream.LSN
	// checked is set once the catalog has been read after the last of them.
	checked bool
}

// fetchKept fills in the columns of r.row that are marked as kept.
func (a *applier) fetchKept(ctx context.Context, r *relation) error {
	sql, err := r.selectKept()
	if err != nil {
		return err
	}
	values, err := a.watcher.askAfter(ctx, a.transaction.Xid, "SELECT pg_current_snapshot(); "+sql+"; SELECT pg_current_wal_insert_lsn()")
	if codeOf(err) != "" { // as after a migration
		return errReshaped
	} else if err != nil {
		return err
	}
	if a.fetches.tables == nil {
		a.fetches.tables = map[uint32]bool{}
	}
	a.fetches.tables[r.table.OID], a.fetches.checked = true, false
	found, inserted := values[:len(values)-1], values[len(values)-1]
	if len(found) == 0 || found[0] != strconv.FormatUint(uint64(a.transaction.Xid), 10) {
		lsn, err := upstream.ParseLSN(inserted)
		if err != nil {
			return err
		}
		a.fetches.until = a.watcher.layout.End(lsn)
	}
	for i, kept := range r.kept {
		if kept && len(found) > 0 {
			if found = found[1:]; found[0] != "" { // What is NULL or empty now is not the large value, and is yet to be overwritten.
				if r.row[i], err = a.read(ctx, r.table, i, found[0]); err != nil {
					return err
				}
			}
		}
	}
	clear(r.kept)
	return nil
}

// selectKept returns the query for the writer of r.row and its kept columns.
func (r *relation) selectKept() (string, error) {
	t := r.table
	if t.Key == nil || slices.ContainsFunc(t.Key, func(i int) bool { return r.kept[i] }) {
		return "", errReshaped
	}
	columns := []string{"NULL"}
	if t.ShowsWriter {
		columns[0] = "xmin"
	}
	for i, c := range t.Columns {
		if r.kept[i] {
			columns = append(columns, schema.Quote(c.Name))
		}
	}
	var terms []string
	for at, i := range t.Key {
		c := t.Columns[i]
		text, err := c.Type.Format(r.row[i])
		if err != nil || r.row[i].Kind() == value.Blob && c.Type.Kind != types.Bytea {
			return "", errReshaped
		}
		terms = append(terms, fmt.Sprint(schema.Quote(c.Name), " ", t.KeyEquals[at], " ", tables.Literal(text)))
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + from(t) + " WHERE " + strings.Join(terms, " AND "), nil
}

// askAfter returns the unconverted values of statements that see a transaction of the stream. The first must select the snapshot.
func (w *watcher) askAfter(ctx context.Context, xid uint32, sql string) (values []string, err error) {
	var now observation
	err = w.untilVisible(ctx, func() (bool, error) {
		w.connMu.Lock()
		defer w.connMu.Unlock()
		now = observation{}
		values, err = w.conn.ask(ctx, "%s", w.conn.unconverted(sql))
		if codeOf(err) == codeLockTimeout {
			values = nil
			return false, nil
		} else if err != nil {
			return false, err
		}
		err := now.parseSnapshot(values[0])
		return now.saw(xid), err
	})
	if err != nil {
		return nil, err
	} else if values == nil || !now.saw(xid) {
		return nil, errReshaped
	}
	return values[1:], nil
}

// settleFetches reports whether the values that have been fetched may be committed.
func (a *applier) settleFetches(ctx context.Context) (bool, error) {
	if a.fetches.tables == nil {
		return true, nil
	}
	if !a.fetches.checked {
		// A migration may have changed what a column's name stands for.
		now, err := a.watcher.fresh(ctx)
		if err == nil && now.Sendable < a.fetches.until { // A quiet server may not flush its log for many seconds.
			a.watcher.connMu.Lock()
			_, err = mark(ctx, a.watcher.conn)
			a.watcher.connMu.Unlock()
		}
		if err != nil {
			return false, err
		}
		a.fetches.checked = true
	}
	if a.position < a.fetches.until {
		return false, nil
	}
	a.fetches = fetches{}
	return true, nil
}
