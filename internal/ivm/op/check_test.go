package op

import (
	"errors"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// puppet is an operator that has whatever rows a test gives it.
type puppet struct {
	rows []value.Row
	out  Edge
	// stubborn makes it ignore what yield returns.
	stubborn bool
}

func (p *puppet) Open(_ *Scope, out Edge) Operator {
	p.out = out
	return p
}

func (p *puppet) Fetch(_ Request, yield func(value.Row) bool) {
	for _, row := range p.rows {
		if !yield(row) && !p.stubborn {
			return
		}
	}
}

func (p *puppet) Close()                   {}
func (p *puppet) measure(*footprint.Meter) {}

func (p *puppet) push(changes ...change.Change) { p.out.To.Push(p.out.Port, changes) }

func TestCheckFindsEachBreach(t *testing.T) {
	row := func(id, n int64) value.Row { return value.Row{value.NewInt(id), value.NewInt(n)} }
	byID, byN := value.Order{{Column: 0}}, value.Order{{Column: 1}}
	keyed, ordered := new(Path), new(Path)
	fetch := func(req Request, wanted int) func(*puppet, Operator) {
		return func(_ *puppet, o Operator) {
			o.Fetch(req, func(value.Row) bool {
				wanted--
				return wanted > 0
			})
		}
	}
	then := func(change func(*puppet), next func(*puppet, Operator)) func(*puppet, Operator) {
		return func(p *puppet, o Operator) {
			change(p)
			next(p, o)
		}
	}
	pushing := func(changes ...change.Change) func(*puppet, Operator) {
		return func(p *puppet, _ Operator) { p.push(changes...) }
	}
	all := fetch(Request{}, 9)

	for _, c := range []struct {
		fault string
		act   func(*puppet, Operator)
	}{
		{"", all},
		{"", then(func(p *puppet) {
			p.rows[0] = row(1, 0)
			p.push(change.Change{Old: row(1, 6), New: row(1, 0)})
		}, fetch(Request{Path: ordered}, 9))},
		{"had not pushed", then(func(p *puppet) { p.rows = append(p.rows, row(3, 0)) }, all)},
		{"had not pushed", then(func(p *puppet) { p.rows[0][1] = value.NewInt(0) }, all)},
		{"did not yield", then(func(p *puppet) { p.rows = p.rows[1:] }, all)},
		{"did not yield", then(func(p *puppet) { p.rows = p.rows[:1] }, fetch(Request{Path: ordered}, 1))},
		{"twice", then(func(p *puppet) { p.rows = append(p.rows, p.rows[0]) }, all)},
		{"told to stop", then(func(p *puppet) { p.stubborn = true }, fetch(Request{}, 1))},
		{"[2 5] after [1 6]", fetch(Request{Path: ordered}, 9)},
		{"not asked for", fetch(Request{Path: keyed, Key: value.Row{value.NewInt(6)}}, 9)},
		{"not asked for", fetch(Request{Path: ordered, Start: source.Start{Values: value.Row{value.NewInt(7)}}}, 9)},
		{"not planned", fetch(Request{Path: new(Path)}, 9)},
		{"did not have", pushing(change.Change{Old: row(1, 0)})},
		{"have one identity", pushing(change.Change{New: row(1, 0)})},
		{"twice in one batch", pushing(change.Change{New: row(3, 0)}, change.Change{New: row(3, 1)})},
		{"no row", pushing(change.Change{})},
		{"after it was closed", func(p *puppet, o Operator) {
			o.Close()
			p.push(change.Change{New: row(3, 0)})
		}},
	} {
		input := &puppet{rows: []value.Row{row(1, 6), row(2, 5)}}
		asked := map[*Path]Access{keyed: {Match: byN}, ordered: {Order: byN}}
		root := &Emit{Input: &Check{Input: input, Name: "puppet", Identity: byID, Columns: []int{0, 1}, Asked: asked}}
		resources := &Resources{Context: t.Context(), Work: new(source.Work), MaxBytes: 1 << 20}
		d, err := Hydrate(root, nil, resources)
		if err != nil {
			t.Fatal(err)
		}
		err = d.using(resources, func() { c.act(input, d.root) })
		breach, _ := errors.AsType[*ContractError](err)
		if c.fault == "" && err != nil || c.fault != "" && (breach == nil || !strings.Contains(breach.Fault, c.fault)) {
			t.Errorf("want the fault %q, got %v", c.fault, err)
		}
	}
}
