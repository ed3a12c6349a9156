package dialect

import (
	"errors"
	"regexp"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// These methods are for the server, which links no parser of Postgres and so finds them through interfaces of its own.

// Tokens implements named.Syntax.
func (Postgres) Tokens(sql string) ([][2]int, error) { return params.Tokens(sql) }

// Params implements named.Syntax.
func (Postgres) Params(sql string) []string {
	uses, _ := params.Find(sql) // what cannot be scanned cannot be run
	texts := make([]string, len(uses))
	for i, use := range uses {
		texts[i] = use.Text
	}
	return texts
}

// Classify implements named.Syntax.
func (Postgres) Classify(sql string, visit func(isQuery bool, offset int) error) error {
	statements, err := params.Split(sql)
	for s := range slices.Values(statements) {
		if err := s.Refusal(); err != nil {
			return err
		} else if err := visit(s.IsQuery(), s.Offset); err != nil {
			return err
		}
	}
	if fault, ok := errors.AsType[*query.Error](err); ok {
		uses, _ := params.Find(sql) // what cannot be scanned has none
		if i := slices.IndexFunc(uses, func(use params.Param) bool { return use.Offset == fault.Offset }); i >= 0 {
			fault.Message = numberedParam.ReplaceAllLiteralString(fault.Message, uses[i].Text)
		}
	}
	return err
}

// numberedParam is a parameter as the parser has seen it.
var numberedParam = regexp.MustCompile(`\$\d+`)

// Passing implements named.Syntax. Provisional descriptions lack so much that any fault may come of them.
func (Postgres) Passing(fault *query.Error, cat *catalog.Catalog) bool {
	if lack, ok := errors.AsType[*lackError](fault); ok {
		return lack.passing
	}
	view := cat.Find(pgschema.DatabaseView)
	if view == nil {
		return false
	}
	database, err := pgschema.Read[pgschema.Database](func(string) string { return view.SQL }, pgschema.DatabaseView)
	return err == nil && database.Provisional
}

// Tables calls visit with each table and view of a replica: its name for people, and as SQL is sure to find it.
func (Postgres) Tables(conn *sqlite.Conn, visit func(label, sql string)) error {
	relations, err := pgschema.List(conn)
	for _, r := range relations {
		visit(r.Name.Label(), schema.Quote(r.Name.Schema)+"."+schema.Quote(r.Name.Name))
	}
	return err
}
