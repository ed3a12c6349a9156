package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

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
// nothing is committed until the stream has passed the transaction that wrote the row, or else the fetch. By then it has overwritten or
// deleted whatever was wrong. The one change that would carry a wrong value along is that of a key, so the values are then fetched again.
//
// If there are too many fetches, or each puts the commit off until there is another, the table is copied instead.

const (
	// A fetch takes about as long as copying rowsPerFetch rows, and a copy has a fixed cost of about fewestFetches.
	rowsPerFetch, fewestFetches = 50, 1000
	// waitPerFetch makes a wait of that limit.
	waitPerFetch = 2 * time.Millisecond
)

// fetchLimit returns how many fetches cost as much as a copy of a table, which is nil if it is no longer followed.
func fetchLimit(t *tables.Table) int64 {
	if t == nil {
		return fewestFetches
	}
	return max(fewestFetches, t.Rows/rowsPerFetch)
}

// fetches tracks the values that have been fetched into the replica's open transaction.
type fetches struct {
	tables map[uint32]bool
	// writers has the transactions that the stream must pass before they are sure to be right, or 0 for any that is not known.
	// Each has an LSN that is past it, since the stream does not name a subtransaction.
	writers map[uint32]upstream.LSN
	// first and last are the least and the greatest of those LSNs so far, and began is when there was first one.
	first, last upstream.LSN
	began       time.Time
}

func (f *fetches) await(writer uint32, lsn upstream.LSN) {
	if f.writers == nil {
		f.writers, f.first, f.began = map[uint32]upstream.LSN{}, lsn, time.Now()
	}
	f.writers[writer], f.last = lsn, lsn
}

// fetchKept fills in the columns of r.row that are marked as kept.
func (a *applier) fetchKept(ctx context.Context, r *relation) error {
	a.fetched[r.table.OID]++
	if a.fetched[r.table.OID] > fetchLimit(r.table) {
		return errReshaped
	}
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
	a.fetches.tables[r.table.OID] = true
	found, inserted := values[:len(values)-1], values[len(values)-1]
	var writer uint64
	if len(found) > 0 {
		writer, _ = strconv.ParseUint(found[0], 10, 32) // It is NULL if the role may not see it.
	}
	if uint32(writer) != a.transaction.Xid {
		lsn, err := upstream.ParseLSN(inserted)
		if err != nil {
			return err
		}
		a.fetches.await(uint32(writer), a.watcher.layout.End(lsn))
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
	f := &a.fetches
	if f.tables == nil {
		return true, nil
	}
	for xid, lsn := range f.writers {
		if lsn > a.position {
			return false, a.awaitFetches(ctx)
		}
		delete(f.writers, xid)
	}
	// A migration may have changed what a column's name stands for.
	if _, err := a.watcher.fresh(ctx); err != nil {
		return false, err
	}
	a.fetches = fetches{}
	return true, nil
}

// awaitFetches has the tables copied if later fetches have kept the commit waiting for too long. The first alone is no reason to,
// since the stream would have to get further still for a copy.
func (a *applier) awaitFetches(ctx context.Context) error {
	f := &a.fetches
	var allowed time.Duration
	for oid := range f.tables {
		allowed = max(allowed, time.Duration(fetchLimit(a.owners[oid]))*waitPerFetch)
	}
	if a.position < f.first || time.Since(f.began) < allowed {
		return a.hasten(ctx, f.last)
	}
	for oid := range f.tables {
		a.diverged[oid] = true
	}
	return errOutdated
}

// commitCopyBefore commits the copy of a table that has a WHERE, if a transaction is the first after it. That one may fetch values,
// and the copy would be lost if those led to another. Should the node stop before its next commit, it may copy every table.
func (a *applier) commitCopyBefore(ctx context.Context, m *pglogrepl.BeginMessage) error {
	if !a.copied.filtered || upstream.LSN(m.FinalLSN) < a.copied.at {
		return nil
	}
	a.copied.filtered, a.copied.marked = false, false
	a.position = max(a.position, a.copied.at)
	return a.flush(ctx, false)
}
