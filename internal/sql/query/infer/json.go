package infer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/typeset"
)

var anyJSON = typeset.Of(typeset.AnyJSON)

// built returns the outcome of a function that makes JSON.
func built(content typeset.Set) operand { return plain(typeset.Holding(typeset.Subtyped, content)) }

// document returns the JSON that a function reads from its argument, unless that is NULL.
func document(x operand) typeset.Set { return x.Without(typeset.Null).Parsed() }

func jsonFunction(name string, args []operand) operand {
	switch name {
	case "json_array":
		items := make([]typeset.Set, len(args))
		for i, x := range args {
			items[i] = x.Nested()
		}
		return built(typeset.TupleOf(items...))
	case "json_object":
		return built(object(args))
	case "jsonb_array", "jsonb_object":
		return plain(anyBlob)
	}
	if len(args) == 0 {
		return plain(typeset.Unknown)
	}
	x := args[0]
	if name == "json_quote" {
		return built(x.Nested())
	}
	x.usedAs(compared, anyJSON)
	switch name {
	case "json":
		return plain(built(document(x)).OrNullIf(anyNull(x)))
	case "json_extract":
		if len(args) == 2 {
			return extract(x, pathOf(args[1]), typeset.Subtyped)
		}
		return plain(built(typeset.ArrayOf(anyJSON)).OrNullIf(true))
	case "json_type":
		kinds := typeset.OneOf("null", "true", "false", "integer", "real", "text", "array", "object")
		return plain(kinds.OrNullIf(len(args) > 1 || anyNull(x)))
	case "json_array_length":
		return plain(sizes.OrNullIf(len(args) > 1 || anyNull(x)))
	case "json_set", "json_insert", "json_replace", "json_array_insert":
		return plain(built(anyJSON).OrNullIf(anyNull(x)))
	case "json_patch":
		anyOf(args...).usedAs(compared, anyJSON)
		return plain(built(anyJSON).OrNullIf(anyNull(args...)))
	case "json_remove":
		return plain(built(anyJSON).OrNullIf(true))
	case "jsonb", "jsonb_set", "jsonb_insert", "jsonb_replace", "jsonb_array_insert", "jsonb_patch", "jsonb_remove":
		return plain(anyBlob.OrNullIf(anyNull(args...) || name == "jsonb_remove"))
	}
	return plain(typeset.Unknown)
}

// object returns what json_object makes.
func object(args []operand) typeset.Set {
	var (
		members []typeset.Member
		all     typeset.Set
	)
	for pair := range slices.Chunk(args[:len(args)/2*2], 2) {
		pair[0].usedAs(hinted, anyText)
		member := pair[1].Nested()
		all = typeset.Union(all, member)
		if name, ok := onlyText(pair[0]); ok {
			members = append(members, typeset.Member{Name: wire.ValidText(name), Set: member})
		}
	}
	if len(members) < len(args)/2 {
		return typeset.RecordOf(all)
	}
	return typeset.ObjectOf(members...)
}

func onlyText(x operand) (string, bool) {
	if x.Kinds != typeset.Text || len(x.Texts) != 1 {
		return "", false
	}
	return x.Texts[0], true
}

// path is a way into JSON. If it is not known, it may lead anywhere.
type path struct {
	steps []step
	known bool
}

// step is to a member, or else to an element. A negative index counts from the end.
type step struct {
	name  string
	index int
}

