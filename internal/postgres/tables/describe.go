package tables

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Description returns what queries are told of a table that a replica has.
func (t *Table) Description() *pgschema.Relation {
	d := &pgschema.Relation{
		Name: t.Relation, Table: t.Name, Columns: slices.Clone(t.visible),
		Heirs: t.heirs, MayHaveHeirs: t.mayHaveHeirs, Partitioned: t.Partitioned,
	}
	position := func(name string) int {
		return slices.IndexFunc(d.Columns, func(c pgschema.Column) bool { return c.Name == name })
	}
	for _, c := range t.Constraints {
		var positions []int
		for _, name := range c.Columns {
			positions = append(positions, position(name))
		}
		switch {
		case slices.Contains(positions, -1):
		case c.Kind == notNull:
			d.Columns[positions[0]].NotNull = true
		case c.Kind == primary:
			d.Primary = positions
			fallthrough
		default:
			d.Unique = append(d.Unique, positions)
		}
	}
	for _, i := range t.Unreadable {
		column := &d.Columns[position(t.Columns[i].Name)]
		column.Stored, column.Unavailable = "", "a row has a value in it that is not valid in UTF-8, or that a node cannot read: "+
			"change or delete that row in Postgres"
		column.Passing = true
	}
	return d
}

// descriptions returns those of the database, its views and its types.
func (c *Catalog) descriptions() map[string]any {
	path := c.searchPath()
	all := map[string]any{
		pgschema.DatabaseView: &pgschema.Database{
			SearchPath: path, Collation: c.collation(0), Encoding: c.Encoding, Overloads: c.overloads(path),
		},
	}
	for _, r := range c.views {
		all[pgschema.RelationView(r.name())] = c.view(r)
	}
	for oid, t := range c.Types {
		if t.Schema != systemSchema && t.Element == 0 && !t.OfTable {
			view := pgschema.TypeView(pgschema.Name{Schema: t.Schema, Name: t.Name})
			all[view] = &pgschema.NamedType{Type: c.resolve(oid, noModifier, 0), Checked: c.checked(oid)}
		}
	}
	return all
}

func (c *Catalog) view(r *relation) *pgschema.Relation {
	d := &pgschema.Relation{Name: r.name()}
	sql, unavailable := c.Texts.sql(c.viewText(r))
	switch {
	case !r.Reachable:
		d.Unavailable = "the node's role in Postgres may not use its schema: grant it USAGE ON SCHEMA " + r.QuotedSchema
	case r.Kind == "m":
		d.Unavailable = "it is a materialized view, and so its changes are not in the log: query the tables that it is made from"
	case unavailable != "":
		d.Unavailable, d.Passing = unavailable, unavailable == hiddenByLock
	default:
		d.View, d.Stamp = strings.TrimSuffix(strings.TrimSpace(sql), ";"), c.viewText(r).Stamp
		for _, a := range r.Columns {
			d.Columns = append(d.Columns, pgschema.Column{Name: a.Name})
		}
	}
	return d
}

var identifier = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s",.]+`)

// identifiers returns the names in a list, or the parts of a qualified name.
func identifiers(text string) []string {
	names := identifier.FindAllString(text, -1)
	for i, name := range names {
		if name[0] == '"' {
			names[i] = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		} else {
			names[i] = value.Fold(name)
		}
	}
	return names
}

// ServerPath is the search_path of a session, but for the settings of roles and databases.
type ServerPath struct {
	Setting string
	// FromAddress is set if the address has it, which then overrides those.
	FromAddress bool
}

// searchPath passes over the schemas that do not exist or that the role may not use, as Postgres does.
func (c *Catalog) searchPath() []string {
	server := cmp.Or(c.ServerPath, &ServerPath{Setting: `"$user", public`})
	setting := server.Setting
	if c.RolePath != nil && !server.FromAddress {
		setting = *c.RolePath
	}
	path := []string{}
	for _, name := range identifiers(setting) {
		if name == "$user" {
			name = c.User
		}
		if slices.Contains(c.Schemas, name) && !slices.Contains(path, name) {
			path = append(path, name)
		}
	}
	return path
}

// overload is a function or an operator that does not come with Postgres.
type overload struct {
	Schema, Name string
	Args         []uint32
	Defaults     int    // how many of the last arguments may be left out
	Variadic     uint32 // the type of the elements of the last
}

// mostVariadic is how many arguments are described for a VARIADIC parameter.
const mostVariadic = 8

// overloads has a signature for each number of arguments that a function takes.
func (c *Catalog) overloads(path []string) (list []pgschema.Overload) {
	for _, o := range c.Overloads {
		if !slices.Contains(path, o.Schema) {
			continue
		}
		oids := o.Args
		if o.Variadic != 0 {
			oids = slices.Concat(oids[:len(oids)-1], slices.Repeat([]uint32{o.Variadic}, mostVariadic))
		}
		args := []*types.Type{}
		for i := 0; ; i++ {
			if i >= len(o.Args)-o.Defaults {
				list = append(list, pgschema.Overload{Name: o.Name, Args: slices.Clip(args)})
			}
			if i == len(oids) {
				break
			}
			arg := outline(c.resolve(oids[i], noModifier, 0))
			if kind := arg.Scalar().Kind; kind == types.Opaque || kind == types.Record {
				break
			}
			args = append(args, arg)
		}
	}
	return list
}

// outline returns no more of a type than tells it from others.
func outline(t *types.Type) *types.Type {
	if t.Kind == types.Array {
		return types.ArrayOf(outline(t.Element))
	}
	return &types.Type{Kind: t.Kind, Name: t.Name}
}
