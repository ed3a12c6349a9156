package engine

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestSlowSQLTakesAViewOutOfTheStep(t *testing.T) {
	const (
		eachCall = stepSQLTime / 5
		allowed  = int(stepSQLTime / eachCall)
	)
	for name, sql := range map[string]string{
		"function": "SELECT id, hex(id) FROM t ORDER BY id",
		"window":   "SELECT id, count(*) OVER (PARTITION BY id" + rerunFrame + ") FROM t ORDER BY id",
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHarness(t, "memory", Options{}, "CREATE TABLE t(id INTEGER PRIMARY KEY)")
				slow, other := h.add(sql), h.add("SELECT count(*) FROM t")
				slow.sync()
				other.sync()
				calls, conn := 0, h.host.conn
				h.host.conn = func() (*sqlite.Conn, error) {
					calls++
					time.Sleep(eachCall)
					return conn()
				}
				insert := func(rows int) string {
					calls = 0
					return fmt.Sprint("WITH c(n) AS (SELECT 1 UNION ALL SELECT 1 FROM c) INSERT INTO t SELECT NULL FROM c LIMIT ", rows)
				}

				for range 2 { // each step has all of the time
					slow.write(insert(allowed))
					if calls != allowed {
						t.Fatalf("SQLite was called %d times, want %d", calls, allowed)
					}
					other.sync()
				}

				before := h.Stats()
				h.exec(insert(10 * allowed))
				slow.sync()
				other.sync()
				after := h.Stats()
				if calls != allowed+1 || after.Again[Costly] != 1 || after.Hydrations != before.Hydrations+1 || after.Rebuilds != 0 {
					t.Errorf("after %d calls in the step: %+v", calls, after)
				}
				slow.verify()
				other.verify()
			})
		})
	}
}
