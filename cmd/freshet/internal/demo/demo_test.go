package demo

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/serve/named"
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
	names, err := named.Parse(nil, Queries)
	if err != nil {
		t.Fatal(err)
	}
	explained := 0
	for _, entry := range names.Entries {
		if !strings.HasPrefix(entry.SQL, "SELECT") && !strings.HasPrefix(entry.SQL, "WITH") {
			continue
		}
		explained++
		var filled []any // a filter that is set has another plan than one that is NULL
		for _, param := range entry.Params {
			filled = append(filled, sql.Named(param, 1))
		}
		for _, args := range [][]any{nil, filled} {
			plan, err := db.Explain(t.Context(), entry.SQL, args...)
			if err != nil || plan.Mode != freshet.Incremental || len(plan.Indexes) > 0 {
				t.Errorf("%s with %v: %v\n%v", entry.Name, args, err, plan)
			}
		}
	}
	if explained != 9 {
		t.Errorf("found %d of the page's 9 queries", explained)
	}
}

// The inspector lets a visitor change any row.
func TestSearchIndexFollowsIssues(t *testing.T) {
	db, _ := create(t)
	_, err := db.SQL().ExecContext(t.Context(), `
		UPDATE issue SET title = 'Renamed', body = '' WHERE id % 7 = 0;
		DELETE FROM issue WHERE id NOT IN (SELECT issue FROM comment);
		INSERT INTO search (search, rank) VALUES ('integrity-check', 1)`)
	if err != nil {
		t.Error(err)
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
