package pgschema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// List returns the tables and views that a replica has, by name.
func List(conn *sqlite.Conn) ([]*Relation, error) {
	rows, err := conn.Rows("SELECT name, sql FROM sqlite_schema WHERE type = 'view' AND name GLOB '" + Prefix + "relation *'")
	if err != nil {
		return nil, err
	}
	var relations []*Relation
	for _, row := range rows {
		r, err := Read[Relation](func(string) string { return row[1].AsText() }, row[0].AsText())
		if err != nil {
			return nil, err
		} else if r.Unavailable == "" {
			relations = append(relations, r)
		}
	}
	slices.SortFunc(relations, func(a, b *Relation) int { return strings.Compare(a.Name.Label(), b.Name.Label()) })
	return relations, nil
}

var lowerCaseWord = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// Label returns the name for a list that people read: without the schema public, and with few quotes.
func (n Name) Label() string {
	quote := func(part string) string {
		if lowerCaseWord.MatchString(part) {
			return part
		}
		return schema.Quote(part)
	}
	if n.Schema == "public" {
		return quote(n.Name)
	}
	return quote(n.Schema) + "." + quote(n.Name)
}
