package expr

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

// The results of expressions are compared with SQLite's in package sqlexpr. These tests cover the rest.

// locate puts negative columns in the outer row.
func locate(id ColumnID) Slot {
	if id < 0 {
		return Slot{Index: int(-id - 1), Outer: true}
	}
	return Slot{Index: int(id)}
}

func newEnv(params ...value.Value) *Env { return &Env{Context: &Context{Params: params}} }

func longIn(item func(i int) *Expr) *Expr {
	e := node(In, NewColumn(0))
	for i := range 1000 {
		e.Args = append(e.Args, item(i))
	}
	return e
}

func TestCommonPathsDoNotAllocate(t *testing.T) {
	id, price, title, doc := NewColumn(0), NewColumn(1), NewColumn(2), NewColumn(3)
	row := value.Row{value.NewInt(7), value.NewReal(2.5), value.NewText("Fresh water"),
		value.NewDoc(value.NewOwnDoc(value.Array, nil, value.Row{value.NewInt(1)}))}
	env := newEnv(value.NewInt(7))
	for _, e := range []*Expr{
		node(And, node(Gt, id, integer(1)), node(Le, price, &Expr{Op: Param}), node(Ne, title, text("x"))),
		node(Divide, node(Add, id, price), call("abs", call("min", id, price, integer(3)))),
		call("round", price, integer(1)),
		longIn(func(i int) *Expr { return integer(int64(i)) }),
		longIn(func(int) *Expr { return &Expr{Op: Param} }),
		node(Like, call("substr", call("trim", title), integer(2)), text("%WAT_r")),
		// Rendering a Doc would allocate.
		call("json", node(Plain, call("coalesce", node(Case, node(NotNull, doc), doc), text("[]")))),
		node(Or, node(IsNull, doc), doc, call("typeof", doc)),
	} {
		f := Compile(e, locate)
		if n := testing.AllocsPerRun(10, func() { f(env, row) }); n != 0 {
			t.Errorf("%.60s: %v allocations", show(e), n)
		}
	}
}

func TestOuterColumns(t *testing.T) {
	env := newEnv()
	env.Outer = value.Row{value.NewInt(5)}
	f := Compile(node(Lt, integer(4), NewColumn(-1)), locate)
	if got := f(env, value.Row{value.NewInt(0)}); !got.True() {
		t.Errorf("got %v", got)
	}
}

func TestParameterListFollowsTheContext(t *testing.T) {
	f := Compile(longIn(func(int) *Expr { return &Expr{Op: Param} }), locate)
	row, first, second := value.Row{value.NewInt(1)}, newEnv(value.NewInt(1)), newEnv(value.NewInt(2))
	if !f(first, row).True() || f(second, row).True() {
		t.Error("two contexts shared a list")
	}
	if first.Params = second.Params; f(first, row).True() {
		t.Error("a list outlived its parameters")
	}
}

func TestOnlyConditionsShortCircuit(t *testing.T) {
	e := node(And, NewColumn(0), call("abs", integer(math.MinInt64)))
	row, env := value.Row{value.NewInt(0)}, newEnv()
	if got := CompileCondition(e, locate)(env, row); got.True() || env.Err != nil {
		t.Errorf("as a condition: got %v and error %v", got, env.Err)
	}
	if Compile(e, locate)(env, row); !errors.Is(env.Err, errOverflow) {
		t.Errorf("as a value: got error %v", env.Err)
	}
}

// TestPatternsDoNotBlowUp would not end if matching retried every wildcard.
func TestPatternsDoNotBlowUp(t *testing.T) {
	subject := text(strings.Repeat("a", 2000))
	for _, e := range []*Expr{
		node(Like, subject, text(strings.Repeat("%a", 200)+"b")),
		node(Glob, subject, text(strings.Repeat("*[a]", 200)+"b")),
	} {
		if Compile(e, locate)(newEnv(), nil).True() {
			t.Error("matched")
		}
	}
}

func TestObjectsShareKeysAndNestedDocs(t *testing.T) {
	inner := value.NewOwnDoc(value.Array, nil, nil)
	f := Compile(call("json_object", text("nested"), NewColumn(0), text("quoted"), node(Plain, NewColumn(0))), locate)
	row := value.Row{value.NewDoc(inner)}
	a, b := f(newEnv(), row), f(newEnv(), row)
	if got := a.Bytes(); got != `{"nested":[],"quoted":"[]"}` {
		t.Errorf("got %s", got)
	}
	if d := a.Doc(); &d.Keys[0] != &b.Doc().Keys[0] || d.Members()[0].Doc() != inner || d.Members()[1].Doc() != nil {
		t.Errorf("got %+v", d)
	}
}

func BenchmarkCondition(b *testing.B) {
	e := node(And, node(Gt, NewColumn(0), integer(1)), node(Eq, NewColumn(1), text("open")))
	f, env, row := CompileCondition(e, locate), newEnv(), value.Row{value.NewInt(7), value.NewText("open")}
	for b.Loop() {
		f(env, row)
	}
}
