package postgres

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// fillDisk makes each insert into t fail with SQLITE_FULL, which is also SQLite's code for having run out of rowids.
const fillDisk = `
	CREATE TABLE spent (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO spent VALUES (9223372036854775807);
	CREATE TRIGGER no_room AFTER INSERT ON t BEGIN INSERT INTO spent VALUES (NULL); END`

func TestAFullDiskPausesForAsLongAsTheAttemptTook(t *testing.T) {
	var elapsed atomic.Int64
	pauses, resume := make(chan time.Duration, 1), make(chan struct{})
	n := newPrimary(t, oneTable).follow(Options{clock: &clock{
		now: func() time.Time { return time.Unix(0, elapsed.Load()) },
		sleep: func(ctx context.Context, pause time.Duration) bool {
			pauses <- pause
			select {
			case <-resume:
				return true
			case <-ctx.Done():
				return false
			}
		},
	}})
	disk, err := sqlite.Open(n.path, sqlite.Config{BusyTimeout: patience})
	check(t, err)
	defer disk.Close()

	const insert = "INSERT INTO t (n) VALUES (3)"
	const hangUp = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity " +
		"WHERE datname = current_database() AND backend_type = 'walsender'"
	for _, test := range []struct {
		name, inReplica, inPostgres string
		attempt, want               time.Duration
	}{
		{"a full disk", fillDisk, insert, 20 * time.Second, 20 * time.Second},
		{"a full disk after long", fillDisk, insert, time.Hour, longestDiskPause},
		{"a lost connection", "", hangUp, time.Hour, firstPause},
	} {
		elapsed.Add(int64(test.attempt))
		check(t, disk.Exec(test.inReplica))
		n.exec(test.inPostgres)
		select {
		case pause := <-pauses:
			if pause != test.want {
				t.Errorf("%s: paused for %v, want %v", test.name, pause, test.want)
			}
		case <-withPatience(t).Done():
			t.Fatalf("%s: it never paused", test.name)
		}
		if !n.follower.tracker.Stale() {
			t.Errorf("%s: the replica is not stale", test.name)
		}

		check(t, disk.Exec("DROP TRIGGER IF EXISTS no_room; DROP TABLE IF EXISTS spent"))
		eventually(t, "the slot was free", func() bool {
			return len(n.exec("SELECT FROM pg_replication_slots WHERE active AND database = current_database()")) == 0
		})
		resume <- struct{}{}
		n.same("SELECT * FROM t ORDER BY id")
		n.copied(0)
	}
}
