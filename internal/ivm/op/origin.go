package op

import "github.com/freshet/freshet/internal/data/value"

// A request by key alone goes down through a chain of operators to one that finds the rows, its origin.
// On the way back, each operator makes its own rows of those, one at a time.

// relay is an operator that can be on that way.
type relay interface {
	// driver returns the input to which it gives the whole key of a path, and that input's path. The input is nil if there is none.
	driver(path *Path) (Operator, *Path)
	expander(path *Path) expander
}

// expander yields the rows that come of one row, and reports whether yield wants more.
type expander func(row value.Row, yield func(value.Row) bool) bool

type origin struct {
	Operator
	path     *Path
	identity value.Order
}

// originOf returns the last operator with known identities that a request in no order to o reaches. It has no Operator if there is none.
// A merge that holds changes ends the search, since what is below it is at a later version.
func originOf(o Operator, path *Path) (last origin) {
	for o != nil && path != nil {
		switch reached := o.(type) {
		case *scan:
			return origin{o, path, reached.Table.Identity}
		case *arrange:
			return origin{o, path, reached.Identity}
		case *merging:
			if last = (origin{o, path, reached.Identity}); len(reached.held) > 0 {
				return last
			}
			o, path = reached.input, path.Via[0]
		case relay:
			o, path = reached.driver(path)
		default:
			return last
		}
	}
	return last
}

// expanderFrom returns what makes the rows of o from one of an origin that its path reaches.
func expanderFrom(from origin, o Operator, path *Path) expander {
	if o == from.Operator {
		return func(row value.Row, yield func(value.Row) bool) bool { return yield(row) }
	}
	if m, ok := o.(*merging); ok {
		return m.recallingExpander(from, path.Via[0])
	}
	input, via := o.(relay).driver(path)
	below, own := expanderFrom(from, input, via), o.(relay).expander(path)
	return func(row value.Row, yield func(value.Row) bool) bool {
		return below(row, func(row value.Row) bool { return own(row, yield) })
	}
}

func (u *unary) driver(path *Path) (Operator, *Path) { return u.input, path }

func (f *filtering) expander(*Path) expander {
	return func(row value.Row, yield func(value.Row) bool) bool {
		return !f.scope.passes(f.predicate, row) || yield(row)
	}
}

func (p *project) expander(*Path) expander {
	return func(row value.Row, yield func(value.Row) bool) bool { return yield(p.compute(row)) }
}

func (x *extending) expander(*Path) expander {
	return func(row value.Row, yield func(value.Row) bool) bool { return x.scope.Err == nil && yield(x.held(row)) }
}

func (e *exists) driver(path *Path) (Operator, *Path) { return e.input, path.Via[0] }

func (e *exists) expander(*Path) expander {
	memo := make([]answer, len(e.Children))
	return func(row value.Row, yield func(value.Row) bool) bool {
		row = e.show(row, noAssumption, memo)
		return row == nil || yield(row)
	}
}

func (j *join) driver(path *Path) (Operator, *Path) {
	if len(path.Pick) < len(path.Match) {
		return nil, nil
	}
	return j.inputs[path.Driver], path.Via[0]
}

func (j *join) expander(path *Path) expander {
	var memo partners
	side := path.Driver
	return func(row value.Row, yield func(value.Row) bool) bool {
		matched := false
		for _, partner := range memo.find(j, side, row) {
			if joined := j.pair(side, row, partner); joined != nil {
				if matched = true; !yield(joined) {
					return false
				}
			}
		}
		return j.scope.Err == nil && (matched || !j.Sides[side].Preserved || yield(j.pad(side, row)))
	}
}
