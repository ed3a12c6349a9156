package sqlite

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 1 OR i < 0"

func TestWatchInterrupts(t *testing.T) {
	c := scratch(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	stop := c.Watch(ctx)
	s := acquire(t, c, endless)
	step(t, s)
	go cancel()
	if _, err := s.Step(); !errors.Is(err, context.Canceled) {
		t.Errorf("running statement: %v", err)
	}
	if err := c.Exec("SELECT 1"); !errors.Is(err, context.Canceled) {
		t.Errorf("next statement: %v", err)
	}
	stop()
	exec(t, c, "SELECT 1")

	if n := testing.AllocsPerRun(10, func() { c.Watch(ctx)(); c.Watch(context.Background())() }); n != 0 {
		t.Errorf("Watch allocates %v times", n)
	}
}

func TestAbort(t *testing.T) {
	c := scratch(t, "")
	cause := errors.New("closing")
	go c.Abort(cause)
	if err := c.Exec(endless); !errors.Is(err, cause) {
		t.Error(err)
	}
}

// cancelOnCommit cancels when it is too late to stop the write.
type cancelOnCommit struct {
	Hooks
	cancel func()
}

func (h *cancelOnCommit) Row(*RowEvent) {}
func (h *cancelOnCommit) Logged(int)    {}
func (h *cancelOnCommit) Commit()       { h.cancel() }

func TestCommittedWriteIsNeverInterrupted(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(a)")
	hooks := &cancelOnCommit{}
	if err := c.SetHooks(hooks); err != nil {
		t.Fatal(err)
	}
	// The progress handler falls due at a different instruction each time.
	for range progressInterval {
		ctx, cancel := context.WithCancel(t.Context())
		hooks.cancel = cancel
		stop := c.Watch(ctx)
		exec(t, c, "INSERT INTO t VALUES (1)")
		stop()
	}
}

func TestBusyWait(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	exec(t, open(t, path, Config{}), "BEGIN IMMEDIATE")
	synctest.Test(t, func(t *testing.T) {
		c := open(t, path, Config{BusyTimeout: time.Second})
		start := time.Now()
		if err := c.Exec("BEGIN IMMEDIATE"); !IsBusy(err) || !errors.Is(err, ErrLocked) || time.Since(start) != time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		defer c.Watch(ctx)()
		if err := c.Exec("BEGIN IMMEDIATE"); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
}
