package freshet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/plan"
)

// Mode says how a query, or one operator of it, is kept current.
type Mode string

// The modes, from cheapest to dearest.
const (
	// Incremental works from the changed rows alone.
	Incremental Mode = "incremental"
	// Partial has SQLite recompute only the touched expression, group or partition.
	Partial Mode = "partial"
	// Recompute has SQLite rerun the query when something that it reads changes.
	Recompute Mode = "recompute"
)

// Plan describes how a query is kept current. It is meant for people: the
// operators and their wording may improve from one release to the next.
type Plan struct {
	// Mode is the dearest of the operators' modes.
	Mode Mode `json:"mode"`
	// Indexes holds the CREATE INDEX statements that would make slow fetches cheap. The query is exact without them.
	Indexes []string `json:"indexes,omitempty"`
	// Warnings names each cost that follows the size of a table, for a write or for a set of arguments, with its remedy.
	Warnings []string `json:"warnings,omitempty"`
	Root     Operator `json:"root"`
}

// Operator is one node of a Plan.
type Operator struct {
	// Name and Detail say what it does, and to what. Reason says why it has its Mode.
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
	Mode   Mode   `json:"mode"`
	Reason string `json:"reason"`
	// State is what it keeps in memory, if anything.
	State  string     `json:"state,omitempty"`
	Inputs []Operator `json:"inputs,omitempty"`
}

// Explain returns the plan that Subscribe would use, without running the query.
// The arguments may be left out, except for a [Refresh]. Conditions that read only those are then planned as for NULLs.
func (db *DB) Explain(ctx context.Context, sql string, args ...any) (Plan, error) {
	q := engine.Query{SQL: sql}
	bound, err := bind(&q, args, db.engine.Times())
	if err != nil {
		return Plan{}, err
	}
	root, err := db.engine.Explain(ctx, q, bound)
	if err != nil {
		return Plan{}, exported(err)
	}
	p := Plan{Mode: Mode(root.Worst().String()), Warnings: root.Warnings}
	p.Root = p.describe(root)
	return p, nil
}

func (p *Plan) describe(o *plan.Operator) Operator {
	for _, index := range o.Indexes {
		if !slices.Contains(p.Indexes, index) {
			p.Indexes = append(p.Indexes, index)
		}
	}
	described := Operator{Name: o.Name, Detail: o.Detail, Mode: Mode(o.Mode.String()), Reason: o.Reason, State: o.State}
	for _, input := range o.Inputs {
		described.Inputs = append(described.Inputs, p.describe(input))
	}
	return described
}

// String draws the plan as a tree.
func (p Plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "mode: %s\n\n", p.Mode)
	p.Root.draw(&b, "", "")
	for _, warning := range p.Warnings {
		fmt.Fprintf(&b, "\nwarning: %s\n", warning)
	}
	if len(p.Indexes) > 0 {
		fmt.Fprintf(&b, "\nTo make its fetches cheap:\n  %s;\n", strings.Join(p.Indexes, ";\n  "))
	}
	return b.String()
}

func (o Operator) draw(b *strings.Builder, first, rest string) {
	fmt.Fprintf(b, "%s%s\n", first, strings.TrimSpace(o.Name+" "+o.Detail))
	notes := rest + "   "
	if len(o.Inputs) > 0 {
		notes = rest + "│  "
	}
	fmt.Fprintf(b, "%s%s: %s\n", notes, o.Mode, o.Reason)
	if o.State != "" {
		fmt.Fprintf(b, "%skeeps: %s\n", notes, o.State)
	}
	for i, input := range o.Inputs {
		if i == len(o.Inputs)-1 {
			input.draw(b, rest+"└─ ", rest+"   ")
		} else {
			input.draw(b, rest+"├─ ", rest+"│  ")
		}
	}
}
