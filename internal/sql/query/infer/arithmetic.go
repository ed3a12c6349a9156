package infer

import (
	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
)

// rowCounts bounds the rows that a query can count. A trillion would take it hours.
var rowCounts = typeset.Range{Max: 1 << 40}

// numeric returns the numbers that the values of s are read as, without NULL.
func numeric(s typeset.Set) typeset.Set {
	if s.Has(typeset.Strings | typeset.Blob) {
		return anyNumber
	}
	s = s.Keeping(typeset.Numbers).Widened()
	s.Truth = false
	return s
}

// integerResult returns the outcomes of arithmetic on integers, which gives a REAL when it overflows.
func integerResult(r typeset.Range) typeset.Set {
	if r.Within(typeset.SafeIntegers) {
		return typeset.IntegersIn(r)
	}
	return typeset.Union(typeset.IntegersIn(r), typeset.RealsIn(r))
}

func arithmetic(op ast.Operator, x, y operand) operand {
	expectNumber(x, y)
	expectNumber(y, x)
	a, b := numeric(x.Set), numeric(y.Set)
	var result operand
	switch {
	case a.Kinds == 0 || b.Kinds == 0:
	case op == ast.OpAdd || op == ast.OpSub || op == ast.OpMul || op == ast.OpDiv:
		result.Set = fourFunctions(op, a, b)
	case op == ast.OpMod:
		result.Set = remainder(a, b)
	case op == ast.OpBitAnd && b.Bounds().Min >= 0:
		result.Set = typeset.IntegersIn(typeset.Range{Max: b.Bounds().Max})
	default:
		result.Set = typeset.Of(typeset.Integer)
	}
	if (op == ast.OpAdd || op == ast.OpSub) && x.step == 0 && y.constant && y.Kinds == typeset.Integer && b.Integers.Min == b.Integers.Max {
		result.step = map[bool]float64{true: b.Integers.Min, false: -b.Integers.Min}[op == ast.OpAdd]
		if result.step != 0 {
			result.counts = x.counts
		}
	}
	result.Set = result.OrNullIf(anyNull(x, y))
	return result
}

// expectNumber asks for a number, which need not be a bigint beside a REAL.
func expectNumber(x, beside operand) {
	if beside.Kinds&typeset.Numbers == typeset.Real {
		x.usedAs(hinted, typeset.Of(typeset.Real))
	} else {
		x.usedAs(hinted, anyNumber)
	}
}

// fourFunctions adds, subtracts, multiplies or divides. SQLite gives NULL for a division by zero, and for what is not a number.
func fourFunctions(op ast.Operator, a, b typeset.Set) (result typeset.Set) {
	x, y := a.Bounds(), b.Bounds()
	apply, mayBeNull := typeset.Range.Plus, !x.IsFinite() && !y.IsFinite()
	switch op {
	case ast.OpSub:
		apply = func(x, y typeset.Range) typeset.Range { return x.Plus(y.Negated()) }
	case ast.OpMul:
		apply, mayBeNull = typeset.Range.Times, !x.IsFinite() && y.Has(0) || !y.IsFinite() && x.Has(0)
	case ast.OpDiv:
		apply, mayBeNull = typeset.Range.Over, mayBeNull || y.Has(0)
		if !b.Has(typeset.Real) { // a divisor is then at least 1
			apply = func(x, _ typeset.Range) typeset.Range { return around(x.Magnitude()) }
		}
	}
	if a.Has(typeset.Integer) && b.Has(typeset.Integer) {
		if op == ast.OpDiv {
			result = integerResult(around(a.Integers.Magnitude()))
		} else {
			result = integerResult(apply(a.Integers, b.Integers))
		}
	}
	if a.Has(typeset.Real) || b.Has(typeset.Real) {
		result = typeset.Union(result, typeset.RealsIn(apply(x, y)))
	}
	return result.OrNullIf(mayBeNull)
}

func around(magnitude float64) typeset.Range { return typeset.Range{Min: -magnitude, Max: magnitude} }

// remainder is %, which first makes integers of its operands.
func remainder(a, b typeset.Set) (result typeset.Set) {
	divisor := b.Bounds()
	bounds := around(min(a.Bounds().Magnitude(), divisor.Magnitude(), typeset.AllIntegers.Max))
	if a.Has(typeset.Integer) && b.Has(typeset.Integer) {
		result = typeset.IntegersIn(bounds)
	}
	if a.Has(typeset.Real) || b.Has(typeset.Real) {
		result = typeset.Union(result, typeset.RealsIn(bounds))
	}
	return result.OrNullIf(divisor.Min < 1 && divisor.Max > -1)
}
