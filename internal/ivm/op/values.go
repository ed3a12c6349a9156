package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Values is rows that read no table, and so never change. It answers only the zero Request.
type Values struct {
	Rows [][]expr.Func
}

type values struct {
	*Values
	scope *Scope
}

// Open implements Node.
func (n *Values) Open(s *Scope, _ Edge) Operator { return &values{n, s} }

func (v *values) Fetch(_ Request, yield func(value.Row) bool) {
	for _, columns := range v.Rows {
		if !yield(v.scope.evaluate(columns, nil)) {
			return
		}
	}
}

func (v *values) Close() {}

func (v *values) measure(m *footprint.Meter) { footprint.Of(m, v) }
