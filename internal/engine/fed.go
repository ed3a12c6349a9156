package engine

import (
	"context"
	"fmt"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine/fed"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// fedTables implements sqlite.Fed, through which SQLite reads the fed tables.
type fedTables struct{ *Engine }

func (f fedTables) Tables() []*schema.Table {
	if tables := f.fed.Load(); tables != nil {
		return *tables
	}
	return nil
}

func (f fedTables) named(folded string) *schema.Table {
	found, _ := f.fedNames.Load(folded)
	table, _ := found.(*schema.Table)
	return table
}

func (f fedTables) Snapshot() sqlite.FedData {
	f.lock.take()
	defer f.lock.release()
	return f.memory.Snapshot()
}

// Feed declares an empty fed table, which lasts until the engine is closed.
func (e *Engine) Feed(ctx context.Context, createTable string) (*fed.Table, error) {
	table, err := fed.Declare(createTable, e.store.Library())
	if err != nil {
		return nil, err
	}
	var cat *catalog.Catalog
	if err := e.Inspect(ctx, func(_ *sqlite.Conn, current *catalog.Catalog) error {
		cat = current
		return nil
	}); err != nil {
		return nil, err
	}
	if err := e.lock.wait(ctx); err != nil {
		return nil, err
	}
	defer e.lock.release()
	if cat.Find(table.Name) != nil { // which also sees a table that was fed since
		return nil, fmt.Errorf("there is already a table or view named %s", table.Name)
	}

	t := &fed.Table{Table: table, Rows: source.NewSet(table.Identity)}
	e.dependencies.fed[t.Name] = t
	e.memory.Hold(table, table.Stored, t.Rows)
	tables := append(fedTables{e}.Tables(), table)
	e.fedNames.Store(value.Fold(table.Name), table) // first, so that the catalog finds whatever SQLite does
	e.fed.Store(&tables)
	// An empty commit, so that the queries that failed for want of the table are tried again.
	next, err := e.step(e.ctx, false, new(fed.Applied))
	next.Close()
	return t, err
}

// Version returns the version of the last step.
func (e *Engine) Version() uint64 { return e.version.Load() }

// Check returns the error that Apply would give for changes, and changes nothing.
func (e *Engine) Check(changes []fed.Change) error {
	e.lock.take()
	defer e.lock.release()
	var trial fed.Applied
	err := trial.Apply(changes)
	if err == nil {
		trial.Undo()
	}
	return err
}

// Apply makes one commit of changes to fed tables, and runs its step.
func (e *Engine) Apply(ctx context.Context, changes []fed.Change) error {
	if err := e.lock.wait(ctx); err != nil {
		return err
	}
	defer e.lock.release()
	defer e.applying.Reset()
	if err := e.applying.Apply(changes); err != nil {
		return err
	}
	snapshot, err := e.step(ctx, false, &e.applying)
	if err != nil {
		e.applying.Undo()
	}
	snapshot.Close()
	return err
}
