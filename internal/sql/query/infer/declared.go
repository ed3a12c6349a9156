package infer

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

var (
	anyText   = typeset.Of(typeset.Text)
	anyNumber = typeset.Of(typeset.Numbers)
	// anyStored is all that a column can hold but NULL.
	anyStored = typeset.Of(typeset.Numbers | typeset.Text | typeset.Blob)
	// anyTime is a time in any of SQLite's forms: text, a Julian day, or a Unix time in seconds, milliseconds or microseconds.
	anyTime = typeset.Union(anyText, typeset.IntegersIn(typeset.SafeIntegers), typeset.RealsIn(typeset.SafeIntegers))
)

// integerBits has the size of each integer type, which may be signed or not.
var integerBits = map[string]int{
	"tinyint": 8, "int1": 8, "smallint": 16, "int2": 16, "int16": 16, "mediumint": 24, "int3": 24, "int4": 32, "int32": 32,
	"int": 64, "integer": 64, "bigint": 64, "int8": 64, "int64": 64,
}

// typeName finds the word that matters in a declared type, and any number after it.
var typeName = regexp.MustCompile(`^(?:(?:unsigned|signed|big) )*(\w*)\s*(?:\(\s*(\d+))?`)

// declared returns the values of a declared type, without NULL.
func declared(name string) typeset.Set {
	match := typeName.FindStringSubmatch(strings.Join(strings.Fields(value.Fold(name)), " "))
	word, affinity := match[1], value.AffinityOf(name)
	switch {
	case affinity == value.TextAffinity:
		return anyText
	case affinity == value.RealAffinity:
		return typeset.Of(typeset.Real)
	case affinity == value.BlobAffinity && name != "":
		return typeset.Of(typeset.Blob)
	case integerBits[word] > 0:
		limit := math.Ldexp(1, integerBits[word])
		return typeset.IntegersIn(typeset.Range{Min: -limit, Max: limit})
	}
	switch word {
	case "bool", "boolean":
		return typeset.Truths
	case "date", "time", "datetime", "timestamp", "timestamptz":
		return anyTime
	case "json": // its affinity makes a number of a document that is one
		return typeset.Union(anyText, anyNumber)
	case "numeric", "decimal", "number":
		if digits, err := strconv.Atoi(match[2]); err == nil {
			bounds := typeset.Range{Min: -math.Pow10(digits), Max: math.Pow10(digits)}
			return typeset.Union(typeset.IntegersIn(bounds), typeset.RealsIn(bounds))
		}
		return anyNumber
	}
	return anyStored
}

func checksOf(table *ast.CreateTableStmt) (checks []ast.Expr) {
	for _, c := range table.Columns {
		for _, constraint := range c.Constraints {
			if constraint.Kind == ast.ColumnCheck {
				checks = append(checks, constraint.Expr)
			}
		}
	}
	for _, constraint := range table.Constraints {
		if constraint.Kind == ast.TableCheck {
			checks = append(checks, constraint.Expr)
		}
	}
	return checks
}

// checked returns the values of s that a column can hold without making a CHECK false.
func checked(s typeset.Set, c schema.Column, check ast.Expr) typeset.Set {
	isColumn := func(e ast.Expr) bool {
		if ref, ok := e.(*ast.QualifiedRef); ok {
			e = ref.Parts[len(ref.Parts)-1]
		}
		name, _ := e.(*ast.Ident)
		return name != nil && sameName(name.Name, c.Name)
	}
	switch e := check.(type) {
	case *ast.ParenExpr:
		return checked(s, c, e.X)
	case *ast.InExpr:
		if !e.Not && e.List != nil && isColumn(e.X) {
			return listed(s, c, e.List)
		}
	case *ast.BetweenExpr:
		if !e.Not && isColumn(e.X) {
			return bounded(bounded(s, ast.OpGe, e.Lo), ast.OpLe, e.Hi)
		}
	case *ast.IsExpr, *ast.NullCheckExpr:
		if x, wantsNull := nullTest(e); isColumn(x) && wantsNull {
			return s.Keeping(typeset.Null)
		} else if isColumn(x) {
			return s.Without(typeset.Null)
		}
	case *ast.BinaryExpr:
		switch {
		case e.Op == ast.OpAnd:
			return checked(checked(s, c, e.X), c, e.Y)
		case e.Op == ast.OpOr:
			return typeset.Union(checked(s, c, e.X), checked(s, c, e.Y))
		case e.Op == ast.OpEq && isColumn(e.X):
			return listed(s, c, []ast.Expr{e.Y})
		case isColumn(e.X):
			return bounded(s, e.Op, e.Y)
		case isColumn(e.Y):
			return bounded(s, mirrored[e.Op], e.X)
		}
	}
	return s
}

