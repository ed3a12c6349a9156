package main

import (
	"io"
	"log/slog"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/postgres"
)

// newProgress returns what shows a copy: as a bar on a terminal, and otherwise as a line of the log now and then.
func newProgress(out io.Writer, log *slog.Logger) func(postgres.Progress) {
	if terminal.Output(out) != nil {
		return progressBar(out)
	}
	const interval = 2 * time.Second
	var next time.Time
	return func(p postgres.Progress) {
		if p.Table == "" {
			next = time.Time{}
		} else if now := time.Now(); now.After(next) {
			log.Info("copying", "table", p.Table, "rows", p.Rows, "of_about", p.Total)
			next = now.Add(interval)
		}
	}
}

func progressBar(out io.Writer) func(postgres.Progress) {
	const nameWidth, barWidth = 16, 20
	var bar *progressbar.ProgressBar
	var table string
	// A bar that is full draws no more, and the total is only an estimate. Nor is a failure to draw any reason to stop.
	return func(p postgres.Progress) {
		if p.Table == "" && bar != nil {
			_, bar = bar.Finish(), nil
		}
		if p.Table == "" {
			return
		} else if bar == nil {
			bar, table = progressbar.NewOptions64(p.Total+1, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(barWidth),
				progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish()), ""
		}
		if bar.GetMax64() <= p.Total {
			bar.ChangeMax64(p.Total + 1)
		}
		if table != p.Table {
			table = p.Table
			bar.Describe(terminal.Clip(terminal.Escape(table), nameWidth))
		}
		_ = bar.Set64(p.Rows)
	}
}
