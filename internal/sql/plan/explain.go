package plan

import (
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// Mode says how much SQLite has to rerun to keep something current.
type Mode uint8

// The modes, from best to worst.
const (
	Incremental Mode = iota
	Partial
	Recompute
)

func (m Mode) String() string { return [...]string{"incremental", "partial", "recompute"}[m] }

// MarshalText implements encoding.TextMarshaler.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// Operator describes one operator for people.
type Operator struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
	Mode   Mode   `json:"mode"`
	Reason string `json:"reason"`
	// State is what it holds in memory, if anything.
	State string `json:"state,omitempty"`
	// Indexes holds the CREATE INDEX statements that would make its fetches cheap.
	Indexes []string    `json:"indexes,omitempty"`
	Inputs  []*Operator `json:"inputs,omitempty"`

	readsParams, readsOuter bool
}

// Worst returns the worst mode of o and all that feeds it.
func (o *Operator) Worst() Mode {
	worst := o.Mode
	for _, input := range o.Inputs {
		worst = max(worst, input.Worst())
	}
	return worst
}

func (o *Operator) addDetail(detail string) {
	const longest, more = 4096, "; …"
	switch {
	case o.Detail == "":
		o.Detail = detail
	case strings.HasSuffix(o.Detail, more) || strings.Contains(o.Detail, detail):
	case len(o.Detail) > longest:
		o.Detail += more
	default:
		o.Detail += "; " + detail
	}
}

// rerun records one reason why SQLite takes part.
func (o *Operator) rerun(reason string) {
	if o.Mode == Incremental {
		o.Mode, o.Reason = Partial, reason
	} else if !strings.Contains(o.Reason, reason) {
		o.Reason += "; " + reason
	}
}

// note records what an expression over rows of a layout needs besides them.
func (o *Operator) note(e *expr.Expr, l layout) {
	expr.Walk(e, func(e *expr.Expr) bool {
		o.readsParams = o.readsParams || e.Op == expr.Param
		o.readsOuter = o.readsOuter || e.Op == expr.Column && !l.has(e.Column)
		if name := e.Name + "()"; e.Op == expr.Hosted && !expr.Fixed(e) {
			if strings.HasPrefix(name, "-") {
				name = e.Name
			}
			o.rerun(fmt.Sprintf("SQLite evaluates %s for each changed row", name))
		}
		return true
	})
}

func (p *shared) formatAll(exprs []*expr.Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.Format(e)
	}
	return strings.Join(texts, ", ")
}

func (p *shared) formatKeys(keys []logical.Key) string {
	texts := make([]string, len(keys))
	for i, k := range keys {
		if texts[i] = p.Get(k.Column).Name; k.Collation != value.Binary {
			texts[i] += " COLLATE " + k.Collation.String()
		}
		texts[i] += value.Term{Desc: k.Desc, NullsHigh: k.NullsHigh}.Direction()
	}
	return strings.Join(texts, ", ")
}

func (p *shared) formatAccess(a access) string {
	var parts []string
	if len(a.match) > 0 {
		parts = append(parts, "by "+p.formatKeys(a.match))
	}
	if len(a.order) > 0 {
		parts = append(parts, "in the order "+p.formatKeys(a.order))
	}
	return strings.Join(parts, " ")
}
