package store

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

const (
	frameSize      = 512 + 24
	framesPerWrite = 50
	rewriteBigRow  = "UPDATE t SET a = printf('%.25000c', iif(a < 'b', 'b', 'a'))"
)

// newSmallPages returns a store whose frames are cheap to write, and its path.
func newSmallPages(t *testing.T) (*harness, string) {
	path := tempPath(t)
	outsider(t, path)("PRAGMA page_size = 512; CREATE TABLE t(a); INSERT INTO t VALUES (1)")
	h := newHarness(t, path, Options{}, "")
	h.watch(nil)
	return h, path
}

func walFrames(path string) int { return int(must(os.Stat(path+"-wal")).Size() / frameSize) }

func TestWALStaysSmallWithoutPins(t *testing.T) {
	h, path := newSmallPages(t)
	for range 3 * passiveFrames / framesPerWrite {
		h.run(rewriteBigRow)
	}
	if frames := walFrames(path); frames > passiveFrames+2*framesPerWrite {
		t.Errorf("the WAL reached %d frames", frames)
	}
}

func TestWALStaysSmallUnderOverlappingPins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, path := newSmallPages(t)
		old := must(h.Take(t.Context(), true))
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for tick := time.Tick(time.Millisecond); ; {
				select {
				case <-stop:
					old.Close()
					return
				case <-tick:
					next := must(h.Take(t.Context(), true))
					old.Close()
					old = next
				}
			}
		}()
		for range 3 * restartFrames / framesPerWrite {
			h.run(rewriteBigRow)
			time.Sleep(700 * time.Microsecond)
		}
		close(stop)
		<-stopped
		if frames := walFrames(path); frames > restartFrames+2*framesPerWrite {
			t.Errorf("the WAL reached %d frames", frames)
		}
	})
}

func TestLongPinRarelyHoldsWriters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, _ := newSmallPages(t)
		long := h.snapshot(true)
		start := time.Now()
		for range 3 * restartFrames / framesPerWrite {
			h.run(rewriteBigRow)
		}
		if holds := time.Since(start) / longestHold; holds != 2 {
			t.Errorf("writers were held %d times", holds)
		}
		long.Close()
		for range 2 * passiveFrames / framesPerWrite {
			h.run(rewriteBigRow)
		}
		if frames := h.checkpoints.frames; frames > passiveFrames+2*framesPerWrite {
			t.Errorf("%d frames after the pin has gone", frames)
		}
	})
}
