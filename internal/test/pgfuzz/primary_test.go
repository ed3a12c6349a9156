package pgfuzz

import (
	"errors"
	"maps"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/types"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// primary is a connection to Postgres.
type primary struct {
	t    *testing.T
	conn *pgconn.PgConn
}

func connect(t *testing.T, server *pgtest.Server, database string) primary {
	config, err := pgconn.ParseConfig(server.URL(database))
	check(t, err)
	maps.Copy(config.RuntimeParams, types.Settings)
	config.RuntimeParams["statement_timeout"] = "30s"
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	check(t, err)
	return primary{t, conn}
}

func (p primary) close() { check(p.t, p.conn.Close(p.t.Context())) }

func (p primary) try(sql string) error { return p.conn.Exec(p.t.Context(), sql).Close() }

func (p primary) exec(sql string) {
	p.t.Helper()
	if err := p.try(sql); err != nil {
		p.t.Fatalf("%v, in\n%s", err, sql)
	}
}

func oracleSQL(s *statement) string {
	return "SELECT coalesce(json_agg(q.*), '[]') FROM (" + s.postgres + ") q"
}

// answer is a result as JSON, or an error.
type answer struct {
	text []byte
	err  error
}

// ask runs the queries in one pipeline. With prepared, it uses the statements that have their names.
func (p primary) ask(watches []*watch, prepared bool) []answer {
	pipeline := p.conn.StartPipeline(p.t.Context())
	for _, w := range watches {
		params := make([][]byte, len(w.params))
		for i, text := range w.params {
			params[i] = []byte(text)
		}
		if prepared {
			pipeline.SendQueryPrepared(w.name, params, nil, nil)
		} else {
			pipeline.SendQueryParams(oracleSQL(w.statement), params, nil, nil, nil)
		}
		pipeline.SendPipelineSync()
	}
	check(p.t, pipeline.Flush())
	answers := make([]answer, len(watches))
	for i := range answers {
		result, err := pipeline.GetResults()
		if reader, ok := result.(*pgconn.ResultReader); ok && err == nil {
			read := reader.Read()
			if err = read.Err; err == nil {
				answers[i].text = read.Rows[0][0]
			}
		}
		answers[i].err = err
		_, err = pipeline.GetResults() // the end of its transaction
		check(p.t, err)
	}
	check(p.t, pipeline.Close())
	return answers
}

func postgresMessage(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Message
	}
	return err.Error()
}