var (
	pathStep = regexp.MustCompile(`^(?:\.([^."\[\\]+)|\."([^"\\]+)"|\[#?(-?\d{1,9})\])`)
	label    = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// pathOf reads a path such as $.tags[0].
func pathOf(x operand) path {
	x.usedAs(hinted, anyText)
	text, _ := onlyText(x)
	rest, rooted := strings.CutPrefix(text, "$")
	p := path{known: rooted}
	for rest != "" && p.known {
		match := pathStep.FindStringSubmatch(rest)
		if p.known = match != nil && !strings.HasPrefix(rest, "[#-0"); p.known {
			index, _ := strconv.Atoi(match[3]) // 0 for a name
			p.steps, rest = append(p.steps, step{match[1] + match[2], index}), rest[len(match[0]):]
		}
	}
	return p
}

// arrowPath reads the right side of -> or ->>, which may also be a bare name or index.
func arrowPath(x operand) path {
	if text, _ := onlyText(x); label.MatchString(text) {
		return path{[]step{{name: text}}, true}
	} else if x.constant && x.Kinds == typeset.Integer && x.Integers.Within(around(1<<30)) {
		return path{[]step{{index: int(x.Integers.Min)}}, true}
	}
	return pathOf(x)
}

// follow returns the JSON at the end of a path, and reports whether there may be none.
func (p path) follow(json typeset.Set) (found typeset.Set, mayLack bool) {
	if !p.known {
		return anyJSON, true
	}
	for _, s := range p.steps {
		switch m := json.Member(s.name); {
		case s.name == "" && json.Has(typeset.Array) && s.index >= 0 && s.index < len(json.Items):
			json, mayLack = json.Items[s.index], mayLack || !json.Only(typeset.Array)
		case s.name == "":
			json, mayLack = json.Elements(), true
		case json.Has(typeset.Object) && m != nil:
			json, mayLack = m.Set, mayLack || m.Optional || !json.Only(typeset.Object)
		default:
			json, mayLack = json.Entries(), true
		}
	}
	return json, mayLack
}

// reach returns an operand that tells the parameters of x what is expected at the end of a path into it.
func (p path) reach(x operand) (end operand) {
	if x.expect == nil || !p.known {
		return end
	}
	end.expect = func(u use) {
		inner := u.inJSON()
		optional := inner.Has(typeset.Null | typeset.AnyJSON)
		for _, s := range slices.Backward(p.steps) {
			if s.name == "" {
				inner = typeset.ArrayOf(anyJSON)
			} else {
				inner = typeset.ObjectOf(typeset.Member{Name: s.name, Set: inner, Optional: optional})
			}
		}
		x.usedAs(compared, inner)
	}
	end.usedAs(compared, anyJSON)
	return end
}

// extract returns the value of SQL at a path. An array or an object there is text of some kind.
func extract(x operand, p path, kind typeset.Kind) operand {
	found, mayLack := p.follow(document(x))
	result := p.reach(x)
	result.Set = found.Extracted(kind).OrNullIf(mayLack || anyNull(x))
	return result
}

func arrow(op ast.Operator, x, y operand) operand {
	x.usedAs(compared, anyJSON)
	p := arrowPath(y)
	if op == ast.OpPtr2 {
		return extract(x, p, typeset.Document)
	}
	p.reach(x)
	found, mayLack := p.follow(document(x))
	return plain(built(found).OrNullIf(mayLack || anyNull(x)))
}

var jsonTables = []string{"json_each", "json_tree", "jsonb_each", "jsonb_tree"}

// jsonTable returns the columns of json_each or one of its kin.
func jsonTable(name string, args []operand) []output {
	json, holder := anyJSON, operand{}
	if len(args) > 0 {
		p := path{known: true}
		if len(args) > 1 {
			p = pathOf(args[1])
		}
		json, _ = p.follow(document(args[0]))
		args[0].usedAs(compared, anyJSON)
		holder = p.reach(args[0])
	}
	if name != "json_each" {
		json, holder = anyJSON, operand{}
	}
	expectEach := func(each typeset.Set) {
		holder.usedAs(compared, typeset.Union(typeset.ArrayOf(each), typeset.RecordOf(each)))
	}
	expectEach(anyJSON)

	// A value that is no array or object gives one row, which has no key.
	children, keys := typeset.Union(json.Elements(), json.Entries(), json.Without(typeset.Containers)), typeset.Set{}
	if json.Has(typeset.Array | typeset.AnyJSON) {
		keys = sizes
	}
	if json.Has(typeset.Object | typeset.AnyJSON) {
		keys = typeset.Union(keys, anyText)
	}
	key := operand{Set: keys.OrNullIf(!json.Only(typeset.Containers)), expect: func(u use) {
		if u.set.Without(typeset.Null).Kinds == typeset.Text {
			holder.usedAs(compared, typeset.RecordOf(anyJSON))
		}
	}}
	// Whether an array or an object keeps its subtype depends on whether the plan sorts it.
	element := operand{Set: children.Extracted(typeset.Document | typeset.Subtyped), expect: func(u use) { expectEach(u.inJSON()) }}
	if strings.HasPrefix(name, "jsonb") {
		element.Set = typeset.Unknown
	}
	atom := operand{Set: children.Extracted(typeset.Document).Without(typeset.Document).OrNullIf(true), expect: element.expect}
	return []output{
		{name: "key", operand: key},
		{name: "value", operand: element},
		{name: "type", operand: jsonFunction("json_type", []operand{{}})},
		{name: "atom", operand: atom},
		{name: "id", operand: plain(sizes)},
		{name: "parent", operand: plain(sizes.OrNullIf(true))},
		{name: "fullkey", operand: plain(anyText)},
		{name: "path", operand: plain(anyText)},
		{name: "json", operand: plain(typeset.Unknown), hidden: true},
		{name: "root", operand: plain(typeset.Unknown), hidden: true},
		{name: "rowid", operand: plain(sizes), hidden: true},
	}
}
