// Package mutate runs a node's mutations in Postgres.
//
// The address may be that of a pooler, which lends a server's session for one transaction and refuses most settings at the start of
// a connection. So each setting is local to the transaction, and the session is cleaned in the very message that ends it.
package mutate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/freshet/freshet/internal/base/quiet"
	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

const (
	// poolSize is how many mutations a node runs at once.
	poolSize = 8
	// turnTimeout bounds the wait for a connection.
	turnTimeout = 15 * time.Second
	// answerTimeout bounds a commit, and whatever else a mutation's own timeout does not.
	answerTimeout = 30 * time.Second
)

// Options configure a Writer.
type Options struct {
	To *conninfo.Address
	// Source returns the Source of the replica's State, which says what it is a copy of.
	Source func(context.Context) (string, error)
	// Receipts has numbered mutations keep their receipts in Postgres, in tables that are made if they are missing.
	Receipts bool
	// Logger may be nil.
	Logger *slog.Logger
}

// Writer implements upstream.Writer and receipt.Writer. It is safe for concurrent use.
type Writer struct {
	Options
	pool *pgxpool.Pool
}

// Open fails if the address is plainly wrong, and not if Postgres is out of reach.
func Open(ctx context.Context, opts Options) (*Writer, error) {
	w := &Writer{Options: opts}
	w.Logger = quiet.Logger(opts.Logger)
	config, err := pgxpool.ParseConfig("sslmode=disable") // each connection gets its own settings
	if err != nil {
		return nil, errors.New("a PG* variable is not valid")
	}
	config.MaxConns, config.MaxConnIdleTime, config.PingTimeout = poolSize, 5*time.Minute, 2*time.Second
	config.BeforeConnect, config.AfterConnect = w.configure, w.prepare
	if w.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	first, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	conn, err := w.pool.Acquire(first)
	_, isElsewhere := errors.AsType[elsewhereError](err)
	unfit, isUnfit := errors.AsType[receiptsError](err)
	switch {
	case err == nil:
		conn.Release()
	case isUnfit:
		w.Close()
		return nil, unfit
	case isElsewhere || hasState(err, "28", "3D", "42", "22"): // the role, the database or a setting
		w.Close()
		return nil, fmt.Errorf("cannot write to %s: %s", w.To, conninfo.Cause(err))
	default:
		w.Logger.Warn("mutations fail until Postgres takes a connection for them", "error", conninfo.Cause(err))
	}
	return w, nil
}

// Close waits for the mutations that are running.
func (w *Writer) Close() { w.pool.Close() }

// KeepsReceipts implements receipt.Writer.
func (w *Writer) KeepsReceipts() bool { return w.Receipts }

func (w *Writer) configure(_ context.Context, c *pgx.ConnConfig) error {
	config, err := w.To.Config()
	if err != nil {
		return err
	}
	conninfo.Override(config, map[string]string{
		"client_encoding": "UTF8", "application_name": cmp.Or(config.RuntimeParams["application_name"], "freshet"),
	})
	c.Config = *config
	return nil
}

// prepare checks a new connection, which may be the first since Postgres has come within reach.
func (w *Writer) prepare(ctx context.Context, c *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := w.identify(ctx, c); err != nil || !w.Receipts {
		return err
	}
	return prepareReceipts(ctx, c.PgConn())
}

// elsewhereError says that the node would never show what is written to an address.
type elsewhereError string

func (e elsewhereError) Error() string {
	return string(e) + ": give the primary and the database that --from names"
}

// identify refuses a connection to anything but the database that is followed.
func (w *Writer) identify(ctx context.Context, c *pgx.Conn) error {
	source, err := w.Source(ctx)
	if err != nil {
		return err
	}
	// This fails on a standby, and for a role that could not tell when the node shows its commits.
	if _, err := c.PgConn().Exec(ctx, "SELECT pg_catalog.pg_current_wal_flush_lsn()").ReadAll(); hasState(err, "55000") {
		return elsewhereError("it is a standby")
	} else if err != nil {
		return err
	}
	other, err := conninfo.Differs(ctx, c.PgConn(), source)
	if other != "" {
		return elsewhereError("it is another " + other + " than the node follows")
	}
	return err
}

// begin returns a connection in a transaction, which the caller must end.
func (w *Writer) begin(ctx context.Context, sql string) (*transaction, error) {
	turn, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	for attempt := 0; ; attempt++ {
		conn, err := w.pool.Acquire(turn)
		if err == nil {
			tx := &transaction{pooled: conn, conn: conn.Conn().PgConn()}
			if _, err = tx.conn.Exec(turn, sql).ReadAll(); err == nil {
				return tx, nil
			}
			tx.discard()
			if attempt < poolSize { // a restart of Postgres leaves each of them dead
				continue
			}
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		w.Logger.Warn("there is no connection to Postgres for a mutation", "error", conninfo.Cause(err)) // which is not for clients
		return nil, fmt.Errorf("%w, since this node got no connection to Postgres: try again", upstream.ErrUnavailable)
	}
}

// hasState reports whether err is from Postgres, and has a SQLSTATE that starts with one of some prefixes.
func hasState(err error, prefixes ...string) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, prefix := range prefixes {
			if strings.HasPrefix(e.Code, prefix) {
				return true
			}
		}
	}
	return false
}
