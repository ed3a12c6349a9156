package pgfuzz

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// patience is only there to turn a hang into a failure.
const patience = 2 * time.Minute

// Each transaction also counts itself in the table marker. Watching that is quicker than waiting for an LSN.
const createMarker = "CREATE TABLE marker (id int PRIMARY KEY, n int NOT NULL); INSERT INTO marker VALUES (1, 0);\n"

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// take returns what has been logged since the last call.
func (b *logBuffer) take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.text.Reset()
	return b.text.String()
}

// node follows one database.
type node struct {
	t        *testing.T
	db       *freshet.DB
	follower *postgres.Follower
	marker   *freshet.Subscription
	log      logBuffer
}

func startNode(t *testing.T, url string) *node {
	n := &node{t: t}
	logger := slog.New(slog.NewTextHandler(&n.log, nil))
	from, err := postgres.ParseAddress(url)
	check(t, err)
	path := filepath.Join(t.TempDir(), "replica.db")
	n.db, err = postgres.Open(t.Context(), path, freshet.Options{Synchronous: freshet.SyncOff, Logger: logger})
	check(t, err)
	n.follower, err = postgres.Follow(t.Context(), engine.Of(n.db), postgres.Options{From: from, Logger: logger})
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err = n.follower.Ready(ctx); err == nil {
		n.marker, err = n.db.Subscribe(ctx, "SELECT n FROM marker")
	}
	if err != nil {
		n.close()
		t.Fatalf("%v\n%s", err, n.log.take())
	}
	return n
}

func (n *node) close() {
	check(n.t, n.follower.Close())
	check(n.t, n.db.Close())
}

// wait returns once the node has so many transactions.
func (n *node) wait(count int) error {
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	for result, err := range n.marker.Updates(ctx) {
		if err != nil {
			return fmt.Errorf("wait for the node: %w\n%s", err, n.log.take())
		} else if result.Len() == 1 && result.Row(0)[0] == int64(count) {
			break
		}
	}
	return nil
}

func (n *node) copies() int64 { return upstream.Of(engine.Of(n.db).Store()).CopiedTables.Load() }

// rebuilds counts the failures of operators on queries that have an answer.
func (n *node) rebuilds() int64 { return engine.Of(n.db).Stats().Rebuilds }
