package upstream

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestLSNText(t *testing.T) {
	if lsn, err := ParseLSN("16/b374D848"); err != nil || lsn != 0x16B374D848 || lsn.String() != "16/B374D848" {
		t.Errorf("got %v, %v", lsn, err)
	}
	for _, text := range []string{"", "16", "/", "1/2/3", "-1/0", "1/100000000", "0x1/0", " 1/0"} {
		if _, err := ParseLSN(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func now(end LSN) Sample {
	return Sample{At: time.Now(), Sendable: end, Inserted: end, Layout: Layout{Page: 8192, Segment: 1 << 24}}
}

func sample(t *Tracker, end LSN) { t.Sampled(now(end)) }

func TestStalenessFollowsTheLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, changes := NewTracker(10*time.Second), 0
		defer tracker.Listen(func() { changes++ })()
		expect := func(stale bool, lag Lag, told int) {
			t.Helper()
			if synctest.Wait(); tracker.Stale() != stale || tracker.Lag() != lag || changes != told {
				t.Fatalf("stale %t, %+v, told %d times", tracker.Stale(), tracker.Lag(), changes)
			}
		}
		sample(tracker, 100)
		tracker.Applied(100, now(100))
		expect(false, Lag{Applied: 100}, 1)
		time.Sleep(time.Second)
		sample(tracker, 300)
		time.Sleep(8 * time.Second)
		tracker.Applied(200, now(300))
		expect(false, Lag{200, 100, 8 * time.Second}, 1)
		time.Sleep(time.Second) // with no report at all
		expect(true, Lag{200, 100, 10 * time.Second}, 2)
		tracker.Applied(300, now(300))
		expect(false, Lag{Applied: 300}, 3)
		tracker.CutOff(300)
		expect(true, Lag{300, 0, 9 * time.Second}, 4)
	})
}

func TestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := NewTracker(time.Second)
		sample(tracker, 100)
		tracker.Applied(100, now(100))
		for _, c := range []struct {
			lsn, end, applied, checked LSN
			want                       error
		}{
			{200, 200, 200, 200, nil},
			{300, 300, 250, 300, ErrBehind},
			{400, 400, 400, 300, ErrBehind}, // a migration may have been missed
			{900, 500, 500, 500, ErrAhead},
			{8192 + 24, 8192, 8192, 8192, nil}, // only a page's header lies between
		} {
			go func() {
				<-tracker.Asked()
				time.Sleep(time.Millisecond)
				sample(tracker, c.end)
				tracker.Applied(c.applied, now(c.checked))
			}()
			if err := tracker.Wait(t.Context(), c.lsn, time.Now().Add(time.Second)); !errors.Is(err, c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
			synctest.Wait()
		}
	})
}

func TestWaitDoubtsACheckThatMayHaveMetACommitHalfway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := NewTracker(time.Minute)
		check := func(end LSN) {
			sample(tracker, end)
			tracker.Applied(end, now(end))
		}
		expect := func(lsn LSN, want error) {
			t.Helper()
			if err := tracker.Wait(t.Context(), lsn, time.Now().Add(time.Second)); !errors.Is(err, want) {
				t.Fatalf("%s: got %v", lsn, err)
			}
		}
		check(100)
		expect(100, ErrBehind)
		<-tracker.Asked()
		time.AfterFunc(time.Millisecond, func() { check(200) })
		expect(100, nil)
		expect(100, nil) // with no further check
		expect(200, ErrBehind)
		for range 2 {
			time.Sleep(settleTime)
			check(200)
		}
		expect(200, nil)

		check(300)
		expect(300, ErrBehind)
		time.Sleep(time.Minute) // a long copy must not keep out a client that comes back
		expect(300, nil)
	})
}
