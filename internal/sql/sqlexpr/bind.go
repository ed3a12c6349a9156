package sqlexpr

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Bind binds a scalar expression. It returns an Unsupported, or an error of the scope, as it is.
func Bind(e ast.Expr, scope Scope) (Operand, error) {
	b := binder{scope: scope}
	op := b.bind(e)
	if b.err == nil {
		return op, nil
	}
	return Operand{}, b.err
}

// BindVector binds the parts of a row value, or a scalar as the only part.
func BindVector(e ast.Expr, scope Scope) ([]Operand, error) {
	b := binder{scope: scope}
	parts := b.vector(e)
	if b.err == nil {
		return parts, nil
	}
	return nil, b.err
}

// binder binds one expression, and records the first error. After an error it binds everything to NULL and no longer
// calls the scope.
type binder struct {
	scope Scope
	err   error
	// settled holds the constants that let SQLite drop the other side of an AND or an OR.
	settled map[*expr.Expr]bool
	copied  int // nodes that lowering has repeated
}

func (b *binder) check(op Operand, err error) Operand {
	if b.err == nil {
		b.err = err
	}
	if b.err != nil {
		return constant(value.Value{})
	}
	return op
}

func (b *binder) unsupported(what string) Operand { return b.check(Operand{}, Unsupported{What: what}) }

func (b *binder) opaque(name, what string, args ...ast.Expr) Operand {
	bound := b.bindAll(args...)
	if b.err != nil {
		return constant(value.Value{})
	}
	return b.check(b.scope.Opaque(name, what, bound))
}

func (b *binder) bindAll(list ...ast.Expr) []Operand {
	parts := make([]Operand, len(list))
	for i, e := range list {
		parts[i] = b.bind(e)
	}
	return parts
}

func (b *binder) bind(e ast.Expr) Operand {
	if b.err != nil {
		return constant(value.Value{})
	}
	switch e := parsed(e).(type) {
	case *ast.Literal:
		return b.literal(e)
	case *ast.BindParam:
		return Operand{Expr: &expr.Expr{Op: expr.Param, Param: e.Number - 1}}
	case *ast.Ident, *ast.QualifiedRef:
		return b.name(e)
	case *ast.UnaryExpr:
		return b.unary(e)
	case *ast.BinaryExpr:
		return b.binary(e)
	case *ast.NullCheckExpr:
		return b.nullCheck(e)
	case *ast.IsExpr:
		return b.is(e)
	case *ast.BetweenExpr:
		return b.between(e)
	case *ast.InExpr:
		return b.in(e)
	case *ast.LikeExpr:
		return b.like(e)
	case *ast.CaseExpr:
		return b.branches(e)
	case *ast.CastExpr:
		return b.cast(e)
	case *ast.CollateExpr:
		return b.collate(e)
	case *ast.FuncCall:
		return b.call(e)
	case *ast.SubqueryExpr, *ast.ExistsExpr:
		return b.check(b.scope.Subquery(e))
	}
	return b.unsupported("the expression " + ast.String(e))
}

func (b *binder) name(ref ast.Expr) Operand {
	if ref == emptyIn || ref == emptyNotIn {
		return b.settle(value.NewBool(ref == emptyNotIn))
	}
	op, found, err := b.scope.Column(ref)
	if found || err != nil {
		return b.check(op, err)
	}
	if truth, ok := truthName(ref); ok {
		return b.settle(value.NewBool(truth))
	}
	return b.unsupported("the name " + ast.String(ref))
}

// settle returns a constant that SQLite knows to be true or false before it generates code.
func (b *binder) settle(v value.Value) Operand {
	op := constant(v)
	if b.settled == nil {
		b.settled = map[*expr.Expr]bool{}
	}
	b.settled[op.Expr] = true
	return op
}

func (b *binder) unary(e *ast.UnaryExpr) Operand {
	if lit, ok := parsed(e.X).(*ast.Literal); ok && e.Op == ast.OpMinus && isNumber(lit) {
		return constant(Number(lit, "-"))
	}
	x := b.bind(e.X)
	switch e.Op {
	case ast.OpPlus:
		x.Affinity = value.NoAffinity
		return b.wrapped(x)
	case ast.OpMinus:
		return Derive(apply(expr.Subtract, constant(value.NewInt(0)), x), x)
	case ast.OpBitNot:
		return Derive(apply(expr.BitNot, x), x)
	}
	return Derive(apply(expr.Not, x), x)
}

// wrapped returns x from under a wrapper that changes no value, but hides a constant from SQLite.
func (b *binder) wrapped(x Operand) Operand {
	delete(b.settled, x.Expr)
	return x
}

var binaryOps = map[ast.Operator]expr.Op{
	ast.OpAnd: expr.And, ast.OpOr: expr.Or,
	ast.OpEq: expr.Eq, ast.OpNe: expr.Ne, ast.OpLt: expr.Lt, ast.OpLe: expr.Le, ast.OpGt: expr.Gt, ast.OpGe: expr.Ge,
	ast.OpAdd: expr.Add, ast.OpSub: expr.Subtract, ast.OpMul: expr.Multiply, ast.OpDiv: expr.Divide, ast.OpMod: expr.Remainder,
	ast.OpBitAnd: expr.BitAnd, ast.OpBitOr: expr.BitOr, ast.OpLShift: expr.ShiftLeft, ast.OpRShift: expr.ShiftRight,
	ast.OpConcat: expr.Concat, ast.OpPtr: expr.Hosted, ast.OpPtr2: expr.Hosted,
}

