package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/types"
)

// answerTimeout is how long Postgres may be silent before a connection counts as dead.
const answerTimeout = 45 * time.Second

// settings override those of the role and the database, which are meant for the application.
var settings = map[string]string{
	"search_path": "pg_catalog", "row_security": "off", "jit": "off", "default_transaction_isolation": "read committed",
	"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "idle_session_timeout": "0",
	// So that Postgres soon lets go of a node whose machine has vanished.
	"wal_sender_timeout": "30s", "tcp_keepalives_idle": "15", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "3",
}

// Address is a database of Postgres, and how to log in. It never prints the password.
type Address struct{ *conninfo.Address }

// ParseAddress reads a URL or a list of keywords, as libpq does, with the same PG* variables and files.
func ParseAddress(text string) (*Address, error) {
	address, err := conninfo.Parse(text)
	if err != nil {
		return nil, err
	}
	return &Address{address}, nil
}

// conn is a connection, ordinary or for replication. Both take only plain text, with no parameters.
type conn struct{ *pgconn.PgConn }

func (a *Address) connect(ctx context.Context, name string, replication bool) (conn, error) {
	config, err := a.Config()
	if err != nil { // a file that it names has changed
		return conn{}, setupError{err}
	}
	conninfo.Override(config, settings)
	conninfo.Override(config, types.Settings)
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = name
	}
	if replication {
		config.RuntimeParams["replication"] = "database"
	}
	c, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return conn{}, a.explainRefusal(err)
	}
	if major(conn{c}) >= 17 { // an older server would refuse it among the settings
		if _, err := (conn{c}).ask(ctx, "SET transaction_timeout = 0"); err != nil {
			conn{c}.close()
			return conn{}, err
		}
	}
	return conn{c}, nil
}

func (c conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Close(ctx) // the socket is closed in any case
}

// ask runs statements that should be quick, and returns the values of the first row of each that has one.
func (c conn) ask(ctx context.Context, format string, args ...any) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return c.run(ctx, fmt.Sprintf(format, args...))
}

// run is ask with no time limit. NULL is "".
func (c conn) run(ctx context.Context, sql string) (values []string, err error) {
	results, err := c.Exec(ctx, sql).ReadAll()
	for _, result := range results {
		if len(result.Rows) > 0 {
			for _, v := range result.Rows[0] {
				values = append(values, string(v))
			}
		}
	}
	return values, err
}
