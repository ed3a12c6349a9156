package postgres

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// patience is only there to turn a hang into a failure.
const patience = 90 * time.Second

// shared is the server of the tests that do nothing to a server as a whole.
var shared struct {
	sync.Once
	*pgtest.Server
	err error
}

func TestMain(m *testing.M) {
	// These tests mostly wait for Postgres, so more can run at once than there are cores. A -parallel flag overrides this.
	if err := flag.Set("test.parallel", fmt.Sprint(max(6, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	pgtest.Announce()
	status := m.Run()
	if shared.Server != nil {
		_ = shared.Close()
	}
	os.Exit(status)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

// primary is a database of one test's own.
type primary struct {
	t      *testing.T
	server *pgtest.Server
	name   string
}

func newPrimary(t *testing.T, setUp string) *primary {
	t.Helper()
	t.Parallel()
	shared.Do(func() {
		// The output settings are unusual ones, which a follower must override.
		shared.Server, shared.err = pgtest.New("fsync=off", "max_replication_slots=200", "max_wal_senders=100", "max_connections=200",
			"timezone=Asia/Tokyo", "datestyle=SQL,DMY", "bytea_output=escape", "extra_float_digits=0")
	})
	pgtest.Require(t, shared.err)
	return primaryOn(t, shared.Server, setUp)
}

func primaryOn(t *testing.T, server *pgtest.Server, setUp string) *primary {
	t.Helper()
	p := &primary{t, server, "db_" + randomName()}
	_, err := server.Query("postgres", "CREATE DATABASE "+p.name)
	check(t, err)
	p.exec(setUp)
	return p
}

func (p *primary) exec(sql string) []string {
	p.t.Helper()
	rows, err := p.server.Query(p.name, sql)
	if err != nil {
		p.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (p *primary) url() string { return p.server.URL(p.name) }

func (p *primary) lsn() upstream.LSN {
	p.t.Helper()
	lsn, err := upstream.ParseLSN(p.exec("SELECT pg_current_wal_lsn()")[0])
	check(p.t, err)
	return lsn
}

// session returns what runs statements on one connection.
func (p *primary) session() func(sql string) {
	conn, err := pgconn.Connect(p.t.Context(), p.url())
	check(p.t, err)
	p.t.Cleanup(func() { conn.Close(p.t.Context()) })
	return func(sql string) {
		p.t.Helper()
		check(p.t, conn.Exec(p.t.Context(), sql).Close())
	}
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// node is a replica, and its follower while that runs.
type node struct {
	*primary
	path, from string
	opts       Options
	database   freshet.Options
	log        logBuffer
	db         *freshet.DB
	follower   *Follower
	copies     int64 // as of the last call of copied
}

func (p *primary) newNode() *node {
	n := &node{primary: p, path: filepath.Join(p.t.TempDir(), "replica.db"), from: p.url()}
	n.database.Synchronous = freshet.SyncOff
	p.t.Cleanup(func() {
		if n.stop(); strings.Contains(n.log.String(), pgtest.Password) {
			p.t.Error("the password is in the log")
		}
		if p.t.Failed() {
			p.t.Log(n.log.String())
		}
	})
	return n
}

// follow returns a node that has made its first copy.
func (p *primary) follow(opts Options) *node {
	p.t.Helper()
	n := p.newNode()
	n.opts = opts
	n.start()
	n.copies = n.follower.tracker.CopiedTables.Load()
	return n
}

func (n *node) launch() (err error) {
	opts := n.opts
	if opts.From, err = ParseAddress(n.from); err != nil {
		return err
	} else if n.db, err = Open(n.t.Context(), n.path, n.database); err != nil {
		return err
	}
	opts.Logger, n.copies = slog.New(slog.NewTextHandler(&n.log, nil)), 0
	n.follower, err = Follow(n.t.Context(), engine.Of(n.db), opts)
	return err
}

func (n *node) try() error {
	if err := n.launch(); err != nil {
		return err
	}
	return n.follower.Ready(withPatience(n.t))
}

func (n *node) start() {
	n.t.Helper()
	check(n.t, n.try())
}

func (n *node) stop() {
	if n.follower != nil {
		check(n.t, n.follower.Close())
	}
	if n.db != nil {
		check(n.t, n.db.Close())
	}
	n.follower, n.db = nil, nil
}

// sync waits until the node has all that is committed.
func (n *node) sync() {
	n.t.Helper()
	eventually(n.t, "the node was current", func() bool { return !n.follower.tracker.Stale() })
	check(n.t, n.follower.tracker.Wait(n.t.Context(), n.lsn(), time.Now().Add(patience)))
}

// raw answers in SQLite's SQL, from what the replica stores.
func (n *node) raw(query string) (lines []string) {
	n.t.Helper()
	rows, err := n.db.SQL().Query(query)
	check(n.t, err)
	defer rows.Close()
	columns, _ := rows.Columns()
	for rows.Next() {
		cells, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		check(n.t, rows.Scan(cells...))
		for i, cell := range cells {
			texts[i] = cell.(*sql.NullString).String
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	check(n.t, rows.Err())
	return lines
}

// ask returns the JSON of a subscription's first result.
func (n *node) ask(query string) (string, error) {
	sub, err := n.db.Subscribe(n.t.Context(), query)
	if err != nil {
		return "", err
	}
	defer sub.Close()
	return latest(n.t, sub)
}

func latest(t *testing.T, sub *freshet.Subscription) (string, error) {
	result, err := sub.Latest(t.Context())
	if err != nil {
		return "", err
	}
	text, err := result.MarshalJSON()
	return compact(t, string(text)), err
}

func compact(t *testing.T, text string) string {
	var out bytes.Buffer
	check(t, json.Compact(&out, []byte(text)))
	return out.String()
}

// answer returns the JSON that a node must give.
func (p *primary) answer(query string) string {
	p.t.Helper()
	sql := "SELECT coalesce(json_agg(answer), '[]') FROM (" + query + ") AS answer"
	for name, setting := range types.Settings {
		sql = fmt.Sprintf("SET %s = '%s'; %s", name, setting, sql)
	}
	return compact(p.t, p.exec(sql)[0])
}

// rows answers in Postgres's SQL, with a line for each row as primary.exec does.
func (n *node) rows(query string) (lines []string) {
	n.t.Helper()
	result, err := n.db.Read(n.t.Context(), query)
	check(n.t, err)
	for _, row := range result.All() {
		var cells []string
		for _, cell := range row {
			if nested, isJSON := cell.(json.RawMessage); isJSON {
				cell = string(nested)
			}
			cells = append(cells, strings.TrimPrefix(fmt.Sprint(cell), "<nil>"))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

func (n *node) expect(query string, got, want []string) {
	n.t.Helper()
	if !slices.Equal(got, want) {
		n.t.Errorf("%s\n got %.2000s\nwant %.2000s", query, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
	}
}

func (n *node) has(query string, want ...string) {
	n.t.Helper()
	n.sync()
	n.expect(query, n.rows(query), want)
}

// stores is has for SQLite's SQL.
func (n *node) stores(query string, want ...string) {
	n.t.Helper()
	n.sync()
	n.expect(query, n.raw(query), want)
}

// same compares the answers of the node and of Postgres.
func (n *node) same(query string) {
	n.t.Helper()
	n.sync()
	got, err := n.ask(query)
	check(n.t, err)
	n.expect(query, []string{got}, []string{n.answer(query)})
}

// refuses checks that a query fails with some words, and returns the error's text.
func (n *node) refuses(query string, words ...string) string {
	n.t.Helper()
	_, err := n.ask(query)
	contains(n.t, fmt.Sprint(err), words...)
	return fmt.Sprint(err)
}

const tablesSQL = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('freshet_replica', 'freshet_table') ORDER BY 1"

// copied checks how many tables have been copied since it was last called. A copy gives right rows, and so would hide a fault.
func (n *node) copied(want int64) {
	n.t.Helper()
	n.sync()
	now := n.follower.tracker.CopiedTables.Load()
	if now-n.copies != want {
		n.t.Errorf("%d tables were copied, and not %d", now-n.copies, want)
	}
	n.copies = now
}

func (n *node) logged(text string) {
	n.t.Helper()
	eventually(n.t, "the log had "+text, func() bool { return strings.Contains(n.log.String(), text) })
}

func withPatience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}
