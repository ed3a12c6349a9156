package freshet

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/driver"
	"github.com/freshet/freshet/internal/storage/store"
)

// Options configure a DB. The zero value is a writable database with durable commits.
type Options struct {
	// ReadOnly opens an existing file, never changes it, and follows other processes' writes.
	ReadOnly bool
	// NoForeignKeys turns foreign keys off on every connection, for a program that was written for a driver
	// which leaves them off.
	NoForeignKeys bool
	// Synchronous says when commits reach the disk.
	Synchronous Synchronous
	// BusyTimeout is how long to wait for any one holder of a lock. The default is 5 seconds.
	BusyTimeout time.Duration
	// Functions and Collations are added to SQLite's, and to those that the program has by now registered with
	// modernc.org/sqlite.
	Functions []Function
	// Collations has, by name, the function that gives a text's sort key. Texts are ordered as the bytes of their keys, and are
	// equal if those are. It must be deterministic and safe for concurrent use. A panic fails the query or the statement, and
	// rolls back the transaction of one that writes.
	Collations map[string]func(text string) (key string)
	// OnConnect is SQL that each connection which can run the program's statements runs first, such as the pragmas of another
	// driver's address. Of those, cache_size, temp_store and case_sensitive_like hold for live queries too.
	OnConnect string
	// TimeFormat is how a time.Time is stored. It must be that of the times which the database has already.
	TimeFormat TimeFormat
	// DeltaBudget bounds the bytes of changed rows that wait to reach subscriptions.
	// A write that exceeds it still commits, and the queries that it affects are
	// computed afresh. It also bounds the indexes that are built on those rows. The default is 256 MiB, or an eighth of
	// MaxMemory if that is less.
	DeltaBudget int64
	// RetainVersions is how many results each view keeps for [Result.Resume].
	// The default is 16, and a negative number means none.
	RetainVersions int
	// IdleTime is how long a view keeps its state, and its retained results, once its last subscription has
	// closed. Writes do no work for it meanwhile. The default is 30 seconds, and a negative time means not at all.
	IdleTime time.Duration
	// QueryTimeout bounds the computing of a result afresh. Past it the query fails with [ErrQueryTimeout], and is
	// tried again later. Time spent waiting for other queries does not count. The default is 30 seconds, and a
	// negative time means no bound.
	QueryTimeout time.Duration
	// MaxQueryBytes and MaxQueryDepth bound the text of a live query, and the nesting of its parentheses.
	// The defaults are 8 MiB and 1,000, and a negative number leaves only SQLite's own limits.
	MaxQueryBytes, MaxQueryDepth int
	// MaxViewBytes bounds the memory of one view. A query whose result needs more fails with [ErrQueryTooLarge]. If
	// only its other state does, SQLite reruns it after each write. The default is 256 MiB, and a negative number means
	// no bound.
	MaxViewBytes int64
	// MaxMemory bounds the memory of all views together. Idle views and retained results go first, and then a new query fails with
	// [ErrNoMemory]. The default is half of what the process may use, and a negative number means no bound. Set GOMEMLIMIT to about
	// a third more, or Go's collector may take as much again.
	MaxMemory int64
	// Logger receives warnings. Without one, nothing is logged.
	Logger *slog.Logger
}

// Synchronous is a value of SQLite's synchronous pragma.
type Synchronous int

// The levels of durability.
const (
	// SyncFull makes each commit durable before it returns.
	SyncFull Synchronous = iota
	// SyncNormal can lose the last commits in a power cut, but never corrupts the file.
	SyncNormal
	// SyncOff can corrupt the file in a power cut.
	SyncOff
)

// DB is a SQLite database with live queries. It is safe for concurrent use.
type DB struct {
	dbHandle
	engine *engine.Engine
	sql    *sql.DB
}

// dbHandle lets engine.Of reach a DB's engine.
type dbHandle = engine.Handle[*engine.Engine]

// Open opens the SQLite database in the file at path, or a new one in memory for ":memory:".
// The path is a file name: another driver's address, such as "file:app.db" or "app.db?_busy_timeout=5000",
// is an error that names the path and the options to use. Unless opts.ReadOnly is set, a missing file is
// created and the database is put in WAL mode.
//
// Foreign keys are on, but DROP TABLE never changes another table, and PRAGMA foreign_keys
// inside a transaction holds until that ends. So a migration that rebuilds a table loses no rows.
//
// The error may match [fs.ErrNotExist], [fs.ErrPermission], [ErrLocked] or [ErrNotDatabase].
func Open(ctx context.Context, path string, opts Options) (*DB, error) {
	synchronous, known := map[Synchronous]string{SyncFull: "FULL", SyncNormal: "NORMAL", SyncOff: "OFF"}[opts.Synchronous]
	switch {
	case !known:
		return nil, fmt.Errorf("Options.Synchronous is %d, which is not SyncFull, SyncNormal or SyncOff", opts.Synchronous)
	case opts.BusyTimeout < 0 || opts.DeltaBudget < 0:
		return nil, errors.New("Options.BusyTimeout and Options.DeltaBudget must not be negative")
	case opts.TimeFormat < TimeDefault || opts.TimeFormat > TimeUnixMilli:
		return nil, fmt.Errorf("Options.TimeFormat is %d, which is none of the formats", opts.TimeFormat)
	}
	library, err := opts.library()
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(ctx, path, engine.Options{
		Options: store.Options{
			ReadOnly: opts.ReadOnly, NoForeignKeys: opts.NoForeignKeys, Synchronous: synchronous,
			BusyTimeout: opts.BusyTimeout, Budget: opts.DeltaBudget, Library: library, OnConnect: opts.OnConnect,
		},
		Times:  gotype.TimeFormat(opts.TimeFormat),
		Retain: opts.RetainVersions, IdleTime: opts.IdleTime, Logger: opts.Logger,
		Limits: engine.Limits{
			QueryTimeout:  opts.QueryTimeout,
			MaxQueryBytes: opts.MaxQueryBytes,
			MaxQueryDepth: opts.MaxQueryDepth,
			MaxViewBytes:  opts.MaxViewBytes,
			MaxMemory:     opts.MaxMemory,
		},
	})
	if err != nil {
		return nil, err
	}
	return &DB{dbHandle: engine.NewHandle(e), engine: e, sql: driver.OpenDB(e.Store(), e.Times())}, nil
}

// SQL returns the handle through which to read and write. Subscriptions follow
// its commits row by row. A transaction takes the write lock when it begins,
// unless it is read-only. [DB.Close] closes the handle.
//
// Its statements keep SQLite's rule that a name in double quotes is a string if it is no column.
// In a live query, that is an error.
//
// An error from SQLite has a method Code() int, which returns its extended result code.
func (db *DB) SQL() *sql.DB { return db.sql }

// Backup copies the database, as it is at one commit, to a new file. That appears only when it is whole and on the disk.
// Writers go on meanwhile. If the path is taken, the error matches [fs.ErrExist]. Fed tables are left out.
func (db *DB) Backup(ctx context.Context, path string) error {
	return db.engine.Store().Backup(ctx, path)
}

// Close ends every subscription, rolls back open transactions and closes the
// database. Results stay valid. It is idempotent.
func (db *DB) Close() error {
	return errors.Join(db.engine.Close(), db.sql.Close())
}
