package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgschema"
)

// lackError says that a node lacks something that Postgres may have.
type lackError struct {
	message string
	passing bool
}

func (e *lackError) Error() string { return e.message }

// lack fails with a lackError.
func (t *translator) lack(at int32, passing bool, format string, args ...any) {
	t.check(at, &lackError{fmt.Sprintf(format, args...), passing})
}

// doubt fails for what provisional descriptions cannot tell. It takes a clause.
func (t *translator) doubt(at int32, format string, args ...any) {
	t.lack(at, true, "this node cannot tell %s: %s", fmt.Sprintf(format, args...), pgschema.NeedsPostgres)
}

// named translates the name of a CTE, a view or a table.
func (t *translator) named(n *pg.RangeVar, place placement) *source {
	alias := cmp.Or(n.Alias.GetAliasname(), n.Relname)
	var src *source
	if c := findCTE(n, place.scope); c != nil {
		src = t.reference(c, alias, place, n.Location)
	} else {
		r := t.findRelation(n)
		switch {
		case r.View != "":
			src = t.derivedTable(t.view(r, n.Location), alias, place)
		case n.Inh && r.MayHaveHeirs:
			t.doubt(n.Location, "whether another table inherits from %s", r.Name)
		case n.Inh && len(r.Heirs) > 0:
			src = t.family(r, alias, place, n.Location)
		case !n.Inh && r.Partitioned:
			src = t.noRows(r, alias, place, n.Location)
		default:
			src = t.table(r, t.alias(alias), place)
		}
		if t.database.Provisional {
			t.doubtColumns(src, r, n)
		}
		src.items[0].schema, src.items[0].name = r.Name.Schema, r.Name.Name
	}
	t.rename(src.items[0], n.Alias, n.Location)
	return src
}

// doubtColumns refuses what depends on the whole list of a table's columns, from which generated ones may be missing.
// It adds a column that no name can mean, which a star, a whole row and a natural join of two tables all use.
func (t *translator) doubtColumns(src *source, r *pgschema.Relation, n *pg.RangeVar) {
	doubt := func(at int32) *expr {
		t.doubt(at, "whether it has all the columns of %s", r.Name)
		return nil
	}
	if len(n.Alias.GetColnames()) > 0 {
		doubt(n.Location)
	}
	it := src.items[0]
	it.columns = slices.Insert(it.columns, 0, &column{"", it, doubt})
	src.columns = it.columns
}

// path returns the schemas in which to look for a name that may have one of its own.
func (t *translator) path(own string) []string {
	if own != "" {
		return []string{own}
	}
	return t.database.SearchPath
}

func (t *translator) findRelation(n *pg.RangeVar) *pgschema.Relation {
	name := strings.TrimPrefix(n.Schemaname+"."+n.Relname, ".")
	if n.Catalogname != "" {
		t.refuse(n.Location, "the name of a database before that of a table")
	}
	var found *pgschema.Relation
	for _, in := range t.path(n.Schemaname) {
		switch r := t.relation(pgschema.Name{Schema: in, Name: n.Relname}, n.Location); {
		case r == nil:
		case !t.database.Provisional:
			return r
		case found != nil:
			t.doubt(n.Location, "whether %q means %s or %s", name, found.Name, r.Name)
		default:
			found = r
		}
	}
	if found != nil {
		return found
	}
	if strings.HasPrefix(name, "pg_") || n.Schemaname == "information_schema" {
		t.refuse(n.Location, "the system catalog %s", name)
	}
	if t.database.Provisional {
		t.doubt(n.Location, "whether the relation %q exists", name)
	}
	t.fail(n.Location, "relation %q does not exist", name)
	return nil
}

// relation returns nil if there is none, and fails if a node lacks it.
func (t *translator) relation(name pgschema.Name, at int32) *pgschema.Relation {
	r, known := t.relations[name]
	if !known {
		var err error
		r, err = pgschema.Read[pgschema.Relation](t.views, pgschema.RelationView(name))
		t.check(at, err)
		t.relations[name] = r
	}
	if r != nil && r.Unavailable != "" {
		t.lack(at, r.Passing, "%s is left out of the replica: %s", name, r.Unavailable)
	}
	return r
}

func (t *translator) view(r *pgschema.Relation, at int32) *selection {
	defer t.inside("the view "+r.Name.String(), at)()
	q := t.query(t.parse(r.View), nil)
	for i, c := range r.Columns[:min(len(r.Columns), len(q.columns))] {
		q.columns[i].name = c.Name
	}
	return q
}

// table returns a table's own rows. With no alias, its columns are written as an index has them.
func (t *translator) table(r *pgschema.Relation, alias string, place placement) *source {
	it := &item{name: r.Name.Name, level: place.level}
	if place.padded {
		it.present = presence(r, alias)
	}
	for _, c := range r.Columns {
		it.columns = append(it.columns, &column{c.Name, it, func(at int32) *expr {
			e := t.tableColumn(r, c, alias, at)
			if e.notNull = c.NotNull && !place.padded; place.padded && c.Stored == "" {
				e.sql = "CASE WHEN " + it.present + " IS NOT NULL THEN " + e.sql + " END"
			}
			return e
		}})
	}
	it.primary = pick(it.columns, r.Primary)
	for _, key := range append(slices.Clip(r.Unique), r.Primary) {
		if len(key) > 0 {
			it.unique = append(it.unique, pick(it.columns, key))
		}
	}
	return sourceOf(schema.Quote(r.Table)+" AS "+alias, it)
}

