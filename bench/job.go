package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/measure"
	"github.com/freshet/freshet/bench/internal/workload"
)

// jobCommand is the subcommand through which the runner starts a fresh process.
const jobCommand = "job"

// job is the work of one process: either first_result and heap, or measures that play a stream.
type job struct {
	Data, Path string
	Engine     string
	View       workload.View
	Measures   []string
	Budget     time.Duration
	Profiles   profiles
}

func (j job) hydrates() bool {
	return j.Measures[0] == measure.FirstResult || j.Measures[0] == measure.Heap
}

// streamPath returns the stream that a measure plays, or "" if the view has none for it.
func streamPath(view workload.View, name string) string {
	if name == measure.PatchBytes {
		name = measure.Hit
	}
	return view.Streams[name]
}

func runJob(ctx context.Context, encoded string, stdout io.Writer) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	w, err := workload.Open(j.Data)
	if err != nil {
		return err
	}
	config := engine.Config{Workload: w, View: j.View, Path: j.Path}
	if j.hydrates() {
		config.Options.IdleTime = -1 // A view kept warm would make each sample a cache hit.
	}
	runtime.MemProfileRate = 0 // Loading stays out of the profile.
	e, err := engine.Open(ctx, j.Engine, config)
	if err != nil {
		return err
	}
	defer e.Close()
	bench := measure.Bench{Engine: e, View: j.View, Budget: j.Budget}

	if path := j.Profiles.Memory; path != "" && j.Measures[0] == measure.Heap {
		runtime.MemProfileRate, j.Profiles.Memory = 1, ""
		bench.Held = func() error { return writeProfile("heap", path) }
	}
	if j.hydrates() {
		return j.Profiles.record(func() error {
			first, heap, err := bench.FirstResult(ctx)
			if err != nil {
				return err
			}
			return measure.WriteLines(stdout, first, heap)
		})
	}
	for _, name := range j.Measures {
		stream, err := w.Stream(streamPath(j.View, name))
		if err != nil {
			return err
		}
		var line measure.Line
		err = j.Profiles.record(func() (err error) {
			if name == measure.PatchBytes {
				line, err = bench.PatchBytes(ctx, stream)
			} else {
				line, err = bench.Stream(ctx, name, stream)
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := measure.WriteLines(stdout, line); err != nil {
			return err
		}
	}
	return nil
}

// profiles names the files to write, if any.
type profiles struct{ CPU, Memory string }

func (p profiles) record(work func() error) error {
	if p.CPU != "" {
		f, err := os.Create(p.CPU)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if p.Memory == "" {
		return work()
	}
	runtime.MemProfileRate = 16 << 10
	if err := work(); err != nil {
		return err
	}
	return writeProfile("allocs", p.Memory)
}

func writeProfile(name, path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	runtime.GC() // The profile is as of the last collection.
	return errors.Join(pprof.Lookup(name).WriteTo(f, 0), f.Close())
}