var mirrored = map[ast.Operator]ast.Operator{ast.OpLt: ast.OpGt, ast.OpLe: ast.OpGe, ast.OpGt: ast.OpLt, ast.OpGe: ast.OpLe}

// listed returns the values of s that equal one of some literals.
func listed(s typeset.Set, c schema.Column, list []ast.Expr) typeset.Set {
	all := s.Keeping(typeset.Null)
	for _, e := range list {
		v, ok := constantOf(e)
		if !ok || v.IsNull() {
			return s
		}
		v = c.Affinity.Convert(v)
		one := typeset.Exactly(v)
		switch _, isWord := e.(*ast.Ident); {
		case one.Has(typeset.Text) && (c.Collation != value.Binary || c.CustomCollation != ""):
			one = anyText
		case one.Has(typeset.Integer) && one.Integers.Within(typeset.SafeIntegers) && s.Only(typeset.Integer|typeset.Null):
			one.Listed, one.Truth = []int64{v.Int()}, isWord || s.Truth
		case one.Has(typeset.Numbers): // 1 equals 1.0
			one = typeset.Union(typeset.IntegersIn(one.Bounds()), typeset.RealsIn(one.Bounds())).Keeping(s.Kinds)
		}
		all = typeset.Union(all, one)
	}
	return all
}

// bounded returns the values of s that can compare in some way with a literal number.
func bounded(s typeset.Set, op ast.Operator, e ast.Expr) typeset.Set {
	v, _ := constantOf(e)
	limit, allowed := typeset.Exactly(v), typeset.AllReals
	if !limit.Has(typeset.Numbers) || s.Listed != nil {
		return s
	} else if slices.Contains([]ast.Operator{ast.OpLt, ast.OpLe}, op) {
		allowed.Max = limit.Bounds().Max
	} else if slices.Contains([]ast.Operator{ast.OpGt, ast.OpGe}, op) {
		allowed.Min = limit.Bounds().Min
	}
	s.Integers, s.Reals = typeset.IntegersIn(s.Integers.Clamp(allowed)).Integers, s.Reals.Clamp(allowed)
	return s
}

// constantOf returns the value of a literal, which may have a sign or be TRUE or FALSE.
func constantOf(e ast.Expr) (value.Value, bool) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return constantOf(e.X)
	case *ast.Literal:
		return literal(e), e.Kind <= ast.LitBlob
	case *ast.Ident:
		return value.NewBool(sameName(e.Raw, "true")), sameName(e.Raw, "true") || sameName(e.Raw, "false")
	case *ast.UnaryExpr:
		if number, ok := e.X.(*ast.Literal); ok && e.Op == ast.OpMinus && (number.Kind == ast.LitInteger || number.Kind == ast.LitFloat) {
			return sqlexpr.Number(number, "-"), true
		}
	}
	return value.Value{}, false
}

// literal returns the value of a literal. That of a BLOB is empty, and that of CURRENT_TIME and its kin is NULL.
func literal(e *ast.Literal) value.Value {
	switch e.Kind {
	case ast.LitInteger, ast.LitFloat:
		return sqlexpr.Number(e, "")
	case ast.LitString:
		return value.NewText(e.Value)
	case ast.LitBlob:
		return value.NewBlob("")
	}
	return value.Value{}
}
