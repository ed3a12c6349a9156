package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/freshet/freshet/internal/test/spawn"
)

var kills = flag.Int("kills", 200, "how many times the server is killed under load")

// A writer's transaction counts itself, adds entries, and removes those of its eighth last, each in a statement of its own.
// So the count says exactly which entries there must be.
const (
	crashWriters, keptTransactions = 4, 8

	crashSchema = `
		CREATE TABLE writer (id INTEGER PRIMARY KEY, made INTEGER NOT NULL);
		CREATE TABLE entry (writer INTEGER, number INTEGER, part INTEGER, body TEXT, UNIQUE (writer, number, part));
		INSERT INTO writer VALUES (0, 0), (1, 0), (2, 0), (3, 0)`
	crashTransaction = `
		UPDATE writer SET made = made + 1 WHERE id = :writer;
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :parts)
		INSERT INTO entry SELECT :writer, :number, i, replace(hex(zeroblob(:bytes / 8)), '00', printf('%08d', :number)) FROM n;
		DELETE FROM entry WHERE writer = :writer AND number = :number - 8`
	// spoiler is a write that undoes whatever transaction it is in.
	spoiler    = `UPDATE writer SET made = made + 1000; INSERT OR ROLLBACK INTO writer VALUES (0, 0)`
	tallyQuery = `
		SELECT made,
			(SELECT coalesce(sum(number), 0) FROM entry WHERE writer = w.id) AS numbers,
			(SELECT coalesce(sum(length(body)), 0) FROM entry WHERE writer = w.id) AS bytes
		FROM writer w ORDER BY id`
)

// transactionSize runs from one short row to hundreds of pages.
func transactionSize(writer, number int64) (parts, bytes int64) {
	random := rand.New(rand.NewPCG(uint64(writer), uint64(number)))
	if random.IntN(16) == 0 {
		return 1 + random.Int64N(16), 64 << 10
	}
	return 1 + random.Int64N(20), 8 << random.IntN(10)
}

// tally is a row of tallyQuery.
type tally struct{ Made, Numbers, Bytes int64 }

func wholeTally(writer, made int64) tally {
	whole := tally{Made: made}
	for number := max(1, made-keptTransactions+1); number <= made; number++ {
		parts, bytes := transactionSize(writer, number)
		whole.Numbers += parts * number
		whole.Bytes += parts * bytes
	}
	return whole
}

// crashes is a database, and what its clients know of it. The counts are of each writer's transactions.
type crashes struct {
	t                         *testing.T
	binary, path              string
	sent, acknowledged, shown [crashWriters]atomic.Int64
	commits, updates          atomic.Int64
	version, shared           atomic.Int64 // the last in an answer, and how many answers repeated that
	killing                   atomic.Bool
	landed                    map[string]int // kills, by what the server was doing
}

// ended reports whether a connection has ended, which only a kill may cause.
func (c *crashes) ended(err error) bool {
	if err != nil && !c.killing.Load() {
		c.t.Errorf("before the kill: %v", err)
	}
	return err != nil
}

func (c *crashes) write(ctx context.Context, ws *websocket.Conn, writer int64) {
	for {
		number := c.sent[writer].Add(1)
		parts, bytes := transactionSize(writer, number)
		request := fmt.Appendf(nil,
			`{"jsonrpc":"2.0","id":1,"method":"exec","params":{"sql":%q,"params":{"writer":%d,"number":%d,"parts":%d,"bytes":%d}}}`,
			crashTransaction, writer, number, parts, bytes)
		if c.ended(ws.Write(ctx, websocket.MessageText, request)) {
			return
		}
		_, answer, err := ws.Read(ctx)
		if c.ended(err) {
			return
		}
		version := gjson.GetBytes(answer, "result.version")
		if !version.Exists() {
			c.t.Errorf("a write was answered %s", answer)
			return
		} else if c.version.Swap(version.Int()) == version.Int() {
			c.shared.Add(1)
		}
		c.acknowledged[writer].Store(number)
		c.commits.Add(1)
	}
}

