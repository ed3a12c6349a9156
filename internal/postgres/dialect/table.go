package dialect

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgschema"
)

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
		case n.Inh && len(r.Heirs) > 0:
			src = t.family(r, alias, place, n.Location)
		default:
			src = t.table(r, t.alias(alias), place)
		}
		src.items[0].schema, src.items[0].name = r.Name.Schema, r.Name.Name
	}
	t.rename(src.items[0], n.Alias, n.Location)
	return src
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
	for _, in := range t.path(n.Schemaname) {
		if r := t.relation(pgschema.Name{Schema: in, Name: n.Relname}, n.Location); r != nil {
			return r
		}
	}
	if strings.HasPrefix(name, "pg_") || n.Schemaname == "information_schema" {
		t.refuse(n.Location, "the system catalog %s", name)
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
		t.fail(at, "%s is left out of the replica: %s", name, r.Unavailable)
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
		t.fail(at, "the column %q of %s is left out of the replica: %s", c.Name, r.Name, c.Unavailable)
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
	var arms []*selection
	for _, name := range append([]pgschema.Name{r.Name}, r.Heirs...) {
		member := t.relation(name, at)
		if member == nil {
			t.fail(at, "%s, which inherits from %s, is not in the replica", name, r.Name)
		}
		src := t.table(member, t.alias(name.Name), placement{scope: &scope{level: new(level)}})
		arm := &selection{from: src.sql}
		for _, c := range r.Columns {
			own := t.findColumn(c.Name, src.columns, at)
			if own == nil {
				t.fail(at, "the column %q of %s, which inherits from %s, is not published", c.Name, name, r.Name)
			}
			arm.columns = append(arm.columns, output{c.Name, t.use(own, at)})
		}
		arms = append(arms, arm)
	}
	src := t.derivedTable(t.compound("UNION ALL", arms, at), alias, place)
	src.items[0].primary = pick(src.columns, r.Primary)
	return src
}
