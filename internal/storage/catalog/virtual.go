package catalog

import (
	"slices"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// shadowSuffixes lists the shadow tables of each module that is built in and has any.
var shadowSuffixes = map[string][]string{
	"fts5":      {"config", "content", "data", "docsize", "idx"},
	"rtree":     {"node", "parent", "rowid"},
	"rtree_i32": {"node", "parent", "rowid"},
	"geopoly":   {"node", "parent", "rowid"},
}

// ShadowOf returns the virtual table of which the named table is a shadow table, or nil. Like SQLite it goes by the name,
// so doc_content counts even if the FTS5 table doc did not create it.
func (c *Catalog) ShadowOf(name string) *Object {
	if o := c.objects[value.Fold(name)]; o == nil || o.Kind != Table {
		return nil
	}
	virtual, suffix := schema.SplitShadow(name)
	owner := c.objects[value.Fold(virtual)]
	if owner == nil || owner.Kind != Virtual {
		return nil
	}
	if module, _ := moduleArguments(owner.SQL); !slices.Contains(shadowSuffixes[module], suffix) {
		return nil
	}
	return owner
}

// Shadows returns the shadow tables of a virtual table.
func (c *Catalog) Shadows(virtual *Object) (shadows []*Object) {
	module, _ := moduleArguments(virtual.SQL)
	for _, suffix := range shadowSuffixes[module] {
		if o := c.objects[value.Fold(virtual.Name+"_"+suffix)]; o != nil && o.Kind == Table {
			shadows = append(shadows, o)
		}
	}
	return shadows
}

func describeVirtual(conn *sqlite.Conn, o *Object) (*schema.Table, error) {
	module, arguments := moduleArguments(o.SQL)
	v := &schema.Virtual{Module: module}
	switch {
	case module == "fts5":
		v.FullText = describeFullText(arguments)
	case module == "fts5vocab" && len(arguments) == 2: // only a temporary table may name a database too
		v.VocabularyOf = schema.Unquote(arguments[0])
	}
	v.Followed = v.FullText != nil || v.VocabularyOf != "" || module != "fts5" && shadowSuffixes[module] != nil
	if !v.Followed { // its module may not even be there to ask
		return schema.NewVirtual(o.Name, v), nil
	}
	columns, err := conn.Rows(`SELECT name, type FROM pragma_table_info(?1, 'main') ORDER BY cid`, value.NewText(o.Name))
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
		v.Columns = append(v.Columns, schema.Column{
			Name: row[0].AsText(), Type: row[1].AsText(), Affinity: value.AffinityOf(row[1].AsText()),
		})
	}
	return schema.NewVirtual(o.Name, v), nil
}

// moduleArguments returns the folded module of a CREATE VIRTUAL TABLE, and the text of each argument that is not empty.
func moduleArguments(create string) (module string, arguments []string) {
	tokens := lexer.Lex(create)
	using := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Kind == token.USING })
	if using < 0 {
		return "", nil
	}
	module = value.Fold(schema.Unquote(tokens[using+1].Text(create)))
	depth, first := 0, using+3
	for i := first; i < len(tokens) && depth >= 0; i++ {
		kind := tokens[i].Kind
		if depth == 0 && (kind == token.COMMA || kind == token.RP) {
			if first < i {
				arguments = append(arguments, create[tokens[first].Pos:tokens[i-1].End])
			}
			first = i + 1
		}
		switch kind {
		case token.LP:
			depth++
		case token.RP:
			depth--
		}
	}
	return module, arguments
}
