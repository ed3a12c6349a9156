package plan

import (
	"crypto/sha256"
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
	"github.com/freshet/freshet/internal/value"
)

// The identity of a joined row has a part for each table. Where every link of a chain holds or copies its rows, that would
// cost the square of its length. So there, all but the first parts of a long identity give way to a digest of them.
const (
	longIdentity, keptIdentity = 5, 3
	digestBytes                = 20
)

// slim returns s with a short identity, and with no other columns but those in need. It can then be fetched in no total order.
func (p *planner) slim(s *stream, need set) *stream {
	identity := s.identity(nil)
	if len(identity) <= longIdentity {
		return s
	}
	first, rest := identity[:keptIdentity:keptIdentity], s.columns.order(identity[keptIdentity:])
	need = need.Union(columnsOf(first))
	kept := slices.DeleteFunc(slices.Clone(s.columns), func(id expr.ColumnID) bool { return id == unread || !need.Has(id) })
	digest := p.Add(logical.Column{Name: "identity"})
	info := &Operator{Name: "compute", Detail: "a shorter identity", Reason: "each row is computed on its own"}
	slim := p.projection(s, info, append(p.compileAll(s.columns, info, columnExprs(kept)), func(_ *expr.Env, row value.Row) value.Value {
		var buf [64]byte
		sum := sha256.Sum256(rest.AppendKey(buf[:0], row))
		return value.NewBlob(string(sum[:digestBytes]))
	}))
	slim.columns, slim.identity = append(kept, digest), fixedIdentity(append(first, logical.Key{Column: digest}))
	return slim
}
