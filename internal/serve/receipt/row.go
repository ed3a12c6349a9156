package receipt

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// MaxBytes bounds the outcomes in a row.
const MaxBytes = 256 << 10

// Outcome is a JSON object on one line, with the members of the protocol's answer: "error", or else "changes" and perhaps
// "columns", "json" and, last, "rows" or "rowsDropped".
type Outcome string

// Failure returns the JSON of its error, or "" for a success.
func (o Outcome) Failure() string { return gjson.Get(string(o), "error").Raw }

// withoutRows returns the outcome with "rowsDropped" in place of any rows, unless that is no shorter.
func (o Outcome) withoutRows() Outcome {
	const name, dropped = `"rows":`, `"rowsDropped":true}`
	rows := gjson.Get(string(o), "rows")
	if len(name)+len(rows.Raw) < len(dropped) {
		return o
	}
	return o[:rows.Index-len(name)] + dropped
}

// Row is what is stored for a client.
type Row struct {
	// Last is the highest number that has run. From Oldest up to that, a number with no outcome was skipped.
	Oldest, Last int64
	// Time is that of the last write, or up to timeStep earlier.
	Time time.Time
	// Outcomes has a line for each, in order: its number, a space and the Outcome.
	Outcomes string
}

type entry struct {
	number  int64
	outcome Outcome
}

// entryOverhead is the most that a line has besides its outcome.
const entryOverhead = len("9223372036854775807 \n")

// entries returns the outcomes from a number on.
func (r *Row) entries(from int64) (entries []entry) {
	for line := range strings.Lines(r.Outcomes) {
		digits, outcome, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if number, err := strconv.ParseInt(digits, 10, 64); err == nil && number >= from {
			entries = append(entries, entry{number, Outcome(outcome)})
		}
	}
	return entries
}

// outcome returns "" for a number that has none.
func (r *Row) outcome(number int64) Outcome {
	if number > r.Last {
		return ""
	}
	if later := r.entries(number); len(later) > 0 && later[0].number == number {
		return later[0].outcome
	}
	return ""
}

// add appends an outcome, and drops those before oldest. To make room it drops rows, newest first, and then whole outcomes, oldest first.
func (r *Row) add(number, oldest int64, outcome Outcome) {
	r.Last, r.Oldest = number, max(r.Oldest, oldest)
	entries, size := append(r.entries(r.Oldest), entry{number, outcome}), 0
	for _, e := range entries {
		size += len(e.outcome) + entryOverhead
	}
	for i, e := range slices.Backward(entries) {
		if size > MaxBytes {
			entries[i].outcome = e.outcome.withoutRows()
			size -= len(e.outcome) - len(entries[i].outcome)
		}
	}
	for ; size > MaxBytes; entries = entries[1:] {
		size -= len(entries[0].outcome) + entryOverhead
		r.Oldest = entries[0].number + 1
	}
	text := make([]byte, 0, size)
	for _, e := range entries {
		text = append(strconv.AppendInt(text, e.number, 10), ' ')
		text = append(append(text, e.outcome...), '\n')
	}
	r.Outcomes = string(text)
}
