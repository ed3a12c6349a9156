package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
	"github.com/freshet/freshet/internal/value"
)

// An origin is one column that identifies rows which come from several sources. It sorts by source, and then in
// the source's own order. Sources are numbered through the whole plan, so one origin can pass into another as it is.

func (p *planner) newOrigin() expr.ColumnID {
	id := p.Add(logical.Column{Name: "origin"})
	p.origins = p.origins.Union(logical.SetOf(id))
	return id
}

// isOrigin reports whether a total order of s is that of an origin, which no outer join has padded.
func (p *planner) isOrigin(s *stream, total []logical.Key) bool {
	return s.marked && len(total) == 1 && total[0] == logical.Key{Column: total[0].Column} && p.origins.Has(total[0].Column)
}

// originOf returns the origin of the rows of the next source, which have a total order.
func (p *planner) originOf(s *stream, total []logical.Key) expr.Func {
	if p.isOrigin(s, total) {
		at := slices.Index(s.columns, total[0].Column)
		return func(_ *expr.Env, row value.Row) value.Value { return row[at] }
	}
	p.sources++
	source, order, nested := value.NewInt(p.sources), s.columns.order(total), make([]bool, len(total))
	for i, k := range total {
		nested[i] = p.origins.Has(k.Column)
	}
	return func(_ *expr.Env, row value.Row) value.Value {
		var buf [64]byte
		key := value.Term{}.AppendKey(buf[:0], source)
		for i, t := range order {
			if nested[i] {
				key = t.AppendNestedKey(key, row[t.Column])
			} else {
				key = t.AppendKey(key, row[t.Column])
			}
		}
		return value.NewBlob(string(key))
	}
}

// firstOrigin returns the origin of the rows of a chain of full joins, whose sources are the parts of its identity.
func (p *planner) firstOrigin(s *stream) expr.Func {
	var (
		parts   []value.Order
		origins []expr.Func
	)
	for _, part := range s.parts {
		parts, origins = append(parts, s.columns.order(part)), append(origins, p.originOf(s, part))
	}
	return func(env *expr.Env, row value.Row) value.Value {
		present := func(t value.Term) bool { return !row[t.Column].IsNull() }
		return origins[slices.IndexFunc(parts, func(part value.Order) bool { return slices.ContainsFunc(part, present) })](env, row)
	}
}
