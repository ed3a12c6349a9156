package dialect

import (
	"regexp"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/logical"
)

// IndexTerm is a term of an index in Postgres.
type IndexTerm struct {
	// SQL is a column's name in quotes, or an expression.
	SQL  string
	Desc bool
}

// Indexes returns the lists of terms, in SQLite's SQL, of the indexes that serve a table as one in Postgres does. They end before
// the first term that cannot be translated. views need not have the table itself.
//
// The first list serves equality. Text in the order of a locale is equal by its bytes and sorted by a key, so each such term gets a
// further list, which has sort keys from there on.
func Indexes(views pgschema.Views, table *pgschema.Relation, terms []IndexTerm) (lists []string) {
	var equal, sorted []string
	for _, term := range terms {
		byEquality, byOrder, err := indexKeys(views, table, term.SQL)
		if err != nil {
			break
		}
		direction := map[bool]string{true: " DESC"}[term.Desc]
		equal, sorted = append(equal, byEquality+direction), append(sorted, byOrder+direction)
	}
	if equal != nil {
		lists = append(lists, strings.Join(equal, ", "))
	}
	for i := range equal {
		if equal[i] != sorted[i] {
			lists = append(lists, strings.Join(append(equal[:i:i], sorted[i:]...), ", "))
		}
	}
	return lists
}

func indexKeys(views pgschema.Views, table *pgschema.Relation, sql string) (byEquality, byOrder string, err error) {
	t := newTranslator(sql, views)
	defer t.catch(&err)
	t.readDatabase()
	defer t.inside("an index", -1)()
	e := t.known(t.expr(t.parseExpr(sql), t.tableScope(table, "", "an index")))
	if e.constant || e.typ.Kind == types.JSONB || strings.Contains(e.sql, "SELECT ") {
		t.refuse(-1, "this term")
	}
	// A column that no query can sort still finds the rows of changes.
	if e.column != nil && (!hasInput(e.typ) || e.typ.Kind == types.Opaque || e.typ.Scalar().Collation.Unknown != "") {
		return e.sql, e.sql, nil
	}
	byEquality = t.equalityKey(e)
	if e.typ.Kind == types.Array {
		return byEquality, byEquality, nil
	}
	return byEquality, t.sortKey(e), nil
}

// advisor returns what words an index on one of some tables as Postgres would make it.
func advisor(relations map[pgschema.Name]*pgschema.Relation) logical.Advisor {
	byTable := map[string]*pgschema.Relation{}
	for _, r := range relations {
		if r != nil {
			byTable[r.Table] = r
		}
	}
	return func(table *schema.Table, terms value.Order) string {
		r := byTable[table.Name]
		var list []string
		for _, term := range terms {
			for _, c := range r.Columns {
				if c.Stored == table.Columns[term.Column].Name {
					list = append(list, identifier(c.Name)+map[bool]string{true: " DESC"}[term.Desc])
				}
			}
		}
		return "CREATE INDEX ON " + identifier(r.Name.Schema) + "." + identifier(r.Name.Name) + " (" + strings.Join(list, ", ") + ")"
	}
}

// identifier returns a name in quotes, unless Postgres reads it rightly without.
func identifier(name string) string {
	scanned, err := pg.Scan(name)
	if err == nil && plainName.MatchString(name) && scanned.Tokens[0].KeywordKind <= pg.KeywordKind_UNRESERVED_KEYWORD {
		return name
	}
	return schema.Quote(name)
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
