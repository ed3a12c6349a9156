// Package replica is the SQLite side of following Postgres: the tables, their rows, and the LSN that they are at.
//
// The format is in PRAGMA user_version. In format 3, freshet_replica has one row, which is a State, and freshet_table has the JSON
// of a tables.Table for each table that is followed. Values are as package types stores them, and the views of package pgschema
// describe them. Format 2 stored values in other forms, and had no descriptions. Format 1 also lacks the State's Copied and Last.
// Both are upgraded when they are opened, and their tables are then copied again.
package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// State records which database a replica follows, and how far it has got.
type State struct {
	// Node names its slot.
	Node string
	// Source tells the server, database and publication that the rows are from. It is empty if no slot continues them.
	Source string
	// LSN is 0 until the first copy is whole. Every transaction that commits before it has been applied, and no other.
	LSN upstream.LSN
	// Copied is the LSN of the last copy of any table, or 0 if that is not known.
	Copied upstream.LSN
	// Last is the last transaction of the stream. If it is not Known, there has been none from its LSN on.
	Last Transaction
}

// Transaction identifies a transaction of Postgres. The LSN alone is not enough, because a restored server can give the
// same LSN to another transaction.
type Transaction struct {
	LSN  upstream.LSN // of its commit
	XID  uint32
	Time int64 // of its commit, in microseconds since 1970
}

// Known reports whether t is a real transaction.
func (t Transaction) Known() bool { return t.XID != 0 }

// Replica writes a replica. Its first write begins a transaction, which lasts until Commit or Reload. It is for one goroutine.
type Replica struct {
	// State and Tables are as the open transaction has left them. Commit stores the State.
	State  State
	Tables map[uint32]*tables.Table

	ctx         context.Context
	session     *store.Session
	open        bool
	stored      State
	log         *slog.Logger
	unindexable map[string]bool   // the statements of the indexes that have failed
	indexSQL    map[string]string // the statements of all the indexes of each table, as of Describe
	marked      bool              // MarkUnreadable has added a column since ReviewUnreadable
}

// Check returns an error if a database is not a replica, and has something to lose by becoming one.
func Check(s *store.Store, conn *sqlite.Conn) error {
	objects, err := conn.Eval("SELECT count(*) FROM sqlite_schema", nil)
	if err == nil && objects.Int() > 0 && !s.IsReplica() {
		return errors.New("the database has tables of its own, and is not a replica: give the path of a new file")
	}
	return err
}

