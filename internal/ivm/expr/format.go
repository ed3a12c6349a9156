package expr

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// Precedence levels, loosest first.
const (
	levelOr = iota
	levelAnd
	levelNot
	levelCompare
	levelBits
	levelSum
	levelProduct
	levelConcat
	levelAtom
)

var operators = map[Op]struct {
	symbol string
	level  int
}{
	Or: {"OR", levelOr}, And: {"AND", levelAnd}, Not: {"NOT", levelNot},
	IsNull: {"IS NULL", levelCompare}, NotNull: {"IS NOT NULL", levelCompare},
	IsTrue: {"IS TRUE", levelCompare}, IsFalse: {"IS FALSE", levelCompare},
	Eq: {"=", levelCompare}, Ne: {"<>", levelCompare}, Is: {"IS", levelCompare}, IsNot: {"IS NOT", levelCompare},
	Lt: {"<", levelCompare}, Le: {"<=", levelCompare}, Gt: {">", levelCompare}, Ge: {">=", levelCompare},
	In: {"IN", levelCompare}, AnyEqual: {"IN", levelCompare}, Like: {"LIKE", levelCompare}, Glob: {"GLOB", levelCompare},
	BitAnd: {"&", levelBits}, BitOr: {"|", levelBits}, ShiftLeft: {"<<", levelBits}, ShiftRight: {">>", levelBits},
	Add: {"+", levelSum}, Subtract: {"-", levelSum},
	Multiply: {"*", levelProduct}, Divide: {"/", levelProduct}, Remainder: {"%", levelProduct},
	Concat: {"||", levelConcat},
}

// Format returns e in the likeness of SQL, for people to read. It leaves out implicit conversions.
func Format(e *Expr, name func(ColumnID) string) string {
	f := formatter{name: name}
	f.within(levelOr, e)
	return f.String()
}

type formatter struct {
	strings.Builder
	name func(ColumnID) string
}

func (f *formatter) write(texts ...string) {
	for _, text := range texts {
		f.WriteString(text)
	}
}

// within formats e for a place that binds at least as tightly as level.
func (f *formatter) within(level int, e *Expr) {
	for e.Op == Coerce || e.Op == Plain || e.Op == Stored || e.Op == Compared || e.Op == Unnested {
		e = e.Args[0]
	}
	op, isOperator := operators[e.Op]
	if !isOperator && isArrow(e.Name) {
		op.symbol, op.level = e.Name, levelConcat
		isOperator = true
	}
	switch {
	case !isOperator:
		f.atom(e)
	case op.level < level:
		f.write("(")
		f.operator(e, op.symbol, op.level)
		f.write(")")
	default:
		f.operator(e, op.symbol, op.level)
	}
}

func (f *formatter) atom(e *Expr) {
	switch e.Op {
	case Const:
		f.write(e.Value.String())
	case Param:
		f.write(cmp.Or(e.Name, "?"+strconv.Itoa(e.Param+1)))
	case Column:
		f.write(f.name(e.Column))
	case BitNot:
		f.write("~")
		f.within(levelAtom, e.Args[0])
	case Cast:
		f.write("CAST(")
		f.within(levelOr, e.Args[0])
		f.write(" AS ", e.Affinity.String(), ")")
	case Elements:
		f.elements(e)
	case Element:
		f.write(e.Name)
	case Case:
		f.branches(e.Args)
	default:
		f.write(e.Name)
		f.list(e.Args)
	}
}

func (f *formatter) operator(e *Expr, symbol string, level int) {
	switch e.Op {
	case And, Or:
		f.join(level, e.Args, " "+symbol+" ")
		return
	case Not:
		f.write("NOT ")
		f.within(levelAtom, e.Args[0])
		return
	}
	left := level
	switch {
	case e.Collation != value.Binary:
		left, symbol = levelAtom, "COLLATE "+e.Collation.String()+" "+symbol
	case level == levelCompare:
		left++
	}
	f.within(left, e.Args[0])
	f.write(" ", symbol)
	switch {
	case e.Op == In || e.Op == AnyEqual:
		f.write(" ")
		f.list(e.Args[1:])
	case len(e.Args) > 1:
		f.write(" ")
		f.join(level+1, e.Args[1:], " ESCAPE ")
	}
}

func (f *formatter) elements(e *Expr) {
	if len(e.Args) > 2 {
		f.within(levelAtom, e.Args[2])
		f.write(" OF ")
	}
	f.write(cmp.Or(e.Name, jsonEach))
	if path := e.Args[1]; path.Op == Const && value.Identical(path.Value, value.NewText("$")) {
		f.list(e.Args[:1])
	} else {
		f.list(e.Args[:2])
	}
	if len(e.Args) > 2 && !Equal(e.Args[3], NewAnd()) {
		f.write(" WHERE ")
		f.within(levelAtom, e.Args[3])
	}
}

func (f *formatter) branches(args []*Expr) {
	f.write("CASE")
	for ; len(args) >= 2; args = args[2:] {
		f.write(" WHEN ")
		f.join(levelOr, args[:2], " THEN ")
	}
	if len(args) == 1 {
		f.write(" ELSE ")
		f.within(levelOr, args[0])
	}
	f.write(" END")
}

func (f *formatter) list(args []*Expr) {
	f.write("(")
	f.join(levelOr, args, ", ")
	f.write(")")
}

func (f *formatter) join(level int, args []*Expr, separator string) {
	for i, arg := range args {
		if i > 0 {
			f.write(separator)
		}
		f.within(level, arg)
	}
}
