package fuzz

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/verify"
)

// coldEvery is how many steps apart every view is compared with a new one, which costs a plan and a hydration.
const coldEvery = 10

// checkCold compares views that were just read with new ones: all of them, or those whose rows SQLite cannot confirm.
func (r *run) checkCold(ctx context.Context, all bool) error {
	r.coldRounds++
	if all {
		r.coldAt = r.steps
	}
	// The order is not that in which they subscribed, in case a statement's first arguments affect its plans.
	for _, s := range slices.Backward(r.seats) {
		if s.away || s.excused || !all && !s.spec.Tied {
			continue
		}
		// The views of earlier rounds are idle, and one with the same text would catch up instead of being built.
		renamed := *s.Watch
		renamed.SQL += fmt.Sprint("\n-- round ", r.coldRounds)
		if m, err := renamed.CheckCold(ctx); err != nil {
			return err
		} else if m != nil {
			return r.blame(s.Watch, m)
		}
		r.tally.colds++
	}
	return nil
}

// compareTied compares the first column of a tied watch with SQLite's, since its other columns may rightly differ.
func compareTied(conn *sqlite.Conn, w *verify.Watch) *verify.Mismatch {
	want := firstColumn(verify.Ask(conn, w.SQL, w.Args))
	m := w.Compare(firstColumn(w.Live), want)
	if m != nil && w.Compare(firstColumn(unoptimized(conn, w.Query)), want) != nil {
		m.Kind = disputed
	}
	return m
}

func firstColumn(a verify.Answer) verify.Answer {
	rows := make([]value.Row, len(a.Rows))
	for i, row := range a.Rows {
		rows[i] = row[:1]
	}
	return verify.Answer{Rows: rows, Err: a.Err}
}
