package tables

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/convert"
)

// The replica's own tables.
const (
	StateTable = "freshet_replica"
	ListTable  = "freshet_table"
)

// Choice says which tables are replicated, and which are left out and why.
type Choice struct {
	Publication uint32
	Tables      map[uint32]*Table
	Omissions   []Omission
	// Unguarded names the followed tables that have row-level security.
	Unguarded []string
	// Pending counts the tables that are yet to be added to a managed publication.
	Pending int
	// Reasons says why each table that is not followed is not, by its folded name in the replica.
	// Clients read them, so they never name the role.
	Reasons map[string]string

	guarded []*relation // those that are not followed, and that row-level security covers
}

// Omission is something that the user may expect in the replica, and will not find there.
type Omission struct {
	Table string
	// Column is empty if the whole table is left out.
	Column, Reason string
	// ForRights is set if the role is to blame.
	ForRights bool
}

// Choose returns the tables of the publication, which must exist. If it is managed, those that cannot be added to it are omissions.
func (c *Catalog) Choose(managed bool) *Choice {
	choice := &Choice{Publication: c.Publication.OID, Tables: map[uint32]*Table{}, Reasons: map[string]string{}}
	taken := map[string]string{}
	for _, r := range c.Relations {
		if !c.publishesAbove(r) || c.standsAlone(r) {
			c.consider(choice, r, managed, taken)
		}
		if choice.Tables[r.OID] == nil && c.guarded(r) != "" {
			choice.guarded = append(choice.guarded, r)
		}
	}
	return choice
}

// consider adds a table to the choice, or else why it is left out. taken has the source of each folded name in use.
func (c *Catalog) consider(choice *Choice, r *relation, managed bool, taken map[string]string) {
	name := value.Fold(localName(r))
	published := c.publishes(r)
	if !published && (!managed || r.Parent != 0 || r.Extension) {
		// Nobody has asked for this table, so it gets no warning.
		choice.Reasons[name] = cmp.Or(choice.Reasons[name], c.guarded(r), "it is not in the publication")
		return
	}
	omission := Omission{Table: r.Source, Reason: cmp.Or(c.guarded(r), c.unfit(r, managed))}
	if omission.Reason == "" {
		omission.Reason = c.forbidden(r, published)
		omission.ForRights = omission.Reason != ""
	}
	if omission.Reason == "" && taken[name] != "" {
		omission.Reason = "to SQLite its name is the same as that of " + taken[name] + ": rename one"
	}
	switch {
	case omission.ForRights:
		choice.Omissions = append(choice.Omissions, omission)
		choice.Reasons[name] = "the node's role in Postgres lacks a right to it: the node's log has the fix"
	case omission.Reason != "":
		choice.Omissions = append(choice.Omissions, omission)
		choice.Reasons[name] = omission.Reason
	case !published:
		choice.Pending++
		choice.Reasons[name] = "it could not be added to the publication yet: the node's log says why"
	default:
		choice.Tables[r.OID] = c.describe(r)
		taken[name] = r.Source
		if slices.ContainsFunc(c.guards(r), func(g *relation) bool { return g.RowSecurity }) {
			choice.Unguarded = append(choice.Unguarded, r.Source)
		}
		for _, a := range r.Columns {
			if a.Generated != "" && c.listed(r) == nil && !c.sends(r, a) {
				choice.Omissions = append(choice.Omissions, Omission{Table: r.Source, Column: a.Name,
					Reason: "it is generated, and Postgres does not publish it: put its expression in your queries"})
			}
		}
	}
}

// Edits returns the clauses of ALTER PUBLICATION that make it hold every table that can safely be in it, and no other.
func (c *Catalog) Edits() (clauses []string) {
	for _, r := range c.Relations {
		fit := r.Parent == 0 && !r.Extension && c.guarded(r) == "" && c.unfit(r, true) == ""
		switch {
		case !fit && r.Entry != 0:
			clauses = slices.Insert(clauses, 0, "DROP TABLE ONLY "+r.Source)
		case fit && r.Entry == 0 && c.forbidden(r, false) == "":
			clauses = append(clauses, "ADD TABLE ONLY "+r.Source)
		}
	}
	return clauses
}

