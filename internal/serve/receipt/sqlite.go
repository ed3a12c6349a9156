package receipt

import (
	"errors"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// IsTable reports whether a table of a SQLite database is one of those that hold receipts.
func IsTable(name string) bool { return name == "freshet_receipt" || name == "freshet_receipt_format" }

var createTables = []string{
	`CREATE TABLE IF NOT EXISTS main.freshet_receipt_format (format INTEGER PRIMARY KEY)`,
	`CREATE TABLE IF NOT EXISTS main.freshet_receipt (
	owner    TEXT NOT NULL, -- the user, or '' for all who are not signed in
	client   TEXT NOT NULL,
	oldest   INTEGER NOT NULL,
	last     INTEGER NOT NULL,
	written  INTEGER NOT NULL, -- in Unix milliseconds
	outcomes TEXT NOT NULL,
	PRIMARY KEY (owner, client))`,
	`CREATE INDEX IF NOT EXISTS main.freshet_receipt_by_owner ON freshet_receipt (owner, written)`,
	`CREATE INDEX IF NOT EXISTS main.freshet_receipt_by_time ON freshet_receipt (written)`,
}

// InSQLite returns a script that runs within the attempt. written converts what its statements have done.
func (a *Attempt) InSQLite(script store.Script, written func(store.Executed) upstream.Written) store.Script {
	var table sqliteTable
	script.Before = func(session *store.Session) (bool, error) {
		table = sqliteTable{session: session}
		return a.Begin(&table)
	}
	script.After = func(done store.Executed) error { return a.Finish(&table, written(done)) }
	return script
}

// sqliteTable is the Table in a transaction that has the write lock. The first Store makes it.
type sqliteTable struct {
	session *store.Session
	missing bool
}

// Load implements Table.
func (t *sqliteTable) Load(k Key) (Row, time.Time, error) {
	now := time.Now()
	found, err := t.run(`SELECT max(format) FROM main.freshet_receipt_format`)
	if err == nil {
		err = CheckFormat(found[0].Int())
	}
	if err != nil && !t.noteMissing(err) {
		return Row{}, now, err
	}
	found, err = t.run(`SELECT oldest, last, written, outcomes FROM main.freshet_receipt WHERE owner = ? AND client = ?`,
		value.NewText(k.User), value.NewText(k.Client))
	if t.noteMissing(err) {
		return Row{}, now, nil
	} else if found == nil {
		return Row{}, now, err
	}
	return Row{Oldest: found[0].Int(), Last: found[1].Int(), Time: time.UnixMilli(found[2].Int()), Outcomes: found[3].AsText()}, now, nil
}

// noteMissing reports whether err says that a table has yet to be made. To ask the schema would cost each mutation a scan of it.
func (t *sqliteTable) noteMissing(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	missing := ok && strings.HasPrefix(e.Message, "no such table: ")
	t.missing = t.missing || missing
	return missing
}

// TimeAtCap implements Table.
func (t *sqliteTable) TimeAtCap(k Key) (time.Time, error) {
	found, err := t.run(`SELECT written FROM main.freshet_receipt WHERE owner = ? ORDER BY written DESC LIMIT 1 OFFSET ?`,
		value.NewText(k.User), value.NewInt(int64(k.Cap()-1)))
	if t.noteMissing(err) {
		return time.Time{}, nil
	} else if found == nil {
		return time.Time{}, err
	}
	return time.UnixMilli(found[0].Int()), nil
}

// Store implements Table.
func (t *sqliteTable) Store(c Change) error {
	defer t.session.Conn().KeepCounters()()
	err := t.write(c)
	if t.noteMissing(err) { // the mutation has dropped it
		err = t.write(c)
	}
	if err != nil || !c.New {
		return err
	}
	_, err = t.run(`DELETE FROM main.freshet_receipt WHERE rowid IN (
		SELECT * FROM (SELECT rowid FROM main.freshet_receipt WHERE owner = ?1 ORDER BY written DESC, rowid DESC LIMIT ?4 OFFSET ?2)
		UNION ALL SELECT * FROM (SELECT rowid FROM main.freshet_receipt WHERE written < ?3 ORDER BY written LIMIT ?4))`,
		value.NewText(c.User), value.NewInt(int64(c.Cap())), value.NewInt(c.Expired.UnixMilli()), value.NewInt(PruneStep))
	return err
}

// write makes the tables if they are known to be missing, and the row if it is. It leaves the indexes alone unless the time has moved.
func (t *sqliteTable) write(c Change) error {
	if t.missing {
		if err := t.create(); err != nil {
			return err
		}
	}
	sql := `INSERT INTO main.freshet_receipt (owner, client, oldest, last, outcomes, written) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
		ON CONFLICT DO UPDATE SET oldest = ?3, last = ?4, outcomes = ?5`
	if c.Retimed {
		sql = `REPLACE INTO main.freshet_receipt (owner, client, oldest, last, outcomes, written) VALUES (?, ?, ?, ?, ?, ?)`
	}
	_, err := t.run(sql, value.NewText(c.User), value.NewText(c.Client), value.NewInt(c.Oldest), value.NewInt(c.Last),
		value.NewText(c.Outcomes), value.NewInt(c.Time.UnixMilli()))
	return err
}

func (t *sqliteTable) create() error {
	for _, sql := range createTables {
		if _, err := t.run(sql); err != nil {
			return err
		}
	}
	_, err := t.run(`INSERT OR IGNORE INTO main.freshet_receipt_format VALUES (?)`, value.NewInt(Format))
	return err
}

// run returns a statement's row, or nil if it has none.
func (t *sqliteTable) run(sql string, args ...value.Value) (row value.Row, err error) {
	stmt, err := t.session.Conn().Acquire(sql)
	if err != nil {
		return nil, err
	}
	defer stmt.Release()
	if err := stmt.BindAll(args); err != nil {
		return nil, err
	}
	if err := t.session.Run(stmt, func() { row = stmt.Row() }); err != nil {
		return nil, err
	}
	return row, nil
}
