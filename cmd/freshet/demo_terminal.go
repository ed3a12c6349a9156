package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/demo/compact"
	"github.com/freshet/freshet/cmd/freshet/internal/table"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// unattendedWrites ends a demo that has no terminal and no limit, since there may be nobody to stop it.
const unattendedWrites = 5

var demoTitle = fmt.Sprintf("Freshet demo: the newest open issues out of %d, live as a team works", compact.Issues)

// runInTerminal animates the demo on a terminal, and prints its steps elsewhere.
func (f demoFlags) runInTerminal(cmd *cobra.Command) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	if screen := terminal.Output(out); screen != nil {
		var view demoView
		return terminal.Animate(ctx, cmd.InOrStdin(), screen, view.draw, func(ctx context.Context) error {
			return f.play(ctx, view.show)
		})
	}
	if !cmd.Flags().Changed("writes") && !cmd.Flags().Changed("duration") {
		f.writes = unattendedWrites
	}
	return f.play(ctx, func(s demoStep) error { return s.print(out) })
}

// demoStep is the result after a write. The first step has no write.
type demoStep struct {
	queryState
	write string
	patch freshet.Patch
}

func (f demoFlags) play(ctx context.Context, show func(demoStep) error) error {
	db, discard, err := openScratch(ctx)
	if err != nil {
		return err
	}
	defer discard()
	team, err := compact.Create(ctx, db.SQL())
	if err != nil {
		return err
	}
	plan, err := db.Explain(ctx, compact.Query)
	if err != nil {
		return err
	}
	sub, err := db.Subscribe(ctx, compact.Query)
	if err != nil {
		return err
	}
	defer sub.Close()

	var timeUp <-chan time.Time
	if f.duration > 0 {
		timeUp = time.After(f.duration)
	}
	step := demoStep{queryState: queryState{mode: plan.Mode}}
	for writes := 0; ; writes++ {
		result, err := sub.Latest(ctx)
		if err != nil {
			return err
		}
		step.result, step.patch = result, result.Patch(step.result)
		if err := show(step); err != nil || writes == f.writes && writes > 0 {
			return err
		}
		select {
		case <-time.After(f.interval):
		case <-timeUp:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
		step.write, err = team.Write(ctx)
		if err != nil {
			return err
		}
	}
}

// cause returns the write, and then a line for each operation of its patch.
func (s demoStep) cause() []string {
	if s.write == "" {
		return nil
	}
	lines := []string{"write  " + s.write}
	if len(s.patch) == 0 {
		return append(lines, "patch  none: the write does not change this result")
	}
	label := "patch"
	for _, op := range s.patch {
		operand := string(op.Value)
		if op.From != "" {
			operand = "from " + op.From
		}
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%-5s  %s %s %s", label, op.Op, op.Path, operand), " "))
		label = ""
	}
	return lines
}

func (s demoStep) print(out io.Writer) error {
	heading := strings.Join(s.cause(), "\n")
	if heading == "" {
		heading = demoTitle + "\n\n" + compact.Query
	}
	if _, err := fmt.Fprintf(out, "%s\n\n", heading); err != nil {
		return err
	}
	return s.queryState.print(out)
}

// demoView is the screen of demo. One goroutine shows steps on it while another draws it.
type demoView struct {
	mu     sync.Mutex
	latest *demoStep
	table  table.Live
}

func (v *demoView) show(s demoStep) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest = &s
	v.table.Set(s.result)
	return nil
}

func (v *demoView) draw(c terminal.Canvas) []string {
	// Each part keeps its place, whatever the others hold. On a short screen the SQL gives way first.
	const tableLines, causeLines, otherLines = 10, 4, 4
	v.mu.Lock()
	defer v.mu.Unlock()
	lines := []string{c.Line(terminal.Bold, demoTitle)}
	if v.latest == nil {
		return lines
	}
	if sql := strings.Split(compact.Query, "\n"); c.Height >= len(sql)+tableLines+causeLines+otherLines {
		for _, line := range sql {
			lines = append(lines, c.Line(terminal.Code, line))
		}
	}
	area := c.WithHeight(min(tableLines, c.Height-causeLines-otherLines))
	rows := make([]string, 1+area.Height+1)
	copy(rows[1:], v.table.Draw(area, time.Now()))
	lines = append(lines, rows...)

	cause := v.latest.cause()
	if room := c.Height - 1 - len(lines); len(cause) > room && room > 1 {
		cause = append(cause[:room-1], fmt.Sprintf("       … %d more", len(cause)-room+1))
	}
	style := terminal.Code
	for _, line := range cause {
		lines, style = append(lines, c.Line(style, line)), terminal.Changed
	}
	return withStatus(c, lines, v.latest.status())
}
