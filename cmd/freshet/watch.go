package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/table"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// modeLifetime is how long a query's mode is trusted. Only a change of schema alters it, and asking takes a lock.
const modeLifetime = time.Second

func newWatchCommand() *cobra.Command {
	var (
		flags  queryFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "watch DB SQL",
		Short: "Follow a query while other programs change the database",
		Long: `Show a query's result, and keep it current until Ctrl-C. DB is opened read-only.

On a terminal, the table redraws in place: + marks a new row and ~ a changed one.
Elsewhere, each result is printed whole. If the query starts to fail, its error
is shown until it works again.

` + queryHelp,
		Example: `  freshet watch app.db "SELECT id, title FROM issue ORDER BY id DESC LIMIT 10"
  freshet watch app.db "SELECT * FROM issue WHERE author = :who" --param who=otter
  freshet watch --json app.db - < report.sql`,
		RunE: func(cmd *cobra.Command, args []string) error {
			q, err := flags.open(cmd, args[0], args[1])
			if err != nil {
				return err
			}
			defer q.db.Close()
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			sub, err := q.db.Subscribe(ctx, q.sql, q.args...)
			if err != nil {
				return q.advise(cmd, err)
			}
			defer sub.Close()
			q.warnOfLocks(cmd)

			if asJSON {
				return q.follow(ctx, sub, func(s queryState) error { return s.printJSON(out) })
			}
			if screen := terminal.Output(out); screen != nil {
				var view watchView
				return terminal.Animate(ctx, cmd.InOrStdin(), screen, view.draw, func(ctx context.Context) error {
					return q.follow(ctx, sub, view.show)
				})
			}
			return q.follow(ctx, sub, func(s queryState) error { return s.print(out) })
		},
	}
	flags.registerWithClock(cmd)
	flags.registerViewLimit(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one line of JSON for each result")
	return cmd
}

// warnOfLocks tells a person at a terminal that reading this file can make another program's write fail.
func (q openedQuery) warnOfLocks(cmd *cobra.Command) {
	var mode string
	if terminal.Output(cmd.ErrOrStderr()) != nil &&
		q.db.SQL().QueryRowContext(cmd.Context(), "PRAGMA journal_mode").Scan(&mode) == nil && mode != "wal" {
		cmd.PrintErrln(`note: the file is not in WAL mode, so each commit computes the query afresh, and a writer with no busy
      timeout can get "database is locked". Run PRAGMA journal_mode = WAL on it once.`)
	}
}

// queryState is a result, or the reason that there is none.
type queryState struct {
	result freshet.Result
	mode   freshet.Mode
	fault  *freshet.QueryError
}

// follow shows each state of the query until ctx ends.
func (q openedQuery) follow(ctx context.Context, sub *freshet.Subscription, show func(queryState) error) error {
	var (
		s         queryState
		explained time.Time
	)
	for result, err := range sub.Updates(ctx) {
		s.result, s.fault = result, nil
		if errors.As(err, &s.fault) {
			explained = time.Time{}
		} else if err != nil {
			return err
		} else if time.Since(explained) > modeLifetime {
			// If the query has just begun to fail, the next update says so.
			if plan, err := q.db.Explain(ctx, q.sql, q.args...); err == nil {
				s.mode, explained = plan.Mode, time.Now()
			}
		}
		if err := show(s); err != nil {
			return err
		}
	}
	return nil
}

func (s queryState) status() string {
	return fmt.Sprintf("%s · %s · version %d", table.Count(s.result.Len(), "row"), s.mode, s.result.Version())
}

func (s queryState) print(out io.Writer) error {
	if s.fault != nil {
		_, err := fmt.Fprintf(out, "error: %s\n\n", diagnose.Report(s.fault))
		return err
	}
	if err := table.Print(out, s.result); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "(%s)\n\n", s.status())
	return err
}

func (s queryState) printJSON(out io.Writer) error {
	type failure struct {
		Message string `json:"message"`
		Line    int    `json:"line,omitempty"`
		Column  int    `json:"column,omitempty"`
	}
	if f := s.fault; f != nil {
		return printJSON(out, map[string]failure{"error": {f.Message, f.Line, f.Column}})
	}
	return printJSON(out, struct {
		Version uint64         `json:"version"`
		Columns []string       `json:"columns"`
		Rows    freshet.Result `json:"rows"`
	}{s.result.Version(), s.result.Columns(), s.result})
}

// watchView is the screen of watch. One goroutine shows results on it while another draws it.
type watchView struct {
	mu     sync.Mutex
	latest *queryState
	table  table.Live
}

func (v *watchView) show(s queryState) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest = &s
	if s.fault == nil {
		v.table.Set(s.result)
	}
	return nil
}

func (v *watchView) draw(c terminal.Canvas) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.latest == nil:
		return nil
	case v.latest.fault != nil:
		var lines []string
		style := terminal.Failure
		for line := range strings.SplitSeq("error: "+diagnose.Report(v.latest.fault), "\n") {
			lines, style = append(lines, c.Line(style, line)), terminal.Plain
		}
		return withStatus(c, lines, "waiting for the query to work again")
	}
	return withStatus(c, v.table.Draw(c.WithHeight(c.Height-1), time.Now()), v.latest.status())
}

// withStatus returns a frame of lines, with a status on the canvas's last line.
func withStatus(c terminal.Canvas, lines []string, status string) []string {
	frame := make([]string, c.Height-1)
	copy(frame, lines)
	return append(frame, c.Line(terminal.Dim, status+" · Ctrl-C quits"))
}
