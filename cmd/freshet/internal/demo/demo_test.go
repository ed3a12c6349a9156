package demo

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
)

func create(t *testing.T) (*freshet.DB, *Team) {
	t.Helper()
	db, err := freshet.Open(t.Context(), t.TempDir()+"/tracker.db", freshet.Options{Synchronous: freshet.SyncOff})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	team, err := Create(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	return db, team
}

// The queries are an example to copy, so each must be cheap to keep live.
func TestQueriesAreIncrementalAndIndexed(t *testing.T) {
	db, _ := create(t)
	explained := 0
	for entry := range strings.SplitSeq(Queries, "-- name: ") {
		if name, sql, _ := strings.Cut(entry, "\n"); strings.HasPrefix(sql, "SELECT") {
			explained++
			if plan, err := db.Explain(t.Context(), sql); err != nil || plan.Mode != freshet.Incremental || len(plan.Indexes) > 0 {
				t.Errorf("%s: %v\n%v", name, err, plan)
			}
		}
	}
	if explained == 0 {
		t.Error("found no queries")
	}
}

func TestTeamWaitsWhilePaused(t *testing.T) {
	db, team := create(t)
	if err := team.Pause(t.Context()); err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := team.Write(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a paused team's write gave %v", err)
	}

	// A visitor may well close everything.
	if _, err := db.SQL().ExecContext(t.Context(), "UPDATE issue SET open = 0; UPDATE team SET paused = 0"); err != nil {
		t.Fatal(err)
	}
	for range 50 {
		if err := team.Write(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	var issues int
	if err := db.SQL().QueryRowContext(t.Context(), "SELECT count(*) FROM issue").Scan(&issues); err != nil || issues <= firstIssues {
		t.Errorf("got %d issues, %v", issues, err)
	}
}
