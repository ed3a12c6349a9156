package signature

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/proto"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/typegen"
)

// arguments is what is known of a name's parameters, by their keys.
type arguments struct {
	typegen.Params
	types map[string]*types.Type
	// tested has those to which the SQL gives NULL a meaning. stored has those that it stores, and whether always where NULL may be.
	tested, stored map[string]bool
	// optional says of each whether it appears only beside ":x IS NULL OR", where a client can have it skipped.
	optional map[string]bool
}

func newArguments(lists [][]string) *arguments {
	return &arguments{typegen.NewParams(lists), map[string]*types.Type{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
}

func (a *arguments) mayBeNull(e *named.Entry, key string) bool {
	return typegen.MayLackClaim(e, key) || a.accepted(key).Has(typeset.Null|typeset.AnyJSON)
}

// accepted returns what a client may give for a parameter.
func (a *arguments) accepted(key string) typeset.Set {
	t, nullable := a.types[key], a.tested[key] || a.stored[key] || a.optional[key]
	switch {
	case t == nil:
		return typeset.Of(typeset.AnyJSON | typeset.Blob)
	case t.Kind == types.Bytea:
		return typeset.Of(typeset.Blob).OrNullIf(nullable)
	}
	return input(t).OrNullIf(nullable)
}

// input returns the JSON that is read as a type.
func input(t *types.Type) typeset.Set {
	switch k := t.Kind; {
	case k == types.Array:
		return typeset.ArrayOf(input(t.Element))
	case k == types.Record || k == types.Opaque:
		return typeset.Of(typeset.Text)
	case k.IsFloat():
		return typeset.Of(typeset.Real | typeset.Text)
	case k == types.Enum:
		return typeset.OneOf(t.Labels...)
	}
	return t.Plain().JSONSet(t.StoredSet())
}

// assignment is a parameter that a statement stores in a column. That is given by its name, or else by its position.
type assignment struct {
	key      string
	table    *pg.RangeVar
	column   string
	position int
}

// findNulls notes the parameters of a statement that it tests for NULL, and returns those that it stores.
func (a *arguments) findNulls(statement int, s *params.Statement) (assignments []assignment, err error) {
	tree, err := pg.Parse(s.SQL) // in which the parameters have their numbers
	if err != nil {
		return nil, err
	}
	keyOf := func(n *pg.Node) (string, bool) {
		if ref := paramIn(n); ref != nil {
			return a.Key(statement, int(ref.Number)-1), true
		}
		return "", false
	}
	test := func(nodes ...*pg.Node) {
		for _, n := range nodes {
			if key, ok := keyOf(n); ok {
				a.tested[key] = true
			}
		}
	}
	assign := func(table *pg.RangeVar, column string, position int, n *pg.Node) {
		if key, ok := keyOf(n); ok {
			assignments = append(assignments, assignment{key, table, column, position})
		}
	}
	set := func(table *pg.RangeVar, targets []*pg.Node) {
		for _, target := range targets {
			assign(table, target.GetResTarget().GetName(), 0, target.GetResTarget().GetVal())
		}
	}
	params.Walk(tree, func(node proto.Message) {
		switch n := node.(type) {
		case *pg.NullTest:
			test(n.Arg)
		case *pg.CoalesceExpr:
			test(n.Args[:len(n.Args)-1]...)
		case *pg.A_Expr:
			if n.Kind == pg.A_Expr_Kind_AEXPR_DISTINCT || n.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT {
				test(n.Lexpr, n.Rexpr)
			}
		case *pg.UpdateStmt:
			set(n.Relation, n.TargetList)
		case *pg.InsertStmt:
			set(n.Relation, n.OnConflictClause.GetTargetList())
			for _, row := range insertedRows(n.SelectStmt.GetSelectStmt()) {
				for i, cell := range row {
					column := ""
					if i < len(n.Cols) {
						column = n.Cols[i].GetResTarget().GetName()
					}
					assign(n.Relation, column, i, cell)
				}
			}
		}
	})
	a.findOptional(statement, tree)
	return assignments, nil
}

// paramIn returns the parameter that an expression is, with any casts, or nil.
func paramIn(n *pg.Node) *pg.ParamRef {
	for n.GetTypeCast() != nil {
		n = n.GetTypeCast().Arg
	}
	return n.GetParamRef()
}

// findOptional brings a.optional up to date with one more statement.
func (a *arguments) findOptional(statement int, tree *pg.ParseResult) {
	isNullParam := func(n *pg.Node) bool {
		test := n.GetNullTest()
		return test.GetNulltesttype() == pg.NullTestType_IS_NULL && paramIn(test.GetArg()) != nil
	}
	skipped := map[proto.Message]bool{}
	params.Walk(tree, func(node proto.Message) {
		if or, _ := node.(*pg.BoolExpr); or.GetBoolop() == pg.BoolExprType_OR_EXPR && slices.ContainsFunc(or.GetArgs(), isNullParam) {
			params.Walk(or, func(inner proto.Message) { skipped[inner] = true })
		}
	})
	params.Walk(tree, func(node proto.Message) {
		if ref, ok := node.(*pg.ParamRef); ok {
			key := a.Key(statement, int(ref.Number)-1)
			soFar, seen := a.optional[key]
			a.optional[key] = skipped[ref] && (soFar || !seen)
		}
	})
}

// insertedRows returns the expressions of each row of VALUES, or those of a SELECT. The query may be nil.
func insertedRows(query *pg.SelectStmt) (rows [][]*pg.Node) {
	var selected []*pg.Node
	for _, target := range query.GetTargetList() {
		selected = append(selected, target.GetResTarget().GetVal())
	}
	for _, list := range query.GetValuesLists() {
		rows = append(rows, list.GetList().GetItems())
	}
	return append(rows, selected)
}