func (c *Catalog) publishes(r *relation) bool {
	return r.Entry != 0 || r.SchemaEntry != 0 || c.Publication.All
}

func (c *Catalog) publishesAbove(r *relation) bool {
	parent := c.byOID[r.Parent]
	return parent != nil && (c.publishes(parent) || c.publishesAbove(parent))
}

// listed returns the columns that the publication is limited to, if it is.
func (c *Catalog) listed(r *relation) []int16 {
	if r.SchemaEntry != 0 {
		return nil
	}
	return r.Listed
}

func (c *Catalog) sends(r *relation, a attribute) bool {
	if listed := c.listed(r); listed != nil {
		return slices.Contains(listed, a.Number)
	}
	return a.Generated == "" || a.Generated == "s" && c.Publication.Generated
}

// unfit returns why a table cannot be followed by any role, or "".
func (c *Catalog) unfit(r *relation, managed bool) string {
	key, names := r.key(), map[string]bool{}
	if r.Partitioned && key == nil && managed {
		return "it has no primary key, so a new partition would have no replica identity, and its updates would fail: add a primary key"
	}
	for _, part := range r.family() {
		if reason := c.unfitPart(r, part, key); reason != "" && part == r {
			return "it " + reason
		} else if reason != "" {
			return "its partition " + part.Source + " " + reason
		}
	}
	for _, a := range r.Columns {
		switch sent := c.sends(r, a); {
		case !sent && slices.Contains(key, a.Name):
			return fmt.Sprintf("its key has the column %q, which is not published: "+
				"choose another with REPLICA IDENTITY USING INDEX", a.Name)
		case !sent && a.Generated == "v" && slices.ContainsFunc(r.family(), func(part *relation) bool { return part.Identity == "f" }):
			return "it has a virtual column and REPLICA IDENTITY FULL, so publishing it would make its updates fail: use a primary key"
		case sent && names[value.Fold(a.Name)]:
			return fmt.Sprintf("to SQLite the column %q has the same name as another: rename one", a.Name)
		case sent:
			names[value.Fold(a.Name)] = true
		}
	}
	if len(names) == 0 {
		return "it has no columns"
	}
	return ""
}

func (c *Catalog) unfitPart(whole, part *relation, key []string) string {
	switch own := part.key(); {
	case !part.Logged:
		return "is unlogged or foreign, and so its changes are not in the log"
	case part != whole && (part.Filtered || part.Listed != nil) && !c.Publication.ViaRoot:
		return "is published with rows or columns of its own: set publish_via_partition_root"
	case part.Partitioned || part.Identity == "f":
	case own == nil || part.Identity == "n":
		return fmt.Sprintf("has no replica identity, so publishing it would make its updates and deletes fail: "+
			"add a primary key, or run ALTER TABLE %s REPLICA IDENTITY FULL", part.Source)
	case !slices.Equal(slices.Sorted(slices.Values(own)), slices.Sorted(slices.Values(key))):
		return "has a replica identity that is not the key of the whole table: give the whole table that primary key"
	}
	return ""
}

// forbidden returns what the role lacks to follow a table, or "".
func (c *Catalog) forbidden(r *relation, published bool) string {
	switch role := c.Role; {
	case !published && !r.Owned:
		return fmt.Sprintf("only its owner may publish it: GRANT the owner's role TO %s, "+
			"or have the owner run CREATE PUBLICATION and give --publication", role)
	case !r.Reachable:
		return fmt.Sprintf("the role may not use its schema: GRANT USAGE ON SCHEMA %s TO %s", r.QuotedSchema, role)
	case slices.ContainsFunc(r.Columns, func(a attribute) bool { return c.sends(r, a) && !a.Readable }):
		return fmt.Sprintf("the role may not read it: GRANT SELECT ON %s TO %s", r.Source, role)
	case r.Secured:
		return fmt.Sprintf("row-level security would hide rows from the copy: ALTER ROLE %s BYPASSRLS", role)
	}
	return ""
}

