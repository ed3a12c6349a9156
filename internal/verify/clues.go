package verify

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/value"
)

// constants returns the literals and the parameters of q, with values that match those that are patterns.
func constants(q Query) []value.Value {
	found := slices.Clone(q.Args.Positional)
	for _, name := range slices.Sorted(maps.Keys(q.Args.Named)) {
		found = append(found, q.Args.Named[name])
	}
	if stmt, err := parser.ParseStatement(q.SQL); err == nil {
		ast.Walk(stmt, func(n ast.Node) bool {
			if literal, ok := n.(*ast.Literal); ok && strings.HasPrefix(literal.Raw, "'") {
				found = append(found, value.NewText(literal.Value))
			} else if ok {
				found = append(found, number(literal.Raw))
			}
			return true
		})
	}
	wildcards := strings.NewReplacer("%", "", "*", "", "_", "x", "?", "x")
	for _, v := range found {
		if v.Kind() == value.Text && strings.ContainsAny(v.Bytes(), "%*") {
			found = append(found, value.NewText(wildcards.Replace(v.Bytes())))
		}
	}
	return slices.DeleteFunc(found, value.Value.IsNull)
}

// number returns NULL if text is no number.
func number(text string) value.Value {
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.NewInt(i)
	} else if f, err := strconv.ParseFloat(text, 64); err == nil {
		return value.NewReal(f)
	}
	return value.Value{}
}

// scalar returns v, or if it is a JSON array or object, one of the values at its leaves.
func (w *Writer) scalar(v value.Value) value.Value {
	if v.Kind() != value.Text || !strings.HasPrefix(v.Bytes(), "[") && !strings.HasPrefix(v.Bytes(), "{") {
		return v
	}
	for doc, _ := parseJSON(v.Bytes()); ; {
		switch node := doc.(type) {
		case []any:
			doc = pick(w, node)
		case map[string]any:
			doc = node[pick(w, slices.Sorted(maps.Keys(node)))]
		case string:
			return value.NewText(node)
		case json.Number:
			return number(string(node))
		default:
			return v
		}
	}
}

// clue returns a value that rows which matter to the queries are likely to hold, or NULL.
func (w *Writer) clue() value.Value {
	switch w.random.IntN(4) {
	case 0:
		return pick(w, w.constants)
	case 1:
		// These lead, through the keys that it holds, to the rows that such a row joins.
		return pick(w, pick(w, w.effective).values)
	}
	return w.scalar(pick(w, pick(w, pick(w, w.watches).Live.Rows)))
}

// alike reports whether a and b could be values of one column.
func alike(a, b value.Value) bool {
	return a.Kind() == b.Kind() || a.Kind() == value.Real && b.Kind() == value.Integer
}

// pick returns one of items, or the zero value if there is none.
func pick[T any](w *Writer, items []T) (item T) {
	if len(items) > 0 {
		item = items[w.random.IntN(len(items))]
	}
	return item
}
