package dialect

import (
	"cmp"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// content returns the message that a node wraps.
func content(n *pg.Node) protoreflect.Message {
	wrapper := n.ProtoReflect()
	return wrapper.Get(wrapper.WhichOneof(wrapper.Descriptor().Oneofs().Get(0))).Message()
}

// location returns the offset of a node in the text, or -1.
func location(n *pg.Node) int32 {
	if subscripted := n.GetAIndirection(); subscripted != nil {
		return location(subscripted.Arg)
	} else if located, ok := content(n).Interface().(interface{ GetLocation() int32 }); ok {
		return located.GetLocation()
	}
	return -1
}

var constructNames = map[string]string{
	"GroupingSet": "ROLLUP, CUBE or GROUPING SETS", "GroupingFunc": "GROUPING", "NamedArgExpr": "a named argument",
	"RangeTableSample": "TABLESAMPLE", "RangeTableFunc": "XMLTABLE", "JsonTable": "JSON_TABLE", "SetToDefault": "DEFAULT",
	"JsonObjectConstructor": "JSON_OBJECT", "JsonArrayConstructor": "JSON_ARRAY", "JsonArrayQueryConstructor": "JSON_ARRAY",
	"JsonObjectAgg": "JSON_OBJECTAGG", "JsonArrayAgg": "JSON_ARRAYAGG", "JsonIsPredicate": "IS JSON", "JsonParseExpr": "JSON()",
	"JsonFuncExpr": "JSON_VALUE, JSON_QUERY or JSON_EXISTS", "JsonScalarExpr": "JSON_SCALAR", "JsonSerializeExpr": "JSON_SERIALIZE",
	"XmlExpr": "XML", "XmlSerialize": "XMLSERIALIZE",
}

// constructName names a node that is refused.
func constructName(n *pg.Node) string {
	name := string(content(n).Descriptor().Name())
	return cmp.Or(constructNames[name], "the construct "+name)
}

// words returns the parts of a name. A star is "".
func words(nodes []*pg.Node) []string {
	list := make([]string, len(nodes))
	for i, n := range nodes {
		list[i] = n.GetString_().GetSval()
	}
	return list
}

func last[T any](list []T) T { return list[len(list)-1] }

// resultName returns what Postgres calls a result column that has no alias. A weak name gives way to that of a cast.
func resultName(n *pg.Node) (name string, strong bool) {
	switch n := n.GetNode().(type) {
	case *pg.Node_ColumnRef:
		names := words(n.ColumnRef.Fields)
		return cmp.Or(last(names), names[max(len(names)-2, 0)]), true
	case *pg.Node_AIndirection:
		for _, step := range words(n.AIndirection.Indirection) {
			name = cmp.Or(step, name)
		}
		if name == "" {
			return resultName(n.AIndirection.Arg)
		}
		return name, true
	case *pg.Node_FuncCall:
		return last(words(n.FuncCall.Funcname)), true
	case *pg.Node_TypeCast:
		return strongName(n.TypeCast.Arg, last(words(n.TypeCast.TypeName.Names)))
	case *pg.Node_CaseExpr:
		return strongName(n.CaseExpr.Defresult, "case")
	case *pg.Node_CollateClause:
		return resultName(n.CollateClause.Arg)
	case *pg.Node_SubLink:
		return subqueryName(n.SubLink)
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif", true
		}
	case *pg.Node_AArrayExpr:
		return "array", true
	case *pg.Node_RowExpr:
		return "row", true
	case *pg.Node_CoalesceExpr:
		return "coalesce", true
	case *pg.Node_MinMaxExpr:
		return strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_")), true
	case *pg.Node_SqlvalueFunction:
		return strings.ToLower(keywordName(n.SqlvalueFunction)), true
	}
	return "?column?", false
}

func strongName(n *pg.Node, otherwise string) (string, bool) {
	if name, strong := resultName(n); strong {
		return name, true
	}
	return otherwise, false
}

// starColumn is the name that a scalar subquery has until it is known what its * stands for.
const starColumn = "\x00"

func subqueryName(n *pg.SubLink) (string, bool) {
	switch n.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "exists", true
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "array", true
	case pg.SubLinkType_EXPR_SUBLINK:
		stmt := n.Subselect.GetSelectStmt()
		for stmt.Larg != nil {
			stmt = stmt.Larg
		}
		if len(stmt.TargetList) == 0 {
			return "column1", true
		}
		target := stmt.TargetList[0].GetResTarget()
		if isStar(target.Val) {
			return starColumn, true
		}
		name, _ := resultName(target.Val)
		return cmp.Or(target.Name, name), true
	}
	return "?column?", false
}

func isStar(n *pg.Node) bool {
	ref := n.GetColumnRef()
	return ref != nil && last(ref.Fields).GetAStar() != nil
}

func keywordName(n *pg.SQLValueFunction) string {
	return strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N")
}