func pick(columns []*column, positions []int) (picked []*column) {
	for _, i := range positions {
		picked = append(picked, columns[i])
	}
	return picked
}

// presence returns something that is not NULL in any of a table's rows. One with no such column has no key, and so has a rowid.
func presence(r *pgschema.Relation, alias string) string {
	rowids := slices.Clone(schema.RowidNames)
	for _, c := range r.Columns {
		if c.NotNull && c.Stored != "" {
			return stored(alias, c.Stored, c.Type).sql
		}
		rowids = slices.DeleteFunc(rowids, func(name string) bool { return name == value.Fold(c.Stored) })
	}
	return alias + "." + rowids[0]
}

func (t *translator) tableColumn(r *pgschema.Relation, c pgschema.Column, alias string, at int32) *expr {
	switch {
	case c.Unavailable != "":
		t.lack(at, c.Passing, "the column %q of %s is left out of the replica: %s", c.Name, r.Name, c.Unavailable)
	case c.Stored != "":
		return stored(alias, c.Stored, c.Type)
	}
	defer t.inside("the generated column "+schema.Quote(c.Name), at)()
	e := t.cast(t.expr(t.parseExpr(c.Generated), t.tableScope(r, alias, "a generated column")), c.Type, at)
	return &expr{sql: e.sql, typ: c.Type, respelled: e.respelled}
}

// tableScope is that of an expression in the definition of a table.
func (t *translator) tableScope(r *pgschema.Relation, alias, what string) *scope {
	s := &scope{level: new(level)}
	s.level.enter(what)
	return s.seeing(t.table(r, alias, placement{scope: s}))
}

// family returns the rows of a table together with those of the tables that inherit from it.
func (t *translator) family(r *pgschema.Relation, alias string, place placement, at int32) *source {
	var members []*source
	for _, name := range append([]pgschema.Name{r.Name}, r.Heirs...) {
		member := t.relation(name, at)
		if member == nil {
			t.fail(at, "%s, which inherits from %s, is not in the replica", name, r.Name)
		}
		members = append(members, t.tableApart(member))
	}
	return t.combine(r, members, at, func(arms []*selection) *source {
		return t.derivedTable(t.compound("UNION ALL", arms, at), alias, place)
	})
}

// noRows returns the columns of a table, and none of its rows.
func (t *translator) noRows(r *pgschema.Relation, alias string, place placement, at int32) *source {
	return t.combine(r, []*source{t.tableApart(r)}, at, func(arms []*selection) *source {
		arms[0].where = "0"
		return t.derivedTable(arms[0], alias, place)
	})
}

// tableApart returns a table for a subquery of its own.
func (t *translator) tableApart(r *pgschema.Relation) *source {
	src := t.table(r, t.alias(r.Name.Name), placement{scope: &scope{level: new(level)}})
	src.items[0].schema = r.Name.Schema
	return src
}

// combine selects the columns of r from each member, and has derive make a table of those queries.
// A column that some member cannot give is not selected, and fails where it is used.
func (t *translator) combine(r *pgschema.Relation, members []*source, at int32, derive func(arms []*selection) *source) *source {
	cellsOf := func(name string, at int32) (cells []*expr) {
		for _, m := range members {
			own := t.findColumn(name, m.columns, at)
			if it := m.items[0]; own == nil {
				t.fail(at, "the column %q of %s.%s, which inherits from %s, is not published", name, it.schema, it.name, r.Name)
			}
			cells = append(cells, t.use(own, at))
		}
		return cells
	}
	arms := make([]*selection, len(members))
	for i, m := range members {
		arms[i] = &selection{from: m.sql}
	}
	var lacking []int
	for position, c := range r.Columns {
		var cells []*expr
		if t.attempt(func() { cells = cellsOf(c.Name, at) }) != nil {
			lacking = append(lacking, position)
		}
		for i, cell := range cells {
			arms[i].columns = append(arms[i].columns, output{c.Name, cell})
		}
	}
	selected := len(arms[0].columns)
	if selected == 0 { // the rows can still be counted
		for _, arm := range arms {
			arm.columns = []output{{"one", &expr{sql: "1", typ: int8Type}}}
		}
	}
	src := derive(arms)
	it := src.items[0]
	it.columns = it.columns[:selected]
	for _, position := range lacking {
		name := r.Columns[position].Name
		it.columns = slices.Insert(it.columns, position, &column{name, it, func(at int32) *expr { return cellsOf(name, at)[0] }})
	}
	src.columns, it.primary = it.columns, pick(it.columns, r.Primary)
	return src
}

// attempt returns the failure of a step that the translation can do without.
func (t *translator) attempt(step func()) (err error) {
	defer func(depth int) { t.depth = depth }(t.depth)
	defer t.catch(&err)
	step()
	return nil
}
