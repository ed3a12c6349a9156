package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/test/spawn"
)

var chaosRounds = flag.Int("chaos-rounds", 1, "how many times the nodes that follow Postgres go through all their troubles")

// bank is what pgbench keeps equal, and then how many transactions it has made.
var bank = []string{
	"SELECT sum(abalance) AS n FROM pgbench_accounts",
	"SELECT sum(tbalance) AS n FROM pgbench_tellers",
	"SELECT sum(bbalance) AS n FROM pgbench_branches",
	"SELECT coalesce(sum(delta), 0) AS n FROM pgbench_history", "SELECT count(*) AS n FROM pgbench_history",
}

// auditor is a client behind a load balancer, with a subscription for each query of the bank.
type auditor struct {
	t                       *testing.T
	lsn                     upstream.LSN
	versions, sockets, made atomic.Int64
}

// visit follows one node until it fails.
func (a *auditor) visit(ctx context.Context, url string) {
	ws, _, err := websocket.Dial(ctx, url+"/v1/ws", nil)
	if err != nil {
		return
	}
	defer ws.CloseNow()
	for i, query := range bank {
		request := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"subscribe","params":{"sql":%q,"after":"%s"}}`, i, query, a.lsn)
		if ws.Write(ctx, websocket.MessageText, []byte(request)) != nil {
			return
		}
	}
	var ids []string
	rows := map[string][]byte{}
	for {
		_, text, err := ws.Read(ctx)
		if err != nil {
			return
		}
		type body struct {
			LSN, Subscription string
			Rows              json.RawMessage
			Patches           []struct {
				Subscription string
				Patch        jsonpatch.Patch
				Error        any
			}
		}
		var m struct {
			Result, Params body
			Error          struct{ Code int }
		}
		if err := json.Unmarshal(text, &m); m.Error.Code == -32002 { // the node is behind this client
			return
		} else if err != nil || m.Error.Code != 0 {
			a.t.Errorf("got %s", text)
			return
		} else if id := m.Result.Subscription; id != "" {
			if ids, rows[id] = append(ids, id), m.Result.Rows; len(ids) == len(bank) {
				a.sockets.Add(1)
			}
		}
		for _, p := range m.Params.Patches {
			if len(p.Patch) == 1 && string(*p.Patch[0]["path"]) == `""` {
				rows[p.Subscription] = *p.Patch[0]["value"]
			} else if rows[p.Subscription], err = p.Patch.Apply(rows[p.Subscription]); err != nil || p.Error != nil {
				a.t.Errorf("%s: %v", text, err)
				return
			}
		}
		var values []int64
		for _, id := range ids {
			var result [1]struct{ N int64 }
			_ = json.Unmarshal(rows[id], &result)
			values = append(values, result[0].N)
		}
		a.audit(m.Result.LSN+m.Params.LSN, values)
	}
}

func (a *auditor) audit(at string, values []int64) {
	lsn, err := upstream.ParseLSN(at)
	if err != nil || lsn < a.lsn {
		a.t.Errorf("%q came after %s", at, a.lsn)
	}
	if sums := values[:min(len(values), len(bank)-1)]; slices.Min(sums) != slices.Max(sums) {
		a.t.Errorf("at %s the sums are %v", at, sums)
	}
	if a.lsn = lsn; len(values) == len(bank) {
		made := values[len(bank)-1]
		if before := a.made.Swap(made); made < before {
			a.t.Errorf("%d transactions came after %d", made, before)
		} else if made > before {
			a.versions.Add(1)
		}
	}
}

type cluster struct {
	t        *testing.T
	pg       *pgtest.Server
	dir      string
	nodes    [3]atomic.Pointer[spawn.Server]
	auditors [3]auditor
}

func (c *cluster) exec(sql string) []string {
	c.t.Helper()
	rows, err := c.pg.Query("postgres", sql)
	check(c.t, err)
	return rows
}

func (c *cluster) path(node int) string { return filepath.Join(c.dir, fmt.Sprint(node, ".db")) }

func (c *cluster) start(node int) *spawn.Server {
	c.nodes[node].Store(serveProcess(c.t, "--dev", "--from", c.pg.URL("postgres"), c.path(node)))
	return c.nodes[node].Load()
}

// goOn waits until every auditor has seen more of pgbench's work.
func (c *cluster) goOn() {
	for i := range c.auditors {
		want := c.auditors[i].versions.Load() + 30
		eventually(c.t, "the clients went on", func() bool { return c.auditors[i].versions.Load() >= want })
	}
}

// killDuringCopy returns the status that the node gave just before.
func (c *cluster) killDuringCopy(node int) int {
	for try := 0; ; try++ {
		s := c.start(node)
		check(c.t, s.Await("copying"))
		response, err := http.Get(s.URL + "/readyz")
		check(c.t, err)
		response.Body.Close()
		if s.Kill(); !strings.Contains(s.Log(), `"copied"`) {
			return response.StatusCode
		} else if try == 5 {
			c.t.Fatal("the copy was never interrupted")
		}
		eventually(c.t, "the slot was removed", func() bool {
			args := []string{"unfollow", "--from", c.pg.URL("postgres"), c.path(node)}
			return run(c.t.Context(), args, nil, c.t.Output(), c.t.Output()) == nil
		})
	}
}

func (c *cluster) restart(node int) {
	c.nodes[node].Load().Kill()
	c.goOn()
	check(c.t, c.start(node).Await("listening"))
}

func (c *cluster) troubles(round int) {
	for node := range c.nodes {
		c.restart(node)
		if m, err := c.nodes[node].Load().Metrics(c.t.Context()); err != nil || m["freshet_replica_copied_tables_total"] != 0 {
			c.t.Errorf("node %d did not go on from its slot: %v", node, err)
		}
	}
	for _, mode := range []string{"fast", "immediate"} {
		check(c.t, c.pg.Stop(mode))
		check(c.t, c.pg.Start())
		c.goOn()
	}
	c.exec(fmt.Sprintf("ALTER TABLE pgbench_accounts ADD added%d int DEFAULT 7", round))
	time.Sleep(rand.N(time.Second)) // so it is perhaps copying the table
	c.restart(round % len(c.nodes))
	for node := range c.nodes {
		eventually(c.t, "the column arrived", func() bool {
			return c.read(node, fmt.Sprintf("SELECT 1 FROM pragma_table_info('pgbench_accounts') WHERE name = 'added%d'", round)) != nil
		})
	}
	c.goOn()
}

func (c *cluster) read(node int, query string) (rows []string) {
	db, err := sql.Open("sqlite", "file:"+c.path(node)+"?mode=ro&_pragma=busy_timeout(60000)")
	check(c.t, err)
	defer db.Close()
	result, err := db.Query(query)
	check(c.t, err)
	defer result.Close()
	for result.Next() {
		rows = append(rows, "")
		check(c.t, result.Scan(&rows[len(rows)-1]))
	}
	check(c.t, result.Err())
	return rows
}

func TestThreeNodesStayExactThroughCrashesAndAMigration(t *testing.T) {
	t.Parallel()
	c := &cluster{t: t, pg: pgtest.Start(t), dir: t.TempDir()}
	check(t, c.pg.Pgbench(t.Context(), "postgres", "-i").Run())
	c.exec("ALTER TABLE pgbench_history REPLICA IDENTITY FULL") // with no key, a change that is repeated is not refused
	var writing, reading sync.WaitGroup
	writes, stopWrites := context.WithCancel(t.Context())
	defer writing.Wait()
	defer stopWrites()
	writing.Go(func() {
		for ; writes.Err() == nil; time.Sleep(20 * time.Millisecond) {
			_ = c.pg.Pgbench(writes, "postgres", "-n", "-c", "3", "-R", "200", "-T", "3600").Run() // it ends when Postgres does
		}
	})

	c.start(0)
	c.start(1)
	if status := c.killDuringCopy(2); status != http.StatusServiceUnavailable {
		t.Errorf("a node that was copying gave status %d", status)
	}
	c.start(2)
	for node := range c.nodes {
		check(t, c.nodes[node].Load().Await("listening"))
	}
	reads, stopReads := context.WithCancel(t.Context())
	defer reading.Wait()
	defer stopReads()
	for i := range c.auditors {
		c.auditors[i].t = t
		reading.Go(func() {
			for node := i; reads.Err() == nil; node++ {
				c.auditors[i].visit(reads, c.nodes[node%len(c.nodes)].Load().URL)
				time.Sleep(time.Millisecond)
			}
		})
	}
	c.goOn()
	for round := range *chaosRounds {
		c.troubles(round)
	}

	stopWrites()
	writing.Wait()
	eventually(t, "pgbench had gone", func() bool {
		return c.exec("SELECT FROM pg_stat_activity WHERE application_name = 'pgbench'") == nil
	})
	made := c.exec(bank[len(bank)-1])[0]
	for i := range c.auditors {
		a := &c.auditors[i]
		eventually(t, "a client had every transaction", func() bool { return fmt.Sprint(a.made.Load()) == made })
		t.Logf("a client saw %d versions of %s transactions, on %d sockets", a.versions.Load(), made, a.sockets.Load())
		if a.sockets.Load() < 2 {
			t.Error("it never lost its node")
		}
	}
	for node := range c.nodes {
		eventually(t, "a node had every transaction", func() bool { return c.read(node, bank[len(bank)-1])[0] == made })
		for _, query := range []string{
			"SELECT concat_ws('|', aid, bid, abalance, rtrim(filler), added0) FROM pgbench_accounts ORDER BY aid",
			"SELECT concat_ws('|', tid, bid, tbalance) FROM pgbench_tellers ORDER BY tid",
			"SELECT concat_ws('|', bid, bbalance) FROM pgbench_branches ORDER BY bid",
			"SELECT concat_ws('|', tid, bid, aid, delta, mtime) FROM pgbench_history ORDER BY mtime, aid, delta",
		} {
			// The replica stores a time as its microseconds since 2000.
			stored := strings.Replace(query, "mtime", "(extract(epoch FROM mtime - '2000-01-01') * 1e6)::int8", 1)
			if got, want := c.read(node, query), c.exec(stored); !slices.Equal(got, want) {
				t.Errorf("node %d differs from Postgres in %s: %d rows from %q, and %d from %q",
					node, query, len(got), got[0], len(want), want[0])
			}
		}
	}
	eventually(t, "there was one slot for each node", func() bool {
		return len(c.exec("SELECT FROM pg_replication_slots")) == len(c.nodes)
	})
	if log := c.nodes[0].Load().Log(); strings.Contains(log, pgtest.Password) || strings.Contains(log, "copied again") {
		t.Error("the log has the password, or the replica diverged")
	}
}
