package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestLeaseIsFairAndWaitsWhileItMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, Memory, Options{BusyTimeout: time.Second}, simple)
		var order []int
		var group sync.WaitGroup
		for i := range 5 {
			session := must(h.NewSession(t.Context()))
			group.Go(func() {
				if err := runOn(t.Context(), session, "BEGIN IMMEDIATE"); err != nil {
					t.Error(err)
				}
				order = append(order, i)
				time.Sleep(900 * time.Millisecond)
				session.Close()
			})
			synctest.Wait()
		}
		group.Wait()
		if !slices.IsSorted(order) {
			t.Errorf("order %v", order)
		}
	})
}

func TestWaitingForTheLeaseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, Memory, Options{BusyTimeout: time.Second}, simple)
		exec := func(ctx context.Context) error {
			_, _, err := h.Exec(ctx, insertRow, sqlite.Args{})
			return err
		}
		h.run("BEGIN; SELECT * FROM t; CREATE TEMP TABLE u(a); ROLLBACK; BEGIN; SELECT * FROM t")
		if err := exec(t.Context()); err != nil {
			t.Errorf("behind a reader: %v", err)
		}
		h.run("COMMIT; BEGIN; " + insertRow)
		if err := exec(t.Context()); !errors.Is(err, ErrLocked) {
			t.Errorf("behind a writer: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := exec(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with a deadline: %v", err)
		}
		time.AfterFunc(time.Millisecond, func() { h.Close() })
		if err := exec(t.Context()); !errors.Is(err, ErrClosed) {
			t.Errorf("while closing: %v", err)
		}
	})
}
