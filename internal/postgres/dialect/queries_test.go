package dialect_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// TestQueries runs each file of testdata on a node of a database that starts as testdata/schema.sql, or empty if the file is
// named for an encoding. The commands are
//
//	live     subscribes to queries, and lists those that are not incremental
//	cheap    is live for queries whose first result, and whose every update, must read only a few rows
//	explain  gives the warnings and the advice for each query, and makes those indexes in Postgres
//	refused  gives the error of each query
//	write    runs a transaction in Postgres, and lists the queries that fail or are computed afresh; with the
//	         argument unrelated, also the cheap ones that are offered a change
//
// Queries end in a semicolon, which may be followed by -- and their arguments in JSON. Each result must always equal Postgres's.
func TestQueries(t *testing.T) {
	server := pgtest.Start(t, "timezone=UTC")
	schema, err := os.ReadFile("testdata/schema.sql")
	check(t, err)
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txt")
		t.Run(name, func(t *testing.T) {
			options, setUp := "LOCALE 'C.utf8'", string(schema)
			if encoding, ok := strings.CutPrefix(name, "encoding_"); ok {
				options, setUp = "LOCALE 'C' ENCODING "+encoding, ""
			}
			_, err := server.Query("postgres", "CREATE DATABASE "+name+" TEMPLATE template0 "+options)
			check(t, err)
			_, err = server.Query(name, setUp)
			check(t, err)
			datadriven.RunTest(t, file, startNode(t, server.URL(name)).run)
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type node struct {
	db      *freshet.DB
	primary *pgconn.PgConn
	queries []*liveQuery
}

type liveQuery struct {
	sql   string
	args  []any
	cheap bool
	sub   *freshet.Subscription
	stats freshet.SubscriptionStats
}

func startNode(t *testing.T, url string) *node {
	db, err := postgres.Open(t.Context(), filepath.Join(t.TempDir(), "replica.db"), freshet.Options{Synchronous: freshet.SyncOff})
	check(t, err)
	t.Cleanup(func() { db.Close() })
	engine.Of(db).CheckOperators(true)
	from, err := postgres.ParseAddress(url)
	check(t, err)
	follower, err := postgres.Follow(t.Context(), engine.Of(db), postgres.Options{From: from})
	check(t, err)
	t.Cleanup(func() { follower.Close() })
	check(t, follower.Ready(t.Context()))
	primary, err := pgconn.Connect(t.Context(), url+"&client_encoding=UTF8")
	check(t, err)
	t.Cleanup(func() { primary.Close(t.Context()) })
	return &node{db: db, primary: primary}
}

func parseQueries(t *testing.T, input string) (queries []*liveQuery) {
	sql := ""
	for line := range strings.Lines(input) {
		text, args, _ := strings.Cut(strings.TrimSpace(line), " -- ")
		if sql += " " + text; !strings.HasSuffix(text, ";") {
			continue
		}
		q := &liveQuery{sql: strings.Trim(sql, " ;")}
		if sql = ""; args != "" {
			check(t, json.Unmarshal([]byte(args), &q.args))
		}
		queries = append(queries, q)
	}
	return queries
}

func (n *node) run(t *testing.T, d *datadriven.TestData) string {
	var out strings.Builder
	if d.Cmd == "write" {
		n.write(t, d.Input)
		for _, q := range n.queries {
			before := q.stats.Work.Offers
			if n.compare(t, q, &out); d.HasArg("unrelated") && q.cheap && q.stats.Work.Offers > before {
				fmt.Fprintf(&out, "offered: %.110s\n", q.sql)
			}
		}
		return out.String()
	}
	for _, q := range parseQueries(t, d.Input) {
		args := q.args
		if d.HasArg("refresh") {
			args = append(args, freshet.Refresh(time.Hour))
		}
		if d.Cmd == "explain" {
			n.explain(t, q, &out)
			continue
		}
		var err error
		if q.sub, err = n.db.Subscribe(t.Context(), q.sql, args...); d.Cmd == "refused" {
			fmt.Fprintln(&out, err)
			continue
		} else if err != nil {
			t.Errorf("%s: %s\n%v", d.Pos, q.sql, err)
			continue
		}
		plan, err := n.db.Explain(t.Context(), q.sql, args...)
		if check(t, err); plan.Mode != freshet.Incremental {
			fmt.Fprintf(&out, "%s: %.110s\n", plan.Mode, q.sql)
		}
		q.cheap, n.queries = d.Cmd == "cheap", append(n.queries, q)
		n.compare(t, q, &out)
	}
	return out.String()
}

func (n *node) explain(t *testing.T, q *liveQuery, out *strings.Builder) {
	plan, err := n.db.Explain(t.Context(), q.sql, q.args...)
	check(t, err)
	for _, line := range append(plan.Warnings, plan.Indexes...) {
		if fmt.Fprintln(out, line); strings.Contains(line, "CREATE INDEX") {
			n.write(t, line[strings.Index(line, "CREATE INDEX"):])
		}
	}
}

func (n *node) write(t *testing.T, sql string) {
	check(t, n.primary.Exec(t.Context(), sql).Close())
	results, err := n.primary.Exec(t.Context(), "SELECT pg_current_wal_lsn()").ReadAll()
	check(t, err)
	lsn, err := upstream.ParseLSN(string(results[0].Rows[0][0]))
	check(t, err)
	check(t, upstream.Of(engine.Of(n.db).Store()).Wait(t.Context(), lsn, time.Now().Add(time.Minute)))
}

// compare checks a result against that of Postgres, and of a query that SQLite runs once.
func (n *node) compare(t *testing.T, q *liveQuery, out *strings.Builder) {
	var args [][]byte
	for _, arg := range q.args {
		if text, ok := arg.(string); ok {
			args = append(args, []byte(text))
		} else {
			args = append(args, nil)
		}
	}
	want := n.primary.ExecParams(t.Context(), "SELECT coalesce(json_agg(q.*), '[]') FROM ("+q.sql+") q", args, nil, nil, nil).Read()
	result, err := q.sub.Latest(t.Context())
	stats, before := q.sub.Stats(), q.stats
	if q.stats = stats; err != nil && want.Err != nil {
		fmt.Fprintf(out, "%v: %.60s\n", err, q.sql)
		return
	} else if err != nil || want.Err != nil {
		t.Errorf("%s\nthe node: %v\nPostgres: %v", q.sql, err, want.Err)
		return
	}
	got, err := result.MarshalJSON()
	if check(t, err); !reflect.DeepEqual(decode(t, got), decode(t, want.Rows[0][0])) {
		t.Errorf("%s\n got %.1500s\nwant %.1500s", q.sql, got, bytes.ReplaceAll(want.Rows[0][0], []byte("\n"), nil))
	}
	if once := n.once(t, q); !reflect.DeepEqual(decode(t, once), decode(t, got)) {
		t.Errorf("%s\nlive %.1500s\nonce %.1500s", q.sql, got, once)
	}
	if !reflect.DeepEqual(stats.Rebuilds, before.Rebuilds) && len(stats.Rebuilds) > 0 {
		fmt.Fprintf(out, "rebuilt %v: %.90s\n", stats.Rebuilds, q.sql)
	}
	const fewRows, fewSteps = 300, 6000
	rows, steps := stats.Work.RowsRead-before.Work.RowsRead, stats.Work.VMSteps-before.Work.VMSteps
	if q.cheap && (rows > fewRows || steps > fewSteps) {
		t.Errorf("%s\nread %d rows, in %d steps", q.sql, rows, steps)
	}
}

func (n *node) once(t *testing.T, q *liveQuery) []byte {
	args, err := gotype.DefaultTime.Args(q.args)
	check(t, err)
	group := engine.Of(n.db).NewGroup()
	defer group.Close()
	member := group.AddOnce(q.sql, args)
	err = group.Sync(t.Context(), func(engine.Update) {})
	if check(t, err); member.Outcome().Err != nil {
		t.Fatalf("%s: %v", q.sql, member.Outcome().Err)
	}
	return wire.Rows(member.Outcome().Result.Columns, member.Outcome().Result.Rows)
}

// decode keeps the digits of numbers.
func decode(t *testing.T, text []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&v))
	return v
}
