package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// One text often serves a whole screen, as with WHERE ?1 IS NULL OR owner = ?1, or ORDER BY CASE ?2 WHEN 'title' THEN title END.
// No index serves such a condition or such an order. So the query is bound again for its arguments, as if it were written for them.

// Switch is a condition that reads only parameters, and that decides what some expression reads.
type Switch struct {
	Test *expr.Expr
	// Orders means that it is in an ORDER BY.
	Orders bool
	// Known means that the query is bound for arguments that give it a certain outcome, which is Holds.
	Known, Holds bool
}

// mostSwitches bounds those of one query.
const mostSwitches = 64

// fitter rewrites one condition or sort key.
type fitter struct {
	switches *[]Switch
	orders   bool
}

// outcome returns whether e holds, if that is known. It lists e if it is a new switch.
func (f fitter) outcome(e *expr.Expr) (holds, known bool) {
	varies, plain := false, true
	expr.Walk(e, func(e *expr.Expr) bool {
		varies = varies || e.Op == expr.Param
		plain = plain && e.Op != expr.Column && e.Op != expr.Hosted && e.Op != expr.Opaque
		return plain
	})
	if !varies || !plain {
		return false, false
	}
	all := *f.switches
	if i := slices.IndexFunc(all, func(s Switch) bool { return expr.Equal(s.Test, e) }); i >= 0 {
		all[i].Orders = all[i].Orders || f.orders
		return all[i].Holds, all[i].Known
	} else if len(all) < mostSwitches {
		*f.switches = append(all, Switch{Test: e, Orders: f.orders})
	}
	return false, false
}

// condition fits an expression of which it only matters whether it is true. optional means that it is a branch of an OR.
func (f fitter) condition(e *expr.Expr, optional bool) *expr.Expr {
	switch {
	case expr.Fixed(e):
		return e
	case e.Op == expr.Case:
		return f.branches(e, func(result *expr.Expr) *expr.Expr { return f.condition(result, optional) })
	case e.Op != expr.And && e.Op != expr.Or:
		return f.value(e)
	}
	decisive, fitted := e.Op == expr.Or, &expr.Expr{Op: e.Op}
	optional = optional || decisive
	for _, arg := range e.Args {
		own := f.condition(arg, optional)
		holds, known := own.Value.True(), own.Op == expr.Const && own != arg
		if optional && !known {
			holds, known = f.outcome(own)
		}
		if !known {
			fitted.Args = append(fitted.Args, own)
		} else if holds == decisive {
			return expr.NewConst(value.NewBool(decisive))
		}
	}
	switch len(fitted.Args) {
	case 0:
		return expr.NewConst(value.NewBool(!decisive))
	case 1:
		return fitted.Args[0]
	}
	return fitted
}

func (f fitter) value(e *expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		switch {
		case e.Op == expr.Case && !expr.Fixed(e):
			return f.branches(e, f.value)
		case e.Op != expr.Call || e.Name != "coalesce" && e.Name != "ifnull" || expr.Fixed(e):
			return nil
		}
		switch given, known := f.outcome(&expr.Expr{Op: expr.NotNull, Args: e.Args[:1]}); {
		case !known:
			return nil
		case given:
			return e.Args[0]
		case len(e.Args) == 2:
			return f.value(e.Args[1])
		}
		return f.value(&expr.Expr{Op: expr.Call, Name: e.Name, Args: e.Args[1:]})
	})
}

// branches fits a CASE, and with result each of its results.
func (f fitter) branches(e *expr.Expr, result func(*expr.Expr) *expr.Expr) *expr.Expr {
	fitted, args := &expr.Expr{Op: expr.Case}, e.Args
	for len(args) >= 2 {
		switch holds, known := f.outcome(args[0]); {
		case !known:
			fitted.Args, args = append(fitted.Args, f.condition(args[0], true), result(args[1])), args[2:]
		case holds:
			args = args[1:2]
		default:
			args = args[2:]
		}
	}
	if len(args) == 1 {
		fitted.Args = append(fitted.Args, result(args[0]))
	}
	switch len(fitted.Args) {
	case 0:
		return null.Expr
	case 1:
		return fitted.Args[0]
	}
	return fitted
}

// fitCondition returns nil for a condition that is known to hold.
func (b *binder) fitCondition(e *expr.Expr) *expr.Expr {
	fitted := fitter{switches: b.switches}.condition(e, false)
	if fitted != e && fitted.Op == expr.Const && fitted.Value.True() {
		return nil
	}
	return fitted
}

// fitOrder leaves out the terms that become constant.
func (b *binder) fitOrder(order []term) (fitted []term) {
	for _, t := range order {
		wasFixed := expr.Fixed(t.expr)
		if t.expr = (fitter{b.switches, true}).value(t.expr); wasFixed || !expr.Fixed(t.expr) {
			fitted = append(fitted, t)
		}
	}
	return fitted
}
