package generate

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// documents is the family of json_each, json_tree and extraction, over the table doc.
//
// Wherever a document has them, $.k is a scalar, $.tags is an array of scalars or a number, and $.items is an array
// of arrays and objects. So those last two can be expanded again with no guard, which a string could not.
type documents struct {
	*generator
	table *table
	// element describes the scalars in documents, and spellings has them as JSON.
	element   expr
	spellings []string
	// lists, bodies and malformed are the documents that columns and parameters hold.
	lists, bodies, malformed []value.Value
}

func (g *generator) newDocuments() family {
	d := &documents{generator: g}
	d.element.domain = pick(g, smallInts, smallInts, words, slices.Concat(ints(1, 2), numerals[:4], words[:3], quarters[2:5]))
	for _, v := range d.element.domain {
		d.element.traits |= traitsOf(v)
		d.spellings = append(d.spellings, strings.ReplaceAll(v.String(), "'", `"`))
	}
	d.spellings = append(d.spellings, "null")
	if d.element.mixed() {
		d.spellings = append(d.spellings, "true", "false", `"\u0061"`, "1e0")
		d.element.traits |= reals
	}
	d.lists = repeat(g, 12, 12, func() value.Value { return d.encode(d.array()) })
	d.bodies = repeat(g, 14, 14, func() value.Value { return d.encode(d.body()) })
	d.malformed = append(valuesOf(value.NewText, "[1,", "", "a", `{"k":1,"tags":[1]`, "[1] 2"), value.NewBlob("\xff"))

	holding := func(name string, as role, domain []value.Value) column {
		definition := optional(text(strings.TrimSpace(name + " " + pick(g, "TEXT", "TEXT", "BLOB", ""))))
		return column{name: name, expr: expr{node: definition, traits: texts | blobs, affinity: unknownAffinity, domain: domain, role: as}}
	}
	d.table = &table{name: "doc", relation: relation{rows: pick(g, smallTable, smallTable, smallTable, 30)}}
	g.addTable(d.table, holding("list", jsonList, d.lists), holding("body", jsonBody, d.bodies),
		holding("raw", jsonRaw, slices.Concat(d.bodies, d.lists[:4], sample(g, 3, d.malformed))))
	g.setup = append(g.setup, g.fill(d.table),
		g.maybe(25, "CREATE INDEX doc_k ON doc (body ->> '$.k');", "CREATE INDEX doc_k ON doc (json_extract(body, '$.k'));"))
	return d
}

func (g *documents) spelling() string { return pick(g, g.spellings...) }

func (g *documents) array() string { return "[" + strings.Join(repeat(g, 0, 4, g.spelling), ",") + "]" }

func (g *documents) object(depth int) string {
	members := []string{`"k":` + g.spelling(), `"tags":` + pick(g, g.array(), g.array(), g.array(), "null", "3")}
	if depth > 0 {
		items := repeat(g, 0, 3, func() string { return pick(g, g.object(depth-1), g.object(depth-1), g.array()) })
		members = append(members, `"items":[`+strings.Join(items, ",")+"]")
	}
	if g.percent(15) {
		members = append(members, pick(g, `"k":`, `"a.b":`, `"1":`, `"":`)+g.spelling())
	}
	return "{" + strings.Join(sample(g, len(members)-g.weighted(3, 1), members), ",") + "}"
}

func (g *documents) body() string {
	return pick(g, g.object(1), g.object(1), g.object(1), g.object(1), g.object(0), g.array(), pick(g, g.spelling(), "{}"))
}

// encode returns a document as it is, or sometimes as JSON5 or JSONB.
func (g *documents) encode(doc string) value.Value {
	switch g.weighted(16, 2, 2) {
	case 1:
		return value.NewText(strings.NewReplacer(`"k":`, "k: ", `"tags":`, "'tags':", `"]`, `",]`, ",", ", /**/").Replace(doc))
	case 2:
		if binary, err := g.conn.Eval("SELECT jsonb(?)", value.Row{value.NewText(doc)}); err == nil {
			return binary
		}
	}
	return value.NewText(doc)
}

// write often edits one element, so that most of a document's rows stay as they were.
func (g *documents) write() *node {
	if g.percent(60) {
		return g.change(g.table)
	}
	if g.percent(15) { // or else a query with no guard would fail nearly always
		return sql("UPDATE OR IGNORE doc SET raw = % WHERE NOT json_valid(raw, 10);", pick(g, g.bodies...).String())
	}
	name, path := "list", "$"
	if g.percent(50) {
		name, path = "body", "$.tags"
	}
	element := sql("json('%')", g.spelling())
	edit := pick(g,
		sql("json_insert(%, '%[#]', %)", name, path, element),
		sql("json_replace(%, '%[%]', %)", name, path, g.number(0, 2), element),
		sql("json_remove(%, '%[%]')", name, path, pick(g, "0", "1", "#-1")))
	if name == "body" {
		edit = pick(g, edit, sql("json_set(body, '%', %)", pick(g, "$.k", "$.k", "$.items[0].k"), element),
			sql("%(body)", pick(g, "json", "jsonb")), text("json_remove(body, '$.items[0]')"))
	}
	return sql("UPDATE OR IGNORE doc SET % = % WHERE % AND length(%) < 200;", name, edit, g.target(g.table), name)
}
