package dialect

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Outline is a translation that is read and never run. Every value that it shows, alone or in JSON, goes through a function that
// is told its type. So what can be NULL, and the shape of its JSON, can be inferred as for any SQL of SQLite, with Outcome.
type Outline struct {
	// SQL has each column as JSON.
	SQL             string
	Columns, Params []types.Field
}

// Outline is Translate for an Outline.
func (Postgres) Outline(sql string, views func(name string) string) (_ *Outline, err error) {
	t := newTranslator(sql, views)
	defer t.catch(&err)
	t.clock, t.outlining = true, true
	t.readDatabase()
	result := t.query(t.parse(t.numberParams(sql)), nil)

	var names, shown []string
	for _, c := range result.columns {
		text, _ := t.shown(t.known(c.expr))
		names, shown = append(names, c.name), append(shown, text)
	}
	outline := &Outline{SQL: result.render(shown, nil)}
	for i, name := range wire.UniqueNames(names) {
		typ := t.known(result.columns[i].expr).typ
		if typ == rowType {
			typ = types.Of(types.JSON)
		}
		outline.Columns = append(outline.Columns, types.Field{Name: name, Type: typ})
	}
	for _, p := range t.params {
		outline.Params = append(outline.Params, types.Field{Name: p.name, Type: cmp.Or(p.typ, textType)})
	}
	return outline, nil
}

var overloadsByName = sync.OnceValue(func() map[string]*builtin.Overload {
	all := map[string]*builtin.Overload{}
	for _, o := range builtin.All() {
		all[functionName(o)] = o
	}
	return all
})

// Outcome returns the values of a call in an Outline, unless the function is SQLite's own. An aggregate is taken to have rows.
func Outcome(name string, args []typeset.Set) (typeset.Set, bool) {
	mayBeNull := slices.ContainsFunc(args, func(arg typeset.Set) bool { return arg.Has(typeset.Null) })
	if o := overloadsByName()[name]; o != nil {
		return overloadOutcome(o, args, mayBeNull), true
	} else if support[name] == nil && name != onlyRow {
		return typeset.Set{}, false
	}
	x, anything := args[0], typeset.Of(typeset.Numbers|typeset.Text)
	switch name {
	case toJSON:
		typ, err := types.Described(last(args).Texts[0])
		if err != nil {
			return typeset.Unknown, true
		}
		return typeset.Holding(typeset.Document, typ.JSONSet(x.Without(typeset.Null))).OrNullIf(mayBeNull), true
	case toJSONString:
		return typeset.Of(typeset.Text).OrNullIf(mayBeNull), true
	case onlyRow, requireASCII:
		return x, true
	case requireName:
		return x.Without(typeset.Null), true
	case inRange:
		return x.Keeping(typeset.Integer | typeset.Null), true
	case unlessEmpty:
		return x.OrNullIf(!x.NonEmpty), true
	case withoutRepeats:
		pairs := x.Parsed().Elements()
		if pairs.Has(typeset.AnyJSON) {
			return typeset.Unknown, true
		}
		list := typeset.Holding(typeset.Document, typeset.ArrayOf(last(pairs.Items)))
		list.NonEmpty = x.NonEmpty
		return list, true
	case joinStrings:
		mayBeNull = !x.NonEmpty || x.Parsed().Elements().Has(typeset.Null|typeset.AnyJSON)
	case greatest, least:
		mayBeNull = !slices.ContainsFunc(args[:len(args)-1], func(arg typeset.Set) bool { return !arg.Has(typeset.Null) })
	case fieldOf, hasElement, percentile, scalarText:
		mayBeNull = true
	}
	return anything.OrNullIf(mayBeNull), true
}

func overloadOutcome(o *builtin.Overload, args []typeset.Set, mayBeNull bool) typeset.Set {
	switch {
	case o.Result == nil: // an array of its rows
		return typeset.Of(typeset.Text).OrNullIf(true)
	case o.Name == builtin.Cast && o.Args[0].Kind.IsJSON() && o.Result.Kind.IsJSON():
		return args[0]
	case o.Name == "concat":
		mayBeNull = false
	case o.Name == "concat_ws" || o.Name == "format":
		mayBeNull = args[0].Has(typeset.Null)
	}
	return o.Result.StoredSet().OrNullIf(mayBeNull || givesNull(o))
}

// partial are the functions and operators that can give NULL when no argument is.
var partial = []string{
	"->", "->>", "#>", "#>>", "jsonb subscript",
	"json_extract_path", "json_extract_path_text", "jsonb_extract_path", "jsonb_extract_path_text",
	"array element", "array_position", "array_ndims", "array_dims", "array_length", "array_lower", "array_upper",
	"regexp_match", "regexp_substr", "scale", "min_scale", "extract", "date_part", "to_char", "numeric part",
}

func givesNull(o *builtin.Overload) bool {
	switch {
	case o.Name == builtin.Cast: // of JSON's null, and of an infinity
		return o.Args[0].Kind == types.JSONB || o.Result.Kind == types.Time
	case o.Name == "substring":
		return o.Args[1].Kind.IsString() // a pattern
	case o.Name == "split_part":
		return o.Args[0].Kind == types.Citext
	case o.New != nil: // the spread of a sample needs two rows
		return o.Name != "sum" && o.Name != "avg" && !strings.HasSuffix(o.Name, "_pop")
	}
	return slices.Contains(partial, o.Name)
}
