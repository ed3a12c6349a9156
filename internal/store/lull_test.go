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
	}{
		"an outside writer":         {false, true, 10 * time.Millisecond, 70 * time.Millisecond, lullFrames * 9 / 8},
		"a slow outside writer":     {false, true, 1500 * time.Millisecond, 3700 * time.Millisecond, lullFrames * 9 / 2},
		"read-only":                 {true, true, 300 * time.Millisecond, 700 * time.Millisecond, lullFrames * 9 / 8},
		"pins that outlast a lull":  {false, true, 100 * time.Millisecond, 1900 * time.Millisecond, lullFrames * 5 / 2},
		"pins that outlast a write": {false, false, 100 * time.Millisecond, 700 * time.Millisecond, lullFrames * 9 / 8},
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
						for time.Sleep(time.Microsecond + c.pin*time.Duration(i)/3); reader.Lull(ctx) == nil && ctx.Err() == nil; {
							taking.Lock()
							cut := must(reader.Take(t.Context(), true))
							taking.Unlock()
							time.Sleep(c.pin)
							cut.Close()
						}
					})
				}
				for range 2 * c.most / framesPerWrite {
					write(rewriteBigRow)
					time.Sleep(c.pause)
				}
				stop()
				readers.Wait()
				if frames := walFrames(path); frames < lullFrames || frames > c.most {
					t.Errorf("the WAL reached %d frames, want %d to %d", frames, lullFrames, c.most)
				}
			})
		})
	}
}

func TestALullThatCannotHelpIsShortAndRare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, path := newSmallPages(t)
		outsider(t, path)("BEGIN; SELECT * FROM t")
		write, start := outsider(t, path), time.Now()
		for walFrames(path) < lullFrames {
			write(rewriteBigRow)
		}
		ctx, cancel := context.WithTimeout(t.Context(), firstPatience/10)
		defer cancel()
		if err := h.Lull(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		for walFrames(path) < 5*lullFrames {
			if write(rewriteBigRow); h.Lull(t.Context()) != nil {
				t.Fatal("the lull failed")
			}
		}
		if lulls := time.Since(start) / firstPatience; lulls != 3 {
			t.Errorf("readers waited for as long as %d lulls", lulls)
		}
	})
}
