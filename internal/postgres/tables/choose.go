package tables

import (
	"cmp"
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
		choice.Descriptions[pgschema.RelationView(r.name())] = &pgschema.Relation{
			Name: r.name(), Unavailable: reason, Passing: reason == yetToJoin,
		}
		if c.guarded(r) != "" {
			choice.guarded[r] = reason
		}
	}
	return choice
}

const yetToJoin = "it could not be added to the publication yet: the node's log says why"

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
		return yetToJoin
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
