package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/measure"
	"github.com/freshet/freshet/bench/internal/report"
	"github.com/freshet/freshet/bench/internal/workload"
)

// comparison holds the flags of compare.
type comparison struct {
	selection
	seed, scale                  int
	peers, peersFrom, out, chart string
	skipLarger                   bool
}

func compare(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var c comparison
	flags := c.flags("compare", stderr)
	flags.IntVar(&c.seed, "seed", 1, "seed of the generated data")
	flags.IntVar(&c.scale, "scale", 1, "size of the data, in units of 10,000 issues")
	flags.StringVar(&c.peers, "peers", filepath.Join("bench", "peers"), "`directory` of the peers' harness")
	flags.StringVar(&c.peersFrom, "peers-from", "", "reuse the peers' lines in this `file`, from a run with the same seed and scale")
	flags.StringVar(&c.out, "out", "", "keep the JSON lines in this `directory`")
	flags.StringVar(&c.chart, "chart", "", "write an SVG chart to `file`")
	flags.BoolVar(&c.skipLarger, "skip-10x", false, "do not also run Freshet at ten times the scale")
	if err := parse(flags, args); err != nil {
		return err
	}
	if c.scale < 1 {
		return errors.New("--scale takes a positive number")
	}
	if err := errors.Join(c.engines.check("engine", slices.Concat(engine.Names, report.Peers)), c.limits.check()); err != nil {
		return err
	}

	results, err := c.collect(ctx, stderr)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(stdout, results.Markdown()); err != nil {
		return err
	}
	if err := c.save(results); err != nil {
		return err
	}
	if results.Failed() {
		return errFailed
	}
	return nil
}

// collect installs what is missing and measures. The engines take turns on each view,
// so that the figures in a ratio are taken close together in time.
func (c comparison) collect(ctx context.Context, stderr io.Writer) (*report.Results, error) {
	start := time.Now()
	progress := func(scale int, view, who string) {
		fmt.Fprintf(stderr, "%4.0f s  scale %d  %s  %s\n", time.Since(start).Seconds(), scale, view, who)
	}
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	n, err := findNode(ctx, c.peers, cache, stderr)
	if err != nil {
		return nil, err
	}
	w, err := n.generate(ctx, cache, c.seed, c.scale)
	if err != nil {
		return nil, err
	}
	views, err := chosenViews(w, c.views)
	if err != nil {
		return nil, err
	}

	results := &report.Results{Views: w.Views, Scale: c.scale, Setup: c.describe()}
	peers := c.engines.among(report.Peers...)
	if c.peersFrom != "" {
		results.Lines, err = readPeers(c.peersFrom, peers, c.views)
		if err != nil {
			return nil, err
		}
		peers = nil
		results.Setup = append(results.Setup, "**The peers' figures are reused from an earlier run**, so the ratios are only a guide")
	} else if len(peers) > 0 {
		versions, err := n.installPeers(ctx)
		if err != nil {
			return nil, err
		}
		results.Setup = append(results.Setup, describePeers(n, versions))
	}

	r, err := newRunner(ctx, w, c.limits, stderr)
	if err != nil {
		return nil, err
	}
	defer r.close()
	for _, line := range results.Lines {
		if err := r.checkReused(ctx, line); err != nil {
			return nil, fmt.Errorf("%s: %w", c.peersFrom, err)
		}
	}
	for _, view := range views {
		if len(peers) > 0 {
			progress(c.scale, view.Name, "peers")
			lines, err := n.measurePeers(ctx, w.Dir, view.Name, peers, c.limits)
			if err != nil {
				return nil, err
			}
			results.Lines = append(results.Lines, lines...)
		}
		for _, name := range c.engines.among(engine.Names...) {
			progress(c.scale, view.Name, name)
			lines, err := r.measure(ctx, name, view, nil)
			if err != nil {
				return nil, err
			}
			results.Lines = append(results.Lines, lines...)
		}
	}

	if c.skipLarger || len(c.engines.among(engine.Fed, engine.File)) == 0 {
		return results, nil
	}
	w, err = n.generate(ctx, cache, c.seed, 10*c.scale)
	if err != nil {
		return nil, err
	}
	results.Larger, err = c.collectLarger(ctx, w, views, progress, stderr)
	return results, err
}

// collectLarger measures Freshet's writes on w, in its counterparts of views.
func (c comparison) collectLarger(
	ctx context.Context, w *workload.Workload, views []workload.View, progress func(int, string, string),
	stderr io.Writer,
) ([]measure.Line, error) {
	r, err := newRunner(ctx, w, c.limits, stderr)
	if err != nil {
		return nil, err
	}
	defer r.close()
	var all []measure.Line
	for _, view := range w.Views {
		if !slices.ContainsFunc(views, func(v workload.View) bool { return v.Name == view.Name }) {
			continue
		}
		for _, name := range c.engines.among(engine.Fed, engine.File) {
			progress(10*c.scale, view.Name, name)
			lines, err := r.measure(ctx, name, view, measure.Streams)
			if err != nil {
				return nil, err
			}
			all = append(all, lines...)
		}
	}
	return all, nil
}

// checkReused rejects a first result that was taken on other data.
func (r *runner) checkReused(ctx context.Context, line measure.Line) error {
	at := slices.IndexFunc(r.workload.Views, func(v workload.View) bool { return v.Name == line.View })
	if at < 0 || line.Measure != measure.FirstResult || line.Failed() {
		return nil
	}
	if err := r.check(ctx, r.workload.Views[at], &line); err != nil {
		return err
	}
	if line.Failed() {
		return errors.New("its lines come from another seed or scale")
	}
	return nil
}

func (c comparison) save(results *report.Results) error {
	if c.out != "" {
		for name, lines := range map[string][]measure.Line{"lines.jsonl": results.Lines, "lines-10x.jsonl": results.Larger} {
			var text bytes.Buffer
			if err := measure.WriteLines(&text, lines...); err != nil {
				return err
			}
			if err := writeFile(filepath.Join(c.out, name), text.Bytes()); err != nil {
				return err
			}
		}
	}
	if c.chart == "" {
		return nil
	}
	return writeFile(c.chart, []byte(results.Chart()))
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

func cacheDir() (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "freshet-bench")
	return dir, os.MkdirAll(dir, 0o755)
}
