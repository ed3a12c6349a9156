package verify

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Query is a SELECT, and how strictly its results are compared.
type Query struct {
	SQL  string
	Args sqlite.Args
	// Refresh, if positive, lets it read the clock, which must have been set by the checker's SetClock.
	Refresh time.Duration
	// Ordered compares rows by position, and not as multisets.
	Ordered bool
	// Tolerant lets REALs differ in their last digits, as sums do with the order of their terms.
	Tolerant bool

	exactText bool // even if Tolerant, and even in JSON
}

// Kind is a way to be wrong.
type Kind string

// The first three kinds are differences from the oracle, which is SQLite or Postgres. The others are wrong whatever that answers.
const (
	WrongRows    Kind = "wrong rows"
	WrongOrder   Kind = "wrong order"
	WrongError   Kind = "error on one side"
	WrongColumns Kind = "wrong columns"
	WrongPatch   Kind = "wrong patch"
	WrongHistory Kind = "cold differs from warm"
	Rebuilt      Kind = "rebuilt"
	Rehydrated   Kind = "hydrated again"
)

// Mismatch is one fault of a live query.
type Mismatch struct {
	Kind   Kind
	Detail string
	// Missing and Extra are the rows that the live result lacks, and those that it should not have.
	Missing, Extra []value.Row
}

// DependsOnSQLite reports whether another answer from SQLite could clear m.
func (m *Mismatch) DependsOnSQLite() bool {
	return m.Kind == WrongRows || m.Kind == WrongOrder || m.Kind == WrongError
}

func (m *Mismatch) Error() string {
	const shown = 10
	text := string(m.Kind) + ": " + m.Detail
	list := func(label string, rows []value.Row) {
		for _, row := range rows[:min(shown, len(rows))] {
			text += fmt.Sprintf("\n  %-8s %s", label, formatRow(row))
		}
		if len(rows) > shown {
			text += fmt.Sprintf("\n  %-8s %d more", label, len(rows)-shown)
		}
	}
	list("missing:", m.Missing)
	list("extra:", m.Extra)
	return text
}

func formatRow(row value.Row) string {
	texts := make([]string, len(row))
	for i, v := range row {
		texts[i] = v.String()
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// Compare returns how got differs from want, or nil.
func (q Query) Compare(got, want Answer) *Mismatch {
	switch {
	case got.Err != nil && want.Err != nil:
		return nil
	case got.Err != nil:
		return &Mismatch{Kind: WrongError, Detail: fmt.Sprintf("expected %d rows, got the error: %v", len(want.Rows), got.Err)}
	case want.Err != nil:
		return &Mismatch{Kind: WrongError, Detail: fmt.Sprintf("got %d rows, expected the error: %v", len(got.Rows), want.Err)}
	}
	at := 0
	for at < len(got.Rows) && at < len(want.Rows) && q.sameRow(got.Rows[at], want.Rows[at]) {
		at++
	}
	missing, extra := q.unmatched(want.Rows[at:], got.Rows[at:])
	switch {
	case len(missing)+len(extra) > 0:
		detail := fmt.Sprintf("got %d, expected %d", len(got.Rows), len(want.Rows))
		return &Mismatch{Kind: WrongRows, Detail: detail, Missing: missing, Extra: extra}
	case q.Ordered && at < len(want.Rows):
		detail := fmt.Sprintf("row %d is %s, expected %s", at+1, formatRow(got.Rows[at]), formatRow(want.Rows[at]))
		return &Mismatch{Kind: WrongOrder, Detail: detail}
	}
	return nil
}

// unmatched pairs off equal rows, and returns what is left of each side.
func (q Query) unmatched(a, b []value.Row) (onlyA, onlyB []value.Row) {
	surplus := make(map[string]int, len(a))
	for _, row := range a {
		surplus[rowKey(row)]++
	}
	for _, row := range b {
		if key := rowKey(row); surplus[key] > 0 {
			surplus[key]--
		} else {
			onlyB = append(onlyB, row)
		}
	}
	if len(b)-len(onlyB) == len(a) {
		return nil, onlyB
	}
	for _, row := range a {
		key := rowKey(row)
		if surplus[key] == 0 {
			continue
		}
		surplus[key]--
		near := -1
		if q.Tolerant {
			near = slices.IndexFunc(onlyB, func(other value.Row) bool { return q.sameRow(row, other) })
		}
		if near >= 0 {
			onlyB = slices.Delete(onlyB, near, near+1)
		} else {
			onlyA = append(onlyA, row)
		}
	}
	return onlyA, onlyB
}

func rowKey(row value.Row) string {
	key := make([]byte, 0, 128)
	for _, v := range row {
		key = append(key, byte(v.Kind()))
		switch v.Kind() {
		case value.Integer:
			key = strconv.AppendInt(key, v.Int(), 16)
		case value.Real:
			key = strconv.AppendUint(key, math.Float64bits(v.Real()), 16)
		case value.Text, value.Blob:
			content := v.Bytes()
			key = append(append(strconv.AppendInt(key, int64(len(content)), 16), ':'), content...)
		}
	}
	return string(key)
}

func (q Query) sameRow(a, b value.Row) bool { return slices.EqualFunc(a, b, q.sameValue) }

func (q Query) sameValue(a, b value.Value) bool {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return false
	case kind == value.Null:
		return true
	case kind == value.Integer:
		return a.Int() == b.Int()
	case kind == value.Real:
		return q.sameReal(a.Real(), b.Real())
	case a.Bytes() == b.Bytes():
		return true
	case kind == value.Blob || !q.Tolerant || q.exactText:
		return false
	}
	// A sum may stand inside JSON.
	x, isX := parseJSON(a.Bytes())
	y, isY := parseJSON(b.Bytes())
	return isX && isY && q.sameJSON(x, y)
}

func (q Query) sameReal(a, b float64) bool {
	if math.Float64bits(a) == math.Float64bits(b) {
		return true
	}
	return q.Tolerant && !math.IsInf(a-b, 0) && math.Abs(a-b) <= 1e-9*max(1, math.Abs(a), math.Abs(b))
}
