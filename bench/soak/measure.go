package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

const (
	mib = 1 << 20
	// growth is the share by which a measure may rise, besides its slack.
	growth = 0.1
	// fewestSamples is how many it takes to judge. They span two minutes, whose first quarter outlasts the first idle views.
	fewestSamples = 60
)

// measure is something that must stay flat. It reads as 0 on a system that does not tell it.
type measure struct {
	name, unit string
	slack      float64
	read       func() float64
	samples    []float64
}

func newMeasures(path string) []*measure {
	return []*measure{
		{name: "heap", unit: " MiB", slack: 2, read: liveHeap},
		{name: "resident", unit: " MiB", slack: 8, read: resident},
		{name: "goroutines", slack: 8, read: func() float64 { return float64(runtime.NumGoroutine()) }},
		{name: "handles", slack: 8, read: func() float64 { return float64(handles()) }},
		// The file keeps the greatest length that it has had, up to 32 MiB. One that never starts over gains that within a minute.
		{name: "WAL", unit: " MiB", slack: 32, read: func() float64 { return fileSize(path + "-wal") }},
	}
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the first only ages what pools hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / mib
}

// resident includes SQLite's memory, which is outside Go's heap.
func resident() float64 {
	text, _ := os.ReadFile("/proc/self/statm")
	var size, pages int
	_, _ = fmt.Sscan(string(text), &size, &pages)
	return float64(pages*os.Getpagesize()) / mib
}

func handles() int {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return 0
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return len(names)
}

func fileSize(path string) float64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return float64(info.Size()) / mib
}

func (m *measure) format(n float64) string {
	if m.unit == "" {
		return fmt.Sprintf("%.0f", n)
	}
	return fmt.Sprintf("%.1f%s", n, m.unit)
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// judge prints its rule and its findings, and fails for each measure that has grown.
func judge(out io.Writer, measures []*measure) (err error) {
	n := len(measures[0].samples)
	if n < fewestSamples {
		fmt.Fprintf(out, "flat:        not judged, which takes a run of over %v\n", fewestSamples*sampleInterval)
		return nil
	}
	fmt.Fprintf(out, "flat:        of %d samples, the last quarter's median may exceed the second quarter's by %.0f%% and a slack\n",
		n, 100*growth)
	for _, m := range measures {
		early, late := median(m.samples[n/4:n/2]), median(m.samples[n-n/4:])
		limit := early*(1+growth) + m.slack
		if late == 0 {
			fmt.Fprintf(out, "  %-10s not measured on this system\n", m.name)
			continue
		}
		fmt.Fprintf(out, "  %-10s %s, then %s; the limit is %s with a slack of %s, and the peak was %s\n",
			m.name, m.format(early), m.format(late), m.format(limit), m.format(m.slack), m.format(slices.Max(m.samples)))
		if late > limit {
			err = errors.Join(err, fmt.Errorf("%s grew from %s to %s", m.name, m.format(early), m.format(late)))
		}
	}
	return err
}

// holdings counts the goroutines and file handles of the process, which must return to their first values after Close.
type holdings struct{ goroutines, handles int }

func held() holdings { return holdings{runtime.NumGoroutine(), handles()} }

// awaitReturn waits, since the ends of connections are noticed a moment after they are closed.
func (start holdings) awaitReturn(out io.Writer) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		now := held()
		summary := fmt.Sprintf("%d goroutines and %d handles, against %d and %d at the start",
			now.goroutines, now.handles, start.goroutines, start.handles)
		if now.goroutines <= start.goroutines && now.handles <= start.handles {
			fmt.Fprintln(out, "after Close:", summary)
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("after Close there are %s\n%s", summary, stacks())
		}
	}
}

func stacks() string {
	var b strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&b, 1) // a Builder never fails
	return b.String()
}