func (c *crashes) spoil(ctx context.Context, ws *websocket.Conn) {
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"exec","params":{"sql":%q}}`, spoiler)
	for !c.ended(ws.Write(ctx, websocket.MessageText, request)) {
		_, answer, err := ws.Read(ctx)
		if c.ended(err) {
			return
		} else if !strings.Contains(string(answer), "UNIQUE constraint failed") {
			c.t.Errorf("a write that must fail was answered %s", answer)
			return
		}
	}
}

func (c *crashes) watch(ctx context.Context, ws *websocket.Conn) {
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"subscribe","params":{"sql":%q}}`, tallyQuery)
	if c.ended(ws.Write(ctx, websocket.MessageText, request)) {
		return
	}
	var m struct {
		Result struct{ Rows json.RawMessage }
		Params struct {
			Patches [1]struct{ Patch jsonpatch.Patch }
		}
	}
	for {
		_, text, err := ws.Read(ctx)
		if c.ended(err) {
			return
		}
		var tallies [crashWriters]tally
		m.Params.Patches[0].Patch = nil
		if err = json.Unmarshal(text, &m); err == nil {
			m.Result.Rows, err = m.Params.Patches[0].Patch.Apply(m.Result.Rows)
		}
		if err != nil || json.Unmarshal(m.Result.Rows, &tallies) != nil || strings.Contains(string(text), `"error"`) {
			c.t.Errorf("a subscriber got %s: %v", text, err)
			return
		}
		for writer, got := range tallies {
			if want := wholeTally(int64(writer), got.Made); got != want {
				c.t.Errorf("a subscriber was shown part of a transaction of writer %d: %+v, want %+v", writer, got, want)
				return
			}
			for shown := &c.shown[writer]; ; {
				if old := shown.Load(); old >= got.Made || shown.CompareAndSwap(old, got.Made) {
					break
				}
			}
		}
		c.updates.Add(1)
	}
}

// aim waits for a moment that may never be seen. A miss is only a kill at another moment.
func aim(now func() bool) {
	for deadline := time.Now().Add(time.Second); !now() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Microsecond)
	}
}

// killStarting strikes at a random time after the start of the process, or after that of its recovery.
func (c *crashes) killStarting(inRecovery bool) {
	before := spawn.ReadWALIndex(c.path)
	s, err := spawn.Start(c.t.Context(), c.binary, "--dev", c.path)
	check(c.t, err)
	if inRecovery {
		aim(func() bool { return spawn.ReadWALIndex(c.path) != before })
		time.Sleep(rand.N(2 * time.Millisecond))
	} else {
		time.Sleep(rand.N(20 * time.Millisecond))
	}
	s.Kill()
	if c.expectCalm(s); spawn.ReadWALIndex(c.path).Recovering && !before.Recovering {
		c.landed["recovering"]++
	} else {
		c.landed["starting"]++
	}
}

// killWorking strikes at a random time after the first commit, or in a checkpoint.
func (c *crashes) killWorking(inCheckpoint bool) {
	s, err := spawn.Serve(c.t.Context(), c.binary, "--dev", c.path)
	check(c.t, err)
	recovered, commits, updates := spawn.ReadWALIndex(c.path), c.commits.Load(), c.updates.Load()
	var clients sync.WaitGroup
	defer clients.Wait()
	defer s.Kill()
	c.killing.Store(false)
	const subscribers = 2
	for client := int64(-subscribers); client <= crashWriters; client++ {
		ws, _, err := websocket.Dial(c.t.Context(), s.URL+"/v1/ws", nil)
		check(c.t, err)
		clients.Go(func() {
			defer ws.CloseNow()
			switch {
			case client < 0:
				c.watch(c.t.Context(), ws)
			case client == crashWriters:
				c.spoil(c.t.Context(), ws)
			default:
				c.write(c.t.Context(), ws, client)
			}
		})
	}
	if inCheckpoint {
		aim(func() bool { return spawn.ReadWALIndex(c.path).Checkpointing(recovered) })
		time.Sleep(rand.N(time.Millisecond))
	} else {
		eventually(c.t, "the clients were served", func() bool { return c.commits.Load() > commits && c.updates.Load() > updates })
		time.Sleep(rand.N(40 * time.Millisecond))
	}
	c.killing.Store(true)
	s.Kill()
	if c.expectCalm(s); spawn.ReadWALIndex(c.path).Checkpointing(recovered) {
		c.landed["checkpointing"]++
	} else {
		c.landed["writing"]++
	}
}