// Open makes a replica of a database that has passed Check. ctx interrupts all that is done with it.
func Open(ctx context.Context, s *store.Store, log *slog.Logger) (_ *Replica, err error) {
	r := &Replica{ctx: ctx, log: log, unindexable: map[string]bool{}}
	r.session, err = s.NewFollower(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.start(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// cacheKiB lets a copy insert keys in any order, and sort an index, without going to the file for each.
const cacheKiB = 64 << 10

func (r *Replica) start() error {
	if err := r.begin(); err != nil {
		return err
	}
	conn := r.session.Conn()
	version, err := conn.Eval("PRAGMA user_version", nil)
	if err == nil {
		err = r.upgrade(version.Int())
	}
	if err == nil {
		err = conn.Exec(fmt.Sprint("PRAGMA cache_size = ", -cacheKiB))
	}
	if err != nil {
		return err
	}
	return r.Commit() // which tells readers the LSN
}

// ReadState returns the state of the replica that conn reads, which need not have been upgraded.
func ReadState(conn *sqlite.Conn) (State, error) {
	version, err := conn.Eval("PRAGMA user_version", nil)
	if err != nil || version.Int() == 0 {
		return State{}, err
	}
	columns := "node, source, lsn, copied, last_lsn, last_xid, last_time"
	if version.Int() == 1 {
		columns = "node, source, lsn, '0/0', lsn, 0, 0"
	} else if version.Int() < 0 || version.Int() > format {
		return State{}, fmt.Errorf("the replica has format %d, and this Freshet knows only up to %d: upgrade it",
			version.Int(), format)
	}
	rows, err := conn.Rows("SELECT " + columns + " FROM " + tables.StateTable)
	if err != nil {
		return State{}, err
	}
	if len(rows) != 1 {
		return State{}, errors.New("the replica has been altered by another program: delete it, and it is copied again")
	}
	row := rows[0]
	lsn, lsnErr := upstream.ParseLSN(row[2].AsText())
	copied, copiedErr := upstream.ParseLSN(row[3].AsText())
	last, lastErr := upstream.ParseLSN(row[4].AsText())
	return State{
		Node:   row[0].AsText(),
		Source: row[1].AsText(),
		LSN:    lsn,
		Copied: copied,
		Last:   Transaction{LSN: last, XID: uint32(row[5].Int()), Time: row[6].Int()},
	}, errors.Join(lsnErr, copiedErr, lastErr)
}

func (r *Replica) load() error {
	conn := r.session.Conn()
	state, err := ReadState(conn)
	if err != nil {
		return err
	}
	rows, err := conn.Rows("SELECT definition FROM " + tables.ListTable)
	r.State, r.stored = state, state
	r.Tables = map[uint32]*tables.Table{}
	for _, row := range rows {
		t := new(tables.Table)
		if err := json.Unmarshal([]byte(row[0].AsText()), t); err != nil {
			return fmt.Errorf("read %s: %w", tables.ListTable, err)
		}
		r.Tables[t.OID] = t
	}
	return err
}

// Writing reports whether a transaction is open.
func (r *Replica) Writing() bool { return r.open }

// Durable returns the LSN of the last commit.
func (r *Replica) Durable() upstream.LSN { return r.stored.LSN }

func (r *Replica) begin() error {
	if r.open {
		return nil
	} else if err := r.session.Enter(r.ctx); err != nil {
		return err
	}
	r.open = true
	return r.session.RunText("BEGIN IMMEDIATE")
}

// exec runs one statement in the transaction.
func (r *Replica) exec(sql string, args ...value.Value) error {
	if err := r.begin(); err != nil {
		return err
	}
	stmt, err := r.session.Conn().Acquire(sql)
	if err != nil {
		return err
	}
	defer stmt.Release()
	if err := stmt.BindAll(args); err != nil {
		return err
	}
	return r.session.Run(stmt, nil)
}

// query reads what the open transaction has, and begins none.
func (r *Replica) query(sql string, args ...value.Value) ([]value.Row, error) {
	if !r.open {
		if err := r.session.Enter(r.ctx); err != nil {
			return nil, err
		}
		defer r.session.Leave()
	}
	return r.session.Conn().Rows(sql, args...)
}

// Commit stores the State and all that was written, durably. After an error, as after any other, call Reload.
func (r *Replica) Commit() error {
	s := r.State
	const update = "UPDATE " + tables.StateTable +
		" SET node = ?, source = ?, lsn = ?, copied = ?, last_lsn = ?, last_xid = ?, last_time = ? WHERE lsn = ?"
	err := r.exec(update,
		value.NewText(s.Node), value.NewText(s.Source), value.NewText(s.LSN.String()), value.NewText(s.Copied.String()),
		value.NewText(s.Last.LSN.String()), value.NewInt(int64(s.Last.XID)), value.NewInt(s.Last.Time),
		value.NewText(r.stored.LSN.String()))
	if err != nil {
		return err
	} else if r.session.Conn().Changes() != 1 {
		return errors.New("another process is following Postgres into the same file: give each node its own")
	}
	r.session.SetPosition(uint64(s.LSN))
	if err := r.session.RunText("COMMIT"); err != nil {
		return err
	}
	r.session.Leave()
	r.open, r.stored = false, s
	return nil
}

// Reload drops whatever has not been committed, and reads the State and the Tables from the file.
func (r *Replica) Reload() error {
	if !r.open {
		if err := r.session.Enter(r.ctx); err != nil {
			return err
		}
	}
	defer r.session.Leave()
	r.open = false
	if err := r.session.Rollback(); err != nil {
		return err
	}
	return r.load()
}

// Close drops whatever has not been committed.
func (r *Replica) Close() error {
	if r.open {
		r.open = false
		r.session.Leave()
	}
	return r.session.Close()
}
