package expr

import (
	"cmp"

	"github.com/freshet/freshet/internal/data/value"
)

// ordering is how one comparison orders its operands.
type ordering struct {
	affinity  value.Affinity
	collation value.Collation
}

func (o ordering) compare(a, b value.Value) int {
	ka, kb := a.Kind(), b.Kind()
	switch {
	case ka == value.Integer && kb == value.Integer:
		return cmp.Compare(a.Int(), b.Int())
	case ka == value.Text || kb == value.Text:
		// Two numbers compare as numbers, even under TEXT affinity.
		a, b = o.affinity.Convert(a), o.affinity.Convert(b)
	}
	return value.Compare(a, b, o.collation)
}

// outcomes holds the answer of a comparison for less, equal and greater.
type outcomes [3]bool

func (o outcomes) of(order int) value.Value { return value.NewBool(o[order+1]) }

var comparisons = map[Op]outcomes{
	Eq: {false, true, false}, Is: {false, true, false},
	Ne: {true, false, true}, IsNot: {true, false, true},
	Lt: {true, false, false}, Le: {true, true, false},
	Gt: {false, false, true}, Ge: {false, true, true},
}

func (c compiler) comparison(e *Expr) Func {
	o, answer := ordering{e.Affinity, e.Collation}, comparisons[e.Op]
	nullable := e.Op != Is && e.Op != IsNot
	left, right := e.Args[0], e.Args[1]
	if left.Op == Const {
		left, right = right, left
		answer[0], answer[2] = answer[2], answer[0]
	}
	if nullable && left.Op == Column && right.Op == Const && !right.Value.IsNull() {
		if slot := c.locate(left.Column); !slot.Outer {
			return o.againstConstant(slot.Index, right.Value, answer)
		}
	}
	x, y := c.compile(left), c.compile(right)
	return func(env *Env, row value.Row) value.Value {
		a, b := x(env, row), y(env, row)
		if nullable && (a.IsNull() || b.IsNull()) {
			return null
		}
		return answer.of(o.compare(a, b))
	}
}

// againstConstant compares a column with a constant that is converted only once.
func (o ordering) againstConstant(column int, constant value.Value, answer outcomes) Func {
	converted := o.affinity.Convert(constant)
	kind := converted.Kind()
	// The storage class of column values that need no conversion.
	direct := kind
	if kind == value.Text && o.affinity.IsNumeric() {
		direct = value.Blob
	}
	return func(_ *Env, row value.Row) value.Value {
		v := row[column]
		switch k := v.Kind(); {
		case k == value.Null:
			return null
		case k != direct:
			return answer.of(o.compare(v, constant))
		case k == value.Integer:
			return answer.of(cmp.Compare(v.Int(), converted.Int()))
		}
		return answer.of(value.Compare(v, converted, o.collation))
	}
}
