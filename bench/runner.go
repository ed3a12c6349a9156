package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/measure"
	"github.com/freshet/freshet/bench/internal/workload"
)

// limits are the flags that both subcommands share with peers/run.mjs.
type limits struct{ budgetMillis, timeoutSeconds int }

func (l limits) check() error {
	if l.budgetMillis <= 0 || l.timeoutSeconds <= 0 {
		return errors.New("--budget and --timeout take positive numbers")
	}
	return nil
}

// runner measures the Go engines, each in fresh processes, and checks their results against SQLite.
type runner struct {
	workload *workload.Workload
	limits   limits
	profiles profiles
	stderr   io.Writer
	scratch  string
	streams  map[string][]workload.Transaction
	expected map[state]string
}

// state identifies the expected result of a view after the first transactions of a stream have been applied.
type state struct {
	view, stream string
	applied      int
}

func newRunner(ctx context.Context, w *workload.Workload, l limits, stderr io.Writer) (*runner, error) {
	scratch, err := os.MkdirTemp("", "freshet-bench-")
	if err != nil {
		return nil, err
	}
	r := &runner{
		workload: w, limits: l, stderr: stderr, scratch: scratch,
		streams: map[string][]workload.Transaction{}, expected: map[state]string{},
	}
	if err := engine.CreateFile(ctx, r.base(), w); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *runner) close() { _ = os.RemoveAll(r.scratch) }

// base is the SQLite file that holds the generated tables. Engines get a copy.
func (r *runner) base() string { return filepath.Join(r.scratch, "base.db") }

// measure returns the lines of those chosen measures that apply to the engine and the view.
func (r *runner) measure(ctx context.Context, name string, view workload.View, chosen choice) ([]measure.Line, error) {
	var hydrating, playing []string
	if name != engine.Bare {
		hydrating = chosen.among(measure.FirstResult, measure.Heap)
	}
	for _, m := range chosen.among(measure.Names...) {
		if streamPath(view, m) != "" && (m != measure.PatchBytes || name == engine.Fed) {
			playing = append(playing, m)
		}
	}
	var lines []measure.Line
	for _, measures := range [][]string{hydrating, playing} {
		if len(measures) == 0 {
			continue
		}
		more, err := r.spawn(ctx, job{
			Data: r.workload.Dir, Engine: name, View: view, Measures: measures,
			Budget: time.Duration(r.limits.budgetMillis) * time.Millisecond, Profiles: r.profiles,
		})
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	for i := range lines {
		lines[i].Engine = name
		lines[i].View = view.Name
		lines[i].Plan = "plain"
		if err := r.check(ctx, view, &lines[i]); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func (r *runner) spawn(ctx context.Context, j job) ([]measure.Line, error) {
	if j.Engine != engine.Fed {
		dir := filepath.Join(r.scratch, "job")
		defer os.RemoveAll(dir)
		j.Path = filepath.Join(dir, "bench.db")
		if err := copyFile(j.Path, r.base()); err != nil {
			return nil, err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(r.limits.timeoutSeconds)*time.Second)
	defer cancel()
	cmd := exec.CommandContext(limited, self, jobCommand, string(encoded))
	cmd.Stderr = r.stderr
	output, failure := cmd.Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	lines, err := measure.ReadLines(bytes.NewReader(output))
	switch {
	case failure == nil:
		return lines, err
	case limited.Err() != nil:
		return append(lines, measure.Line{Status: measure.Timeout}), nil
	}
	return append(lines, measure.Line{Status: measure.Crashed}), nil
}

// copyFile syncs the copy, so that writing it back does not fall to the engine's first checkpoint.
func copyFile(to, from string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Sync(), dst.Close())
}

// check sets Matches on a line that has a digest, by replaying the same transactions on SQLite.
func (r *runner) check(ctx context.Context, view workload.View, line *measure.Line) (err error) {
	if line.Digest == "" {
		return nil
	}
	s := state{view.Name, streamPath(view, line.Measure), line.Applied}
	if s.stream != "" && r.streams[s.stream] == nil {
		r.streams[s.stream], err = r.workload.Stream(s.stream)
		if err != nil {
			return err
		}
	}
	if r.expected[s] == "" {
		r.expected[s], err = engine.Expected(ctx, r.base(), view, r.streams[s.stream][:s.applied])
		if err != nil {
			return err
		}
	}
	line.Matches = new(line.Digest == r.expected[s])
	return nil
}

// chosenViews returns the workload's views that c names.
func chosenViews(w *workload.Workload, c choice) ([]workload.View, error) {
	var names []string
	for _, view := range w.Views {
		names = append(names, view.Name)
	}
	views := slices.DeleteFunc(slices.Clone(w.Views), func(v workload.View) bool { return !c.has(v.Name) })
	return views, c.check("view", names)
}
