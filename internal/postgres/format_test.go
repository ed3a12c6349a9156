package postgres

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// edit runs a script on the file of a node that is stopped.
func (n *node) edit(script string) {
	n.t.Helper()
	conn, err := sqlite.Open(n.path, sqlite.Config{})
	check(n.t, err)
	check(n.t, errors.Join(conn.Exec(script), conn.Close()))
}

// state reads the file of a node that is stopped, as unfollow does.
func (n *node) state() replica.State {
	n.t.Helper()
	conn, err := sqlite.Open(n.path, sqlite.Config{})
	check(n.t, err)
	state, err := replica.ReadState(conn)
	check(n.t, errors.Join(err, conn.Close()))
	return state
}

const toFormat1 = `ALTER TABLE freshet_replica DROP copied; ALTER TABLE freshet_replica DROP last_lsn;
	ALTER TABLE freshet_replica DROP last_xid; ALTER TABLE freshet_replica DROP last_time; PRAGMA user_version = 1`

// The fixtures must never be rewritten: they are what releases have left on people's disks.
func TestAReplicaOfEachFormatOpens(t *testing.T) {
	for fixture, want := range map[string]replica.State{
		"format1.sql": {
			Node: "fixture", Source: "7723217901941269815/16417/16430", LSN: 0x794AFC8,
			Last: replica.Transaction{LSN: 0x794AFC8},
		},
		"format2.sql": {
			Node: "fixture", Source: "7726183212588286005/16384/16397", LSN: 0x1927608, Copied: 0x1927428,
			Last: replica.Transaction{LSN: 0x19275D8, XID: 729, Time: 1798892211192390},
		},
	} {
		t.Run(fixture, func(t *testing.T) {
			n := (&primary{t: t, server: &pgtest.Server{}}).newNode()
			script, err := os.ReadFile("testdata/" + fixture)
			check(t, err)
			n.edit(string(script))
			if got := n.state(); got != want {
				t.Errorf("before it was opened, got %+v", got)
			}
			port, err := pgtest.FreePort()
			check(t, err)
			n.from = fmt.Sprintf("postgres://app@127.0.0.1:%d/app", port)
			n.start()
			got := n.rows(`SELECT * FROM issue, "billing.log", pragma_user_version`)
			if !slices.Equal(got, []string{`1|Crash on save|["bug"]|2.5|2`}) {
				t.Errorf("got %q", got)
			}
			f := n.follower
			if !f.tracker.Stale() || f.slot != "freshet_fixture" || f.tracker.Lag().Applied != want.LSN {
				t.Errorf("the slot is %s, at %+v", f.slot, f.tracker.Lag())
			}
			n.stop()
			if got := n.state(); got != want {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAReplicaOfFormat1GoesOnWithNoCopy(t *testing.T) {
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t), bag).follow(Options{})
	s := n.follower.slot
	n.exec("INSERT INTO bag VALUES (1)")
	n.sync()
	n.stop()
	n.edit(toFormat1)
	for range 2 {
		n.restartPostgres("immediate") // The slot goes back to before the insert.
		n.start()
		n.same(wholeBag)
		n.copied(0)
		n.stop()
	}
	if got := n.slots(); !slices.Equal(got, []string{string(s)}) {
		t.Errorf("the slots are %v", got)
	}
}

func TestAReplicaOfALaterFormatIsRefused(t *testing.T) {
	n := newPrimary(t, oneTable).follow(Options{})
	n.stop()
	n.edit("PRAGMA user_version = 3")
	contains(t, fmt.Sprint(n.try()), "has format 3", "upgrade it")
}