func localName(r *relation) string {
	name, folded := r.Schema+"."+r.Name, value.Fold(r.Name)
	if r.Schema == "public" && folded != StateTable && folded != ListTable && !strings.HasPrefix(folded, "sqlite_") {
		return r.Name
	} else if strings.HasPrefix(value.Fold(name), "sqlite_") { // which SQLite keeps for itself
		return "." + name
	}
	return name
}

func (c *Catalog) describe(r *relation) *Table {
	t := &Table{
		OID: r.OID, Name: localName(r), Source: r.Source, Partitioned: r.Partitioned, viaRoot: r.Partitioned && c.Publication.ViaRoot,
		Published: fmt.Sprint(c.Publication.Stamp, " ", r.Entry, " ", r.SchemaEntry),
		Guards:    c.silentGuards(r),
	}
	if r.Filtered && r.SchemaEntry == 0 {
		t.Filter = r.Entry
	}
	key := r.key()
	for _, a := range r.Columns {
		if c.sends(r, a) {
			t.Columns = append(t.Columns, c.column(a, slices.Contains(key, a.Name)))
		}
	}
	for _, name := range key {
		if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); !slices.Contains(t.Key, i) {
			t.Key = append(t.Key, i)
		}
	}
	for _, part := range r.family() {
		if !part.Partitioned {
			t.Parts, t.Rows = append(t.Parts, Part{
				OID:                 part.OID,
				Attached:            part.Attached,
				File:                part.File,
				empty:               part.Empty,
				mayHaveBeenUnlogged: part.Entry == 0 && !part.Truncated,
			}), t.Rows+part.Rows
		}
	}
	t.addIndexes(r.Indexes)
	return t
}

// column looks through domains and arrays for the type of a column's values.
func (c *Catalog) column(a attribute, isKey bool) Column {
	column := Column{Name: a.Name, Number: a.Number, TypeOID: a.Type, Modifier: a.Modifier, Stamp: a.Stamp}
	t := c.Types[a.Type]
	modifier := a.Modifier
	dimensions := 0
	for t.Base != 0 || t.Element != 0 {
		next := c.Types[cmp.Or(t.Base, t.Element)]
		if t.Base != 0 {
			modifier = max(modifier, t.Modifier)
		} else {
			dimensions++
			if dimensions == 1 {
				column.Type.Delimiter = next.Delimiter
			}
		}
		t = next
	}
	column.Type.Kind, column.TypeStamp = convert.KindOf(t.Name, modifier, isKey), t.Stamp
	if dimensions > 1 {
		column.Type.Kind = convert.Text // the elements are themselves arrays, by way of a domain
	}
	return column
}

// searchColumns is how many columns of a table with no key are indexed, to find the row that a change is about.
const searchColumns = 8

func (t *Table) addIndexes(indexes []index) {
	const descending = 1
	seen := map[string]bool{t.KeyTerms(): true, "": true}
	add := func(name string, terms []string) {
		if list := strings.Join(terms, ", "); !seen[list] {
			// Names are in one space with those of tables, and are not told apart by letter case.
			for name = t.Name + ":" + name; seen[value.Fold(name)]; {
				name += "_"
			}
			seen[list], seen[value.Fold(name)] = true, true
			t.Indexes = append(t.Indexes, Index{name, list})
		}
	}
	for _, x := range indexes {
		var terms []string
		for i, number := range x.Columns {
			at := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Number == number })
			if at < 0 {
				break
			}
			terms = append(terms, schema.Quote(t.Columns[at].Name))
			if x.Options[i]&descending != 0 {
				terms[i] += " DESC"
			}
		}
		add(x.Name, terms)
	}
	if t.Key == nil {
		var terms []string
		for _, c := range t.Columns[:min(len(t.Columns), searchColumns)] {
			terms = append(terms, schema.Quote(c.Name))
		}
		add("rows", terms)
	}
}

// KeyTerms returns the names of the key's columns, as a list in SQL.
func (t *Table) KeyTerms() string {
	var terms []string
	for _, i := range t.Key {
		terms = append(terms, schema.Quote(t.Columns[i].Name))
	}
	return strings.Join(terms, ", ")
}
