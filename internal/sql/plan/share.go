package plan

import (
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// Part is a piece of a plan that holds rows and reads no parameter. It runs once for all
// the query's views, which read it as a table in memory.
type Part struct {
	Table *schema.Table
	Root  *op.Emit
}

// varies reports whether exprs read a parameter or the enclosing query.
func (p *planner) varies(exprs ...*expr.Expr) bool { return p.Varies(exprs, p.isOuter) }

// shares reports whether r should be a Part. It must hold rows in any case, and no fewer for one view than for all.
func (p *planner) shares(r logical.Rel, predicates []*expr.Expr) bool {
	var keys []logical.Key
	switch r := r.(type) {
	case *logical.Group:
		keys = r.Keys
	case *logical.Window:
		keys = r.Partition
	case *logical.Limit:
	default:
		return false
	}
	narrowing, _ := p.byKeys(keys, predicates)
	return !p.once && !p.varies(append(narrowing, logical.Exprs(r)...)...)
}

func (p *planner) part(r logical.Rel, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	varying, fixed := partition(predicates, func(e *expr.Expr) bool { return p.varies(e) })
	return p.readPart((&planner{shared: p.shared, once: true}).build(r, fixed, need), varying)
}

// share turns s into a Part and reports true, if it is the same for all views and nothing has been planned to fetch from it.
func (p *planner) share(s *stream) bool {
	if p.once || s.asked || len(s.columns) == 0 {
		return false
	} else if params, outer := s.reads(); params || outer {
		return false
	}
	p.replaced++
	rows := *s
	read, _ := p.readPart(&rows, nil)
	*s = *read
	s.identity, s.wanted = rows.identity, rows.wanted
	return true
}

// reads reports whether s or its inputs read a parameter, and a column of the enclosing query.
func (s *stream) reads() (params, outer bool) {
	params, outer = s.info.readsParams, s.info.readsOuter
	for _, input := range s.inputs {
		p, o := input.reads()
		params, outer = params || p, outer || o && !input.nested
	}
	return params, outer
}

// readPart makes a Part of rows, and scans it.
func (p *planner) readPart(rows *stream, predicates []*expr.Expr) (*stream, []*expr.Expr) {
	if len(rows.columns) == 0 { // a table needs a column
		rows = p.project(rows, []expr.ColumnID{p.Add(logical.Column{Name: "present"})}, []*expr.Expr{one})
	}
	identity := rows.identity(nil)
	t := &schema.Table{Name: "shared", Declared: len(rows.columns), Rowid: -1, Identity: rows.columns.order(identity), InMemory: true, Derived: true}
	t.Indexes = []schema.Index{{Order: t.Identity, Unique: len(t.Identity)}}
	t.Columns = make([]schema.Column, len(rows.columns))
	for i, id := range rows.columns {
		if id != unread {
			t.Columns[i] = schema.Column{Name: p.Get(id).Name, Affinity: p.Get(id).Stored}
		}
	}
	t.FindStored()

	info := &Operator{Name: "shared", Reason: "its input reads no parameter, so it is kept once for all subscribers", State: "every input row"}
	s, rest := p.scanTable(&logical.Scan{Table: t}, rows.columns, identity, info, predicates)
	scan := s.node
	s.size, s.holders, s.inputs = min(s.size, rows.size), rows.holders, []*stream{rows}
	s.node = func(inputs []op.Node, rank int) op.Node {
		p.parts = append(p.parts, Part{t, &op.Emit{Input: inputs[0]}})
		return scan(nil, rank)
	}
	return s, rest
}