func (b *binder) binary(e *ast.BinaryExpr) Operand {
	op := binaryOps[e.Op]
	if expr.Eq <= op && op <= expr.Ge {
		return b.comparison(op, e.X, e.Y)
	}
	if op == expr.And || op == expr.Or {
		terms := b.bindAll(chain(e)...)
		return Derive(b.connective(op, terms), terms...)
	}
	x, y := b.bind(e.X), b.bind(e.Y)
	result := apply(op, x, y)
	if op == expr.Hosted {
		result = function(e.Op.String(), x, y)
	}
	return Derive(result, x, y)
}

// connective folds x AND 0 and x OR 1 as SQLite does, so that x is never evaluated.
func (b *binder) connective(op expr.Op, terms []Operand) *expr.Expr {
	decisive, settled := op == expr.Or, true
	exprs := make([]*expr.Expr, len(terms))
	for i, term := range terms {
		exprs[i], settled = term.Expr, settled && b.settled[term.Expr]
		if b.settled[term.Expr] && term.Expr.Value.True() == decisive {
			return b.settle(value.NewBool(decisive)).Expr
		}
	}
	if settled {
		return b.settle(value.NewBool(!decisive)).Expr
	}
	return connect(op, exprs...)
}

func (b *binder) nullCheck(e *ast.NullCheckExpr) Operand {
	if Misparsed(e) {
		return b.unsupported("NOT before a NOT NULL test without parentheses")
	}
	x, op := b.bind(e.X), expr.NotNull
	if e.Test == ast.TestIsNull {
		op = expr.IsNull
	}
	return Derive(apply(op, x), x)
}

func (b *binder) like(e *ast.LikeExpr) Operand {
	name := value.Fold(e.Op.Name)
	args := []ast.Expr{e.Y, e.X}
	if e.Escape != nil {
		args = append(args, e.Escape)
	}
	var result Operand
	if f := b.scope.Library().Function(name, len(args)); f != nil {
		result = b.added(f, args)
	} else if name == "like" || name == "glob" {
		result = match(name, b.bindAll(args...))
	} else {
		result = b.opaque(name, "the "+strings.ToUpper(name)+" operator", args...)
	}
	result.Expr = negateIf(e.Not, result.Expr)
	return result
}

func (b *binder) branches(e *ast.CaseExpr) Operand {
	var subject, parts []Operand
	if e.Operand != nil {
		subject = b.subject(e.Operand, e.Whens[0].When)
		b.repeat(subject, len(e.Whens))
		parts = append(parts, whole(subject))
	}
	result := node(expr.Case)
	for _, branch := range e.Whens {
		var when Operand
		if subject == nil {
			when = b.bind(branch.When)
		} else {
			candidate := b.partner(subject, branch.When)
			when = Derive(b.compareVectors(expr.Eq, subject, candidate), whole(candidate))
		}
		then := b.bind(branch.Then)
		result.Args, parts = append(result.Args, when.Expr, then.Expr), append(parts, when, then)
	}
	if e.Else != nil {
		otherwise := b.bind(e.Else)
		result.Args, parts = append(result.Args, otherwise.Expr), append(parts, otherwise)
	}
	return Derive(result, parts...)
}

func (b *binder) cast(e *ast.CastExpr) Operand {
	x := b.bind(e.X)
	x.Affinity = castAffinity(e.Type)
	if x.Affinity == value.TextAffinity && callsJSONB(x.Expr) {
		// The result would keep the JSON subtype without being JSON.
		return b.unsupported("a CAST of JSONB to TEXT")
	}
	x.Expr = &expr.Expr{Op: expr.Cast, Args: []*expr.Expr{x.Expr}, Affinity: x.Affinity}
	return x
}

func callsJSONB(e *expr.Expr) bool {
	return strings.HasPrefix(e.Name, "jsonb") || slices.ContainsFunc(e.Args, callsJSONB)
}

// castAffinity differs from a column's in that no type at all is NUMERIC.
// Of a type that starts with a quoted word, SQLite reads only that word.
func castAffinity(t *ast.TypeName) value.Affinity {
	name := ""
	if t != nil {
		name = t.Raw
	}
	if name != "" {
		if i := strings.IndexByte("\"'`[", name[0]); i >= 0 {
			closer := "\"'`]"[i : i+1]
			name, _, _ = strings.Cut(strings.ReplaceAll(name[1:], closer+closer, " "), closer)
		}
	}
	if name == "" {
		return value.NumericAffinity
	}
	return value.AffinityOf(name)
}

func (b *binder) collate(e *ast.CollateExpr) Operand {
	collation, ok := b.scope.Library().Collation(e.Name.Name)
	if !ok {
		return b.unsupported("the collation " + e.Name.Name)
	}
	x := b.wrapped(b.bind(e.X))
	x.Collation = collation
	x.Origin = Explicit
	x.hollow = false
	return x
}
