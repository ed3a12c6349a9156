package tables

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/upstream"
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
	// LSN is past the commit of all that the catalog showed.
	LSN upstream.LSN
	// Descriptions has those of all but the Tables, by the names of their views. Clients read them, so they never name the role.
	Descriptions map[string]any

	guarded map[*relation]string // why, for those that are not followed and that row-level security covers
}

// Omission is a table that the user may expect in the replica, and will not find there.
type Omission struct {
	Table, Reason string
	// ForRights is set if the role is to blame.
	ForRights bool
}

// Choose returns the tables of the publication, which must exist. If it is managed, those that cannot be added to it are omissions.
func (c *Catalog) Choose(managed bool) *Choice {
	choice := &Choice{
		Publication: c.Publication.OID, LSN: c.LSN,
		Tables: map[uint32]*Table{}, Descriptions: c.descriptions(), guarded: map[*relation]string{},
	}
	taken := tableNames()
	for _, r := range c.Relations {
		reason := c.whyNot(choice, r, managed)
		if reason == "" {
			choice.Tables[r.OID] = c.table(r, taken.ofTable(r))
			if slices.ContainsFunc(c.guards(r), func(g *relation) bool { return g.RowSecurity }) {
				choice.Unguarded = append(choice.Unguarded, r.Source)
			}
			continue
		}
		choice.Descriptions[pgschema.RelationView(r.name())] = &pgschema.Relation{Name: r.name(), Unavailable: reason}
		if c.guarded(r) != "" {
			choice.guarded[r] = reason
		}
	}
	return choice
}

// whyNot returns what a client is told of a table that is not followed, or "". It adds to the choice what the log should say.
func (c *Catalog) whyNot(choice *Choice, r *relation, managed bool) string {
	if c.publishesAbove(r) && !c.standsAlone(r) {
		return cmp.Or(c.guarded(r), "it is a partition, and a node has only the whole table: query "+c.wholeOf(r).Source)
	}
	published := c.publishes(r)
	if !published && (!managed || r.Parent != 0 || r.Extension) {
		// Nobody has asked for this table, so it gets no warning.
		return cmp.Or(c.guarded(r), "it is not in the publication")
	}
	if reason := cmp.Or(c.guarded(r), c.unfit(r, managed)); reason != "" {
		choice.Omissions = append(choice.Omissions, Omission{Table: r.Source, Reason: reason})
		return reason
	}
	if reason := c.forbidden(r, published); reason != "" {
		choice.Omissions = append(choice.Omissions, Omission{Table: r.Source, Reason: reason, ForRights: true})
		return "the node's role in Postgres lacks a right to it: the node's log has the fix"
	}
	if !published {
		choice.Pending++
		return "it could not be added to the publication yet: the node's log says why"
	}
	return ""
}

// wholeOf returns the table under whose name the rows of a partition are published.
func (c *Catalog) wholeOf(r *relation) *relation {
	for c.publishesAbove(r) && !c.standsAlone(r) {
		r = c.byOID[r.Parent]
	}
	return r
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
	key := r.key()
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
		}
	}
	if !slices.ContainsFunc(r.Columns, func(a attribute) bool { return c.sends(r, a) }) {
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
