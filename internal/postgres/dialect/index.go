package dialect

import (
	"github.com/freshet/freshet/internal/postgres/pgschema"
)

// IndexTerm is a term of an index in Postgres.
type IndexTerm struct {
	// SQL is a column's name in quotes, or an expression.
	SQL  string
	Desc bool
}

// Indexes returns the lists of terms, in SQLite's SQL, of the indexes that serve a table as one in Postgres does. They end before
// the first term that cannot be translated. views need not have the table itself.
func Indexes(views pgschema.Views, table *pgschema.Relation, terms []IndexTerm) []string {
	list := ""
	for _, term := range terms {
		if term.SQL[0] != '"' {
			break
		}
		list += ", " + term.SQL + map[bool]string{true: " DESC"}[term.Desc]
	}
	if list == "" {
		return nil
	}
	return []string{list[2:]}
}
