package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"slices"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/measure"
	"github.com/freshet/freshet/bench/internal/workload"
)

// selection holds the flags that say what to measure, and for how long.
type selection struct {
	engines, views choice
	limits         limits
}

func (s *selection) flags(command string, stderr io.Writer) *flag.FlagSet {
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Var(&s.engines, "engine", "measure only the engines with these `names`")
	flags.Var(&s.views, "view", "measure only the views with these `names`")
	flags.IntVar(&s.limits.budgetMillis, "budget", 300, "time box for each measure, in `milliseconds`")
	flags.IntVar(&s.limits.timeoutSeconds, "timeout", 90, "limit for each process, in `seconds`")
	return flags
}

// run is the counterpart of peers/run.mjs.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var (
		s        selection
		measures choice
		p        profiles
	)
	flags := s.flags("run", stderr)
	data := flags.String("data", "", "`directory` written by peers/generate.mjs (required)")
	flags.Var(&measures, "measure", "take only the measures with these `names`")
	flags.StringVar(&p.CPU, "cpuprofile", "", "write a CPU profile to `file`")
	flags.StringVar(&p.Memory, "memprofile", "",
		"write a profile of allocations, or for the heap measure of what the subscribers hold, to `file`")
	if err := parse(flags, args); err != nil {
		return err
	}
	if *data == "" {
		return errors.New("--data is required")
	}
	if p != (profiles{}) && (len(s.engines) != 1 || len(s.views) != 1 || len(measures) != 1) {
		return errors.New("a profile needs one --engine, one --view and one --measure")
	}
	w, err := workload.Open(*data)
	if err != nil {
		return err
	}
	views, err := chosenViews(w, s.views)
	err = errors.Join(err, s.engines.check("engine", engine.Names), measures.check("measure", measure.Names), s.limits.check())
	if err != nil {
		return err
	}

	r, err := newRunner(ctx, w, s.limits, stderr)
	if err != nil {
		return err
	}
	defer r.close()
	r.profiles = p
	var outcome error
	for _, view := range views {
		for _, name := range s.engines.among(engine.Names...) {
			lines, err := r.measure(ctx, name, view, measures)
			if err != nil {
				return err
			}
			if err := measure.WriteLines(stdout, lines...); err != nil {
				return err
			}
			if slices.ContainsFunc(lines, measure.Line.Failed) {
				outcome = errFailed
			}
		}
	}
	return outcome
}