func (c *crashes) expectCalm(s *spawn.Server) {
	for record := range strings.Lines(s.Log()) {
		if !strings.Contains(record, `"level":"INFO"`) {
			c.t.Fatalf("the server logged:\n%s", s.Log())
		}
	}
}

// inspect reads a copy through the plain driver, which leaves the next server to recover the original.
func (c *crashes) inspect(scratch string) {
	t := c.t
	check(t, os.CopyFS(scratch, os.DirFS(filepath.Dir(c.path))))
	defer os.RemoveAll(scratch)
	db, err := sql.Open("sqlite", filepath.Join(scratch, filepath.Base(c.path))+"?_pragma=synchronous(OFF)")
	check(t, err)
	defer db.Close()
	var verdict string
	if check(t, db.QueryRow("PRAGMA integrity_check").Scan(&verdict)); verdict != "ok" {
		t.Fatalf("integrity_check: %s", verdict)
	}
	var garbled int
	countGarbled := `SELECT count(*) FROM entry WHERE body != printf('%08d', number) || substr(body, 1, length(body) - 8)`
	check(t, db.QueryRow(countGarbled).Scan(&garbled))
	if garbled > 0 {
		t.Errorf("%d entries do not have the text that was written", garbled)
	}
	for writer := range int64(crashWriters) {
		var got tally
		check(t, db.QueryRow(tallyQuery+" LIMIT 1 OFFSET ?", writer).Scan(&got.Made, &got.Numbers, &got.Bytes))
		if want := wholeTally(writer, got.Made); got != want {
			t.Errorf("a transaction of writer %d is torn: %+v, want %+v", writer, got, want)
		}
		// What has survived one kill must survive the next.
		sent, acknowledged, shown := c.sent[writer].Swap(got.Made), c.acknowledged[writer].Swap(got.Made), c.shown[writer].Load()
		if got.Made < max(acknowledged, shown) || got.Made > sent {
			t.Errorf("writer %d has %d transactions, but %d were sent, %d acknowledged and %d shown",
				writer, got.Made, sent, acknowledged, shown)
		}
	}
}

func TestKillsLoseAndTearNothing(t *testing.T) {
	t.Parallel()
	binary, err := os.Executable()
	check(t, err)
	c := &crashes{t: t, binary: binary, path: filepath.Join(t.TempDir(), "crash.db"), landed: map[string]int{}}
	db, err := sql.Open("sqlite", c.path)
	check(t, err)
	_, err = db.Exec(crashSchema)
	check(t, errors.Join(err, db.Close()))
	scratch := filepath.Join(t.TempDir(), "copy")
	for kill := range *kills {
		if n := rand.N(10); n < 3 {
			c.killStarting(n > 0)
		} else {
			c.killWorking(n < 5)
		}
		if c.inspect(scratch); t.Failed() {
			t.Fatalf("that was kill %d", kill+1)
		}
	}
	if c.commits.Load() > 100 && c.shared.Load() == 0 {
		t.Error("no commit was shared")
	}
	t.Logf("%d transactions were acknowledged, %d in another's commit, and %d results shown; the kills found the server %v",
		c.commits.Load(), c.shared.Load(), c.updates.Load(), c.landed)
}
