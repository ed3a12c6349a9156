package logical

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// mixture is how the arms of a compound SELECT make one of its columns.
//
// Where they differ in affinity, SQLite may or may not convert their values on the
// way to an enclosing query, and may test that query's conditions in each arm or
// on the whole. All of those agree on values that no conversion would change, so
// the column checks for that as it runs, and leaves the rest to SQLite.
type mixture struct {
	exprs      []**expr.Expr
	affinities []value.Affinity
	// leftmost is the collation that an enclosing query sees.
	leftmost value.Collation
	// rightmost decides how the column compares when the compound is a subquery in an expression.
	rightmost sqlexpr.Operand
	// uneven means that the arms differ in affinity.
	uneven bool
}

// merge makes the columns of a compound, whose arms evaluate rows.
func (b *binder) merge(arms []*relation, rows [][]*expr.Expr) (ids []expr.ColumnID, columns []output) {
	for i, first := range arms[0].columns {
		m := &mixture{leftmost: first.Collation}
		if first.mixture != nil {
			m.leftmost = first.mixture.leftmost
		}
		c, info := output{name: first.name, mixture: m}, Column{Name: first.name, NotNull: true, NeverReal: true}
		for j, arm := range arms {
			own := arm.columns[i]
			if c.Affinity == value.NoAffinity {
				c.Affinity = own.Affinity
			}
			if c.Origin == sqlexpr.NoCollation {
				c.Collation, c.Origin = own.Collation, own.Origin
			}
			if own.unusable != "" {
				c.unusable = own.unusable
			}
			m.add(own, &rows[j][i])
			m.uneven = m.uneven || own.Affinity != first.Affinity
			info.NotNull = info.NotNull && b.neverNull(own.Expr)
			info.NeverReal = info.NeverReal && b.neverReal(own.Expr)
			info.element = max(info.element, b.elementCopy(own.Expr))
		}
		if !m.uneven && b.storedAs(m.exprs, c.Affinity) {
			info.Stored = c.Affinity
		}
		id := b.Add(info)
		c.Expr = expr.NewColumn(id)
		ids, columns = append(ids, id), append(columns, c)
	}
	return ids, columns
}

func (m *mixture) add(arm output, e **expr.Expr) {
	m.exprs, m.rightmost = append(m.exprs, e), arm.Operand
	switch {
	case arm.mixture != nil:
		m.rightmost = arm.mixture.rightmost
		m.affinities, m.uneven = append(m.affinities, arm.mixture.affinities...), m.uneven || arm.mixture.uneven
	case arm.Loose && arm.Affinity == value.BlobAffinity:
		m.affinities, m.uneven = append(m.affinities, value.TextAffinity, value.NumericAffinity), true
	case arm.Loose:
		m.affinities, m.uneven = append(m.affinities, arm.Affinity, value.NoAffinity), true
	case arm.Expr.Op == expr.Concat && len(m.affinities) > 0 && m.affinities[0].IsNumeric(): // SQLite knows it to be text
		m.affinities = append(m.affinities, value.TextAffinity)
	case arm.Expr.Op != expr.Const || !arm.Expr.Value.IsNull():
		m.affinities = append(m.affinities, arm.Affinity)
	}
}

// settle turns a column of a compound into one of a subquery in FROM.
func (b *binder) settle(c *output) {
	m := c.mixture
	c.mixture, c.Collation = nil, m.leftmost
	var text, numeric bool
	for _, a := range m.affinities {
		text, numeric = text || a == value.TextAffinity, numeric || a.IsNumeric()
		c.Loose = c.Loose || a != c.Affinity
	}
	switch {
	case !c.Loose:
		return
	case text && numeric || c.Affinity == value.BlobAffinity: // SQLite converts no value then
		c.Affinity = value.BlobAffinity
		return
	}
	for _, e := range m.exprs {
		switch {
		case b.storedAs([]**expr.Expr{e}, c.Affinity):
		case c.Affinity == value.RealAffinity: // an integer is always read back as a real
			*e = &expr.Expr{Op: expr.Coerce, Affinity: c.Affinity, Args: []*expr.Expr{expr.Guard(expr.Compared, value.RealAffinity, *e)}}
		default:
			*e = expr.Guard(expr.Stored, c.Affinity, *e)
		}
	}
	info := b.Get(c.Expr.Column)
	info.Stored, info.NeverReal = c.Affinity, info.NeverReal && c.Affinity != value.RealAffinity
}

// storedAs reports whether all of exprs are columns that have been stored under affinity a.
func (b *binder) storedAs(exprs []**expr.Expr, a value.Affinity) bool {
	for _, e := range exprs {
		if (*e).Op != expr.Column || b.Get((*e).Column).Stored != a {
			return false
		}
	}
	return true
}
