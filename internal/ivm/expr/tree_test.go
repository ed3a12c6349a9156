package expr

import (
	"fmt"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

func node(op Op, args ...*Expr) *Expr { return &Expr{Op: op, Args: args} }

func call(name string, args ...*Expr) *Expr { return &Expr{Op: Call, Name: name, Args: args} }

func integer(i int64) *Expr { return NewConst(value.NewInt(i)) }

func text(s string) *Expr { return NewConst(value.NewText(s)) }

func show(e *Expr) string {
	return Format(e, func(id ColumnID) string { return fmt.Sprint("c", id) })
}

func TestNewAnd(t *testing.T) {
	a, b := NewColumn(0), node(Or, NewColumn(1), NewColumn(2))
	if got := show(NewAnd(a, nil, node(And, b, node(And, a, a)))); got != "c0 AND (c1 OR c2) AND c0 AND c0" {
		t.Errorf("got %s", got)
	}
	if !Equal(NewAnd(), integer(1)) || NewAnd(b) != b || Conjuncts(nil) != nil || len(Conjuncts(NewAnd(a, b))) != 2 {
		t.Error("a conjunction of few terms is wrong")
	}
}

func TestRewriteSharesWhatItKeeps(t *testing.T) {
	kept := node(Not, NewColumn(1))
	before := node(Add, NewColumn(0), kept)
	after := Rewrite(before, func(e *Expr) *Expr {
		if e.Op == Column && e.Column == 0 {
			return call("abs", e)
		}
		return nil
	})
	if show(before) != "c0 + (NOT c1)" || show(after) != "abs(c0) + (NOT c1)" || after.Args[1] != kept {
		t.Errorf("%s became %s", show(before), show(after))
	}
	if Rewrite(before, func(*Expr) *Expr { return nil }) != before {
		t.Error("an unchanged tree was copied")
	}
}

func TestWalkPrunes(t *testing.T) {
	visited := 0
	Walk(node(Add, node(Not, integer(1)), integer(2)), func(e *Expr) bool {
		visited++
		return e.Op != Not
	})
	if visited != 3 {
		t.Errorf("visited %d nodes, want 3", visited)
	}
}

func TestEqual(t *testing.T) {
	distinct := func() []*Expr {
		return []*Expr{
			nil, integer(1), NewConst(value.NewReal(1)), text("1"), NewConst(value.NewJSON("1")), NewColumn(0), NewColumn(1),
			{Op: Param}, {Op: Param, Param: 1}, call("min"), call("max"), call("max", integer(1)),
			{Op: Eq}, {Op: Eq, Affinity: value.TextAffinity}, {Op: Eq, Collation: value.NoCase},
		}
	}
	for i, a := range distinct() {
		for j, b := range distinct() {
			if Equal(a, b) != (i == j) {
				t.Errorf("Equal(%+v, %+v) = %v", a, b, i != j)
			}
		}
	}
}
