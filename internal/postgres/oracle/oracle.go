// Package oracle asks Postgres for its own answer to a query. It only ever opens transactions that are READ ONLY.
package oracle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/postgres/values"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Oracle is one query on one connection. It is not safe for concurrent use.
type Oracle struct {
	conn      *pgconn.PgConn
	statement params.Statement
	args      value.Row
}

// Answer is the rows of a query, with each value as json_agg has it, but for bytea, which is a BLOB.
type Answer struct {
	Columns []wire.Column
	// Floats says which of the columns are of real or double precision.
	Floats []bool
	Rows   []value.Row
	// Err is set in place of those if the query fails on the data, as by a division by zero.
	Err error
}

// Open connects to the database that a replica with some Source is a copy of.
func Open(ctx context.Context, address *conninfo.Address, source, sql string, args sqlite.Args) (_ *Oracle, err error) {
	statements, err := params.Split(sql)
	if err != nil {
		return nil, err
	} else if len(statements) != 1 || !statements[0].IsQuery() {
		return nil, errors.New("a query must be one SELECT")
	}
	o := &Oracle{statement: statements[0]}
	if o.args, err = args.Resolve(o.statement.Params); err != nil {
		return nil, err
	}
	config, err := address.Config()
	if err != nil {
		return nil, err
	}
	if o.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %s", address, conninfo.Cause(err))
	}
	err = o.read(ctx, func(upstream.LSN) error {
		other, err := conninfo.Differs(ctx, o.conn, source)
		if other != "" {
			return fmt.Errorf("%s is another %s than the replica is a copy of", address, other)
		}
		return err
	})
	if err != nil {
		o.Close(ctx)
		return nil, err
	}
	return o, nil
}

// Close ends the connection.
func (o *Oracle) Close(ctx context.Context) { _ = o.conn.Close(ctx) } // the socket is closed in any case

// Ordered reports whether the outermost SELECT has an ORDER BY.
func (o *Oracle) Ordered() bool { return len(o.statement.Node.GetSelectStmt().GetSortClause()) > 0 }

// read calls use in one snapshot, with an LSN that is past each of its commits that has reached the disk.
// A node shows every row, so a policy that would hide some is an error.
func (o *Oracle) read(ctx context.Context, use func(upstream.LSN) error) error {
	results, err := o.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL row_security = off; "+
		values.Settings+"; SELECT pg_catalog.pg_current_wal_flush_lsn()").ReadAll()
	if err != nil {
		return err
	}
	lsn, err := upstream.ParseLSN(string(results[len(results)-1].Rows[0][0]))
	if err == nil {
		err = use(lsn)
	}
	if _, endErr := o.conn.Exec(ctx, "ROLLBACK").ReadAll(); err == nil {
		err = endErr
	}
	return err
}

// Ask returns the answer now, and an LSN by which a replica has all that it was computed from.
func (o *Oracle) Ask(ctx context.Context) (answer Answer, at upstream.LSN, err error) {
	err = o.read(ctx, func(lsn upstream.LSN) (err error) {
		at = lsn
		answer, err = o.answer(ctx, o.statement.SQL)
		return err
	})
	return answer, at, err
}

// answer runs the query, or a variant of it.
func (o *Oracle) answer(ctx context.Context, sql string) (answer Answer, err error) {
	defer func() {
		// These are the classes of faults in the data.
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && (strings.HasPrefix(e.Code, "21") || strings.HasPrefix(e.Code, "22")) {
			answer, err = Answer{Err: errors.New(e.Message)}, nil
		}
	}()
	described, err := o.conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return answer, err
	}
	var names, aliases, outputs []string
	for i, field := range described.Fields {
		alias := fmt.Sprint("c", i)
		names, aliases = append(names, field.Name), append(aliases, alias)
		if field.DataTypeOID != pgtype.ByteaOID {
			alias = "pg_catalog.to_json(" + alias + ")"
		}
		outputs = append(outputs, alias)
		answer.Floats = append(answer.Floats, field.DataTypeOID == pgtype.Float4OID || field.DataTypeOID == pgtype.Float8OID)
	}
	wrapped := o.statement
	wrapped.SQL = fmt.Sprintf("SELECT %s FROM (%s\n) AS q (%s)", strings.Join(outputs, ", "), sql, strings.Join(aliases, ", "))
	result, err := values.Run(ctx, o.conn, &wrapped, o.args)
	if err != nil {
		return answer, err
	}
	for i, name := range names {
		result.Fields[i].Name = name
	}
	answer.Columns, answer.Rows, err = result.Convert(ctx, o.conn)
	return answer, err
}
