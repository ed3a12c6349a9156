package plan

import (
	"crypto/sha256"
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// An origin is one column that identifies rows which come from several sources. It sorts by source, and then in
// the source's own order. Sources are numbered through the whole plan, so one origin can pass into another as it is.

func (p *planner) newOrigin() expr.ColumnID {
	id := p.Add(logical.Column{Name: "origin"})
	p.origins = p.origins.Union(logical.SetOf(id))
	return id
}

// leadsWithOrigin reports whether a total order is first of all that of an origin.
func (p *planner) leadsWithOrigin(total []logical.Key) bool {
	return len(total) > 0 && total[0] == logical.Key{Column: total[0].Column} && p.origins.Has(total[0].Column)
}

// isOrigin reports whether a total order of s is that of an origin, which no outer join has padded.
func (p *planner) isOrigin(s *stream, total []logical.Key) bool {
	return s.marked && len(total) == 1 && p.leadsWithOrigin(total)
}

// originOf returns the origin of the rows of the next source, which have a total order.
func (p *planner) originOf(s *stream, total []logical.Key) expr.Func {
	p.sources++
	source, order, nested := value.NewInt(p.sources), s.columns.order(total), make([]bool, len(total))
	for i, k := range total {
		nested[i] = p.origins.Has(k.Column)
	}
	leads := p.leadsWithOrigin(total)
	return func(_ *expr.Env, row value.Row) value.Value {
		var buf [64]byte
		key, next := value.Term{}.AppendKey(buf[:0], source), 0
		if leads && !row[order[0].Column].IsNull() { // it names a source already
			if len(order) == 1 {
				return row[order[0].Column]
			}
			key, next = append(key[:0], row[order[0].Column].Bytes()...), 1
		}
		for ; next < len(order); next++ {
			if t := order[next]; nested[next] {
				key = t.AppendNestedKey(key, row[t.Column])
			} else {
				key = t.AppendKey(key, row[t.Column])
			}
		}
		return value.NewBlob(string(key))
	}
}

// firstOrigin returns the origin of the rows of s, whose sources are the parts of its identity.
func (p *planner) firstOrigin(s *stream) expr.Func {
	var (
		parts   []value.Order
		origins []expr.Func
	)
	for _, part := range s.identityParts() {
		parts, origins = append(parts, s.columns.order(part)), append(origins, p.originOf(s, part))
	}
	return func(env *expr.Env, row value.Row) value.Value {
		present := func(t value.Term) bool { return !row[t.Column].IsNull() }
		first := slices.IndexFunc(parts, func(part value.Order) bool { return slices.ContainsFunc(part, present) })
		return origins[max(first, 0)](env, row) // a lone part may be all NULL
	}
}

// A short origin keeps its order for orderedBytes.
const orderedBytes, hashedBytes = 12, 20

// shortened bounds the length of origins, which would otherwise grow at each level. A long one is
// cut, and ends with a hash of the whole. Since all those have one length, none is a prefix of another.
func shortened(origin expr.Func) expr.Func {
	return func(env *expr.Env, row value.Row) value.Value {
		whole := origin(env, row)
		key := whole.Bytes()
		if len(key) <= orderedBytes {
			return whole
		}
		sum := sha256.Sum256([]byte(key))
		return value.NewBlob(key[:orderedBytes] + string(sum[:hashedBytes]))
	}
}
