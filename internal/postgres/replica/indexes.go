package replica

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/dialect"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// searchColumns is how many columns of a table with no key are indexed, to find the row that a change is about.
const searchColumns = 8

// keepIndexes makes and drops indexes until each table has those that it should.
func (r *Replica) keepIndexes(views pgschema.Views) error {
	present, err := r.objects("index")
	if err != nil {
		return err
	}
	wanted, pending := map[string]string{}, map[string]bool{}
	r.indexSQL = map[string]string{}
	for _, t := range r.Tables {
		for name, sql := range indexesOf(t, views) {
			wanted[name] = sql
			r.indexSQL[t.Name] += sql
		}
		pending[t.Name] = t.IndexesPending
	}
	for name, o := range present {
		if pending[o.table] { // A migration's lock is no reason to build an index twice.
			delete(wanted, name)
		} else if wanted[name] != o.sql {
			if err := r.exec("DROP INDEX " + schema.Quote(name)); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[name] != present[name].sql {
			if err := r.createIndex(name, wanted[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// indexesOf returns the statement that makes each index of a table, by its name.
func indexesOf(t *tables.Table, views pgschema.Views) map[string]string {
	statements, names := map[string]string{}, tables.Names{}
	seen := map[string]bool{storedNames(t, t.Key): true}
	add := func(name, terms string) {
		if !seen[terms] {
			seen[terms], name = true, names.Take(t.Name+":"+name)
			statements[name] = fmt.Sprintf("CREATE INDEX %s ON %s (%s)", schema.Quote(name), schema.Quote(t.Name), terms)
		}
	}
	key := tables.Index{Name: "key"}
	for _, i := range t.Key {
		key.Terms = append(key.Terms, dialect.IndexTerm{SQL: schema.Quote(t.Columns[i].Name)})
	}
	readable := *t
	readable.Unreadable = nil
	description := readable.Description()
	for _, x := range append([]tables.Index{key}, t.Indexes...) {
		if len(x.Terms) > 0 {
			for _, terms := range dialect.Indexes(views, description, x.Terms) {
				add(x.Name, terms)
			}
		}
	}
	if t.Key == nil {
		add("rows", storedNames(t, allColumns(t)[:min(len(t.Columns), searchColumns)]))
	}
	for _, i := range t.Unreadable {
		name := names.Take(t.Name + ":unreadable " + t.Columns[i].Stored)
		statements[name] = fmt.Sprintf("CREATE INDEX %s ON %s (%s) WHERE %s",
			schema.Quote(name), schema.Quote(t.Name), schema.Quote(t.Columns[i].Stored), isUnreadable(t.Columns[i]))
	}
	return statements
}

// createIndex goes without an index whose expression fails on some row, as that of a partial index may on the rows that it leaves out.
// The statement changes no rows, so the transaction can go on.
func (r *Replica) createIndex(name, sql string) error {
	if r.unindexable[sql] {
		return nil
	}
	err := r.exec(sql)
	if !r.failedInExpression(err) {
		return err
	}
	r.unindexable[sql] = true
	r.log.Warn("an index is left out, since its expression fails on a row", "index", name, "error", err)
	return nil
}

func (r *Replica) failedInExpression(err error) bool {
	code := sqlite.PrimaryCode(err)
	return err != nil && (code == sqlite.CodeError || code == sqlite.CodeTooBig) && r.session.Conn().InTransaction()
}

// withoutExpressions repeats a change that has failed, with the table's indexes on expressions out of the way, and then makes again
// those that can be. Having changed the schema, the commit is published from the file, and not from the rows that were captured.
func (r *Replica) withoutExpressions(t *tables.Table, change func() error) error {
	const expressionColumn = "-2"
	indexes, err := r.query(`SELECT name, sql FROM sqlite_schema AS s WHERE type = 'index' AND tbl_name = ?
		AND EXISTS (SELECT 1 FROM pragma_index_xinfo(s.name) WHERE cid = `+expressionColumn+`)`, value.NewText(t.Name))
	if err != nil {
		return err
	}
	for _, x := range indexes {
		if err := r.exec("DROP INDEX " + schema.Quote(x[0].AsText())); err != nil {
			return err
		}
	}
	if err := change(); err != nil {
		return err
	}
	for _, x := range indexes {
		if err := r.createIndex(x[0].AsText(), x[1].AsText()); err != nil {
			return err
		}
	}
	return nil
}
