package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
)

var (
	errPairs = errors.New("json_object() requires an even number of arguments")
	errLabel = errors.New("json_object() labels must be TEXT")
)

var (
	arrayLayout = &value.Layout{Form: value.Array}
	emptyArray  = value.NewDoc(arrayLayout.Of(nil))
	emptyObject = value.NewDoc(value.NewOwnDoc(value.Object, nil, nil))
)

func isJSONFunction(name string) bool { return strings.HasPrefix(name, "json") }

// BuildsJSON reports whether e is a call of json, json_array or json_object.
func BuildsJSON(e *Expr) bool {
	return e.Op == Call && (e.Name == "json" || e.Name == "json_array" || e.Name == "json_object")
}

// Member returns v as json_array would hold it, fit to be a member of a Doc.
func Member(env *Env, v value.Value) value.Value {
	switch {
	case isBlob(v):
		// Only SQLite can tell whether it is JSONB.
		array := askHost(env, "SELECT json_array(?1)", value.Row{v})
		if array.IsNull() {
			return null
		}
		text := array.Bytes()
		return value.NewJSON(text[1 : len(text)-1])
	case v.Doc() != nil && !v.IsJSON():
		return value.NewText(v.Bytes())
	}
	return v
}

func toJSON(args []Func) Func {
	x := args[0]
	return func(env *Env, row value.Row) value.Value {
		v := x(env, row)
		switch isText := v.Kind() == value.Text; {
		case v.IsNull():
			return null
		case v.Doc() != nil:
			return value.NewDoc(v.Doc())
		case isText && v.Bytes() == "[]":
			return emptyArray
		case isText && v.Bytes() == "{}":
			return emptyObject
		}
		if minified, ok := jsonscan.Parse(v).JSON(); ok && int64(len(minified.Bytes())) < env.maxLength() {
			return minified
		}
		return askHost(env, normalizeSQL, value.Row{v})
	}
}

// NewDoc returns d, whose members are about length bytes as text. It fails if a function could not be given that text.
func (c *Context) NewDoc(d *value.Doc, length int64) value.Value {
	for _, key := range d.Keys {
		length += int64(len(key)) * int64(max(d.List.Len(), 1))
	}
	if length > c.maxLength() {
		c.Fail(ErrTooBig)
		return null
	}
	d.Length = uint32(length)
	return value.NewDoc(d)
}

func jsonArray(members Members) Func {
	return func(env *Env, row value.Row) value.Value {
		values := members(env, row)
		return env.NewDoc(arrayLayout.Of(values), values.Length())
	}
}

// Members evaluates the members of an array or an object.
type Members func(env *Env, row value.Row) value.Row

// CompileMembers is Compile for members. If they are a run of columns, they share the row's memory.
func CompileMembers(exprs []*Expr, locate func(ColumnID) Slot) Members {
	args := compiler{locate}.compileAll(exprs)
	copied := func(env *Env, row value.Row) value.Row {
		list := make(value.Row, len(args))
		for i, arg := range args {
			list[i] = Member(env, arg(env, row))
		}
		return list
	}
	var first int
	for i, e := range exprs {
		if e.Op != Column || locate(e.Column).Outer || i > 0 && locate(e.Column).Index != first+i {
			return copied
		}
		first = locate(exprs[0].Column).Index
	}
	width := len(exprs)
	return func(env *Env, row value.Row) value.Row {
		run := row[first : first+width]
		for _, v := range run {
			if env.Fleeting || isBlob(v) || v.Doc() != nil && !v.IsJSON() {
				return copied(env, row)
			}
		}
		return run
	}
}

// ObjectOf returns the keys and the members of the only one of args, if that is a json_object with some, and constant keys.
func ObjectOf(args []*Expr) (keys []string, members []*Expr, ok bool) {
	if len(args) != 1 || args[0].Op != Call || args[0].Name != "json_object" || len(args[0].Args)%2 != 0 {
		return nil, nil, false
	}
	for pair := range slices.Chunk(args[0].Args, 2) {
		if pair[0].Op != Const || pair[0].Value.Kind() != value.Text {
			return nil, nil, false
		}
		keys, members = append(keys, pair[0].Value.Bytes()), append(members, pair[1])
	}
	return keys, members, keys != nil
}

func (c compiler) jsonObject(e *Expr) Func {
	if len(e.Args)%2 != 0 {
		return func(env *Env, _ value.Row) value.Value { return fail(env, errPairs) }
	}
	var (
		labels []Func
		values []*Expr
	)
	for pair := range slices.Chunk(e.Args, 2) {
		labels, values = append(labels, c.compile(pair[0])), append(values, pair[1])
	}
	members := CompileMembers(values, c.locate)
	if keys, _, constant := ObjectOf([]*Expr{e}); constant {
		layout := &value.Layout{Form: value.Object, Keys: keys}
		return func(env *Env, row value.Row) value.Value {
			values := members(env, row)
			return env.NewDoc(layout.Of(values), values.Length())
		}
	}
	return func(env *Env, row value.Row) value.Value {
		keys := objectKeys(env, row, labels)
		if keys == nil {
			return fail(env, errLabel)
		}
		values := members(env, row)
		return env.NewDoc(value.NewOwnDoc(value.Object, keys, values), values.Length())
	}
}

// objectKeys returns nil if a label is not TEXT.
func objectKeys(env *Env, row value.Row, labels []Func) []string {
	keys := make([]string, len(labels))
	for i, label := range labels {
		v := label(env, row)
		if v.Kind() != value.Text {
			return nil
		}
		keys[i] = v.Bytes()
	}
	return keys
}
