package store

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWALIsBoundedUnderLongPins(t *testing.T) {
	for name, c := range map[string]struct {
		readOnly, outside bool
		pause, pin        time.Duration // between writes, and of each pin
		most              int
		open              bool // the writer pauses inside its transactions
	}{
		"an outside writer": {
			false, true, 10 * time.Millisecond, 70 * time.Millisecond, pauseFrames * 9 / 8, false,
		},
		"a slow outside writer": {
			false, true, 1500 * time.Millisecond, 3700 * time.Millisecond, pauseFrames * 9 / 2, false,
		},
		"read-only": {
			true, true, 300 * time.Millisecond, 700 * time.Millisecond, pauseFrames * 9 / 8, false,
		},
		"pins that outlast a read pause": {
			false, true, 100 * time.Millisecond, 1900 * time.Millisecond, pauseFrames * 5 / 2, false,
		},
		"pins that outlast a write": {
			false, false, 100 * time.Millisecond, 700 * time.Millisecond, pauseFrames * 9 / 8, false,
		},
		"a writer that is always in a transaction": {
			false, true, 30 * time.Millisecond, 170 * time.Millisecond, pauseFrames * 9 / 8, true,
		},
		"transactions that outlast a read pause": {
			false, true, 1300 * time.Millisecond, 700 * time.Millisecond, pauseFrames * 5 / 2, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h, path := newSmallPages(t)
				write, reader := h.run, h
				if c.outside {
					write = outsider(t, path)
				}
				if c.readOnly {
					reader = newHarness(t, path, Options{ReadOnly: true}, "")
				}
				ctx, stop := context.WithCancel(t.Context())
				var (
					readers sync.WaitGroup
					taking  sync.Mutex
				)
				for i := range 3 {
					readers.Go(func() {
						for time.Sleep(time.Microsecond + c.pin*time.Duration(i)/3); reader.PauseReads(ctx) == nil && ctx.Err() == nil; {
							taking.Lock()
							snapshot := must(reader.Take(t.Context(), true))
							taking.Unlock()
							time.Sleep(c.pin)
							snapshot.Close()
						}
					})
				}
				for range 2 * c.most / framesPerWrite {
					if c.open {
						write("BEGIN IMMEDIATE")
					}
					write(rewriteBigRow)
					time.Sleep(c.pause)
					if c.open {
						write("COMMIT")
					}
				}
				stop()
				readers.Wait()
				if frames := walFrames(path); frames < pauseFrames || frames > c.most {
					t.Errorf("the WAL reached %d frames, want %d to %d", frames, pauseFrames, c.most)
				}
			})
		})
	}
}

func TestAReadPauseThatCannotHelpIsShortAndRare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, path := newSmallPages(t)
		outsider(t, path)("BEGIN; SELECT * FROM t")
		write, start := outsider(t, path), time.Now()
		for walFrames(path) < pauseFrames {
			write(rewriteBigRow)
		}
		for walFrames(path) < 5*pauseFrames {
			write(rewriteBigRow)
			if h.PauseReads(t.Context()) != nil {
				t.Fatal("the read pause failed")
			}
		}
		if readPauses := time.Since(start) / firstPauseLimit; readPauses != 3 {
			t.Errorf("readers waited for as long as %d read pauses", readPauses)
		}
	})
}

func TestCallersThatLeaveAReadPauseAddUp(t *testing.T) {
	const brief = firstPauseLimit / 4
	for name, c := range map[string]struct {
		ctx  func(context.Context) (context.Context, context.CancelFunc)
		want error
	}{
		"half of a deadline is kept for the query": {func(ctx context.Context) (context.Context, context.CancelFunc) {
			return context.WithTimeout(ctx, 2*brief)
		}, nil},
		"cancelled": {func(ctx context.Context) (context.Context, context.CancelFunc) {
			ctx, cancel := context.WithCancel(ctx)
			time.AfterFunc(brief, cancel)
			return ctx, cancel
		}, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h, path := newSmallPages(t)
				outsider(t, path)("BEGIN; SELECT * FROM t")
				for write := outsider(t, path); walFrames(path) < pauseFrames; {
					write(rewriteBigRow)
				}
				for i := range 5 {
					ctx, cancel := c.ctx(t.Context())
					if err := h.PauseReads(ctx); i < 3 && (!errors.Is(err, c.want) || !h.ReadPauseIsDue()) {
						t.Errorf("caller %d got %v, and a read pause is due: %v", i, err, h.ReadPauseIsDue())
					}
					cancel()
				}
				if h.ReadPauseIsDue() {
					t.Error("the read pause has not ended")
				}
			})
		})
	}
}

func TestAReadPauseAfterTheLastWriteEndsWithItsCheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, path := newSmallPages(t)
		snapshot := must(h.Take(t.Context(), true))
		for write := outsider(t, path); walFrames(path) < pauseFrames; {
			write(rewriteBigRow)
		}
		snapshot.Close()
		start, due := time.Now(), h.ReadPauseIsDue()
		if err := h.PauseReads(t.Context()); err != nil || !due || h.ReadPauseIsDue() || time.Since(start) > 0 {
			t.Errorf("got %v after %v; due before: %v, and after: %v", err, time.Since(start), due, h.ReadPauseIsDue())
		}
	})
}
