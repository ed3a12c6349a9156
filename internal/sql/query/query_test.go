package query_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// countdown is a context that expires when it has been looked at some number of times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestPlanningStopsAtAnyMoment(t *testing.T) {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER)"); err != nil {
		t.Fatal(err)
	}
	cat, err := catalog.Load(conn, nil, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const levels = 10
	sql := strings.Repeat("SELECT id FROM t WHERE a IN (", levels) + "1" + strings.Repeat(")", levels)
	for looks := 0; ; looks++ {
		ctx := &countdown{t.Context(), looks}
		stop := conn.Watch(ctx)
		q, err := query.Prepare(conn, cat, sql, query.Options{})
		stop()
		if ctx.left >= 0 {
			if err != nil || q.Plan == nil || looks < 3*levels { // to bind, to plan and to finish each level
				t.Fatalf("it ended after %d looks, with %v", looks, err)
			}
			return
		} else if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("when it expired after %d looks, got %v", looks, err)
		}
	}
}
