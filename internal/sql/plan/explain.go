package plan

import (
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/ivm/expr"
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
	// State is what it keeps in memory, if anything.
	State string `json:"state,omitempty"`
	// Indexes holds the CREATE INDEX statements that would make its fetches cheap.
	Indexes []string `json:"indexes,omitempty"`
	// Warnings, on the root, names each cost that follows the size of a table, and its remedy.
	Warnings []string    `json:"warnings,omitempty"`
	Inputs   []*Operator `json:"inputs,omitempty"`
}

// Worst returns the worst mode of o and all that feeds it.
func (o *Operator) Worst() Mode {
	worst := o.Mode
	for _, input := range o.Inputs {
		worst = max(worst, input.Worst())
	}
	return worst
}

// explain is the walk that describes a tree.
func explain(n node) *Operator {
	o := n.describe()
	for _, e := range n.exprs() {
		expr.Walk(e, func(e *expr.Expr) bool {
			if e.Op == expr.Hosted && !expr.Fixed(e) {
				o.rerun(fmt.Sprintf("SQLite evaluates %s for each changed row", functionName(e)))
			}
			return true
		})
	}
	for _, input := range n.common().inputs {
		o.Inputs = append(o.Inputs, explain(input))
	}
	return o
}

func functionName(call *expr.Expr) string {
	if strings.HasPrefix(call.Name, "-") { // the operators -> and ->>
		return call.Name
	}
	return call.Name + "()"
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
