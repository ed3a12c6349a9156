package tables

import "slices"

// A replica has no policies, so it would serve every row of a table that has row-level security. Such a table is
// called guarded here, whether or not the policies apply to the node's own role.

// guards returns the relations whose policies may cover rows of r: itself, its partitions and its ancestors.
func (c *Catalog) guards(r *relation) []*relation {
	return append(r.family(), c.ancestors(r)...)
}

// ancestors returns the tables that r is a partition of or inherits from, at any depth.
func (c *Catalog) ancestors(r *relation) (list []*relation) {
	for _, oid := range r.Inherits {
		parent := c.byOID[oid]
		if parent != nil {
			list = append(list, parent)
			list = append(list, c.ancestors(parent)...)
		}
	}
	return list
}

// optedIn reports whether the user has named r in a publication of their own.
func (c *Catalog) optedIn(r *relation) bool {
	return r.Entry != 0 && !c.Shared
}

// guarded returns why row-level security keeps a table out of the replica, or "".
func (c *Catalog) guarded(r *relation) string {
	const fix = " has row-level security, which a replica cannot enforce: " +
		"to serve all its rows, name it in your own publication (FOR TABLE) and give --publication"
	guards := c.guards(r)
	i := slices.IndexFunc(guards, func(g *relation) bool { return g.RowSecurity })
	switch {
	case i < 0 || c.optedIn(r):
		return ""
	case guards[i] == r:
		return "it" + fix
	case i < len(r.family()):
		return "it has a partition that" + fix
	}
	return "it belongs to a table that" + fix
}

// standsAlone reports whether r is a partition that is opted in under a table that is published but guarded.
// It is then followed as a table of its own, unless its changes come under the name of that table.
func (c *Catalog) standsAlone(r *relation) bool {
	ancestors := c.ancestors(r)
	if !c.optedIn(r) || c.Publication.ViaRoot || slices.ContainsFunc(ancestors, c.optedIn) {
		return false
	}
	return slices.ContainsFunc(ancestors, func(a *relation) bool { return c.publishes(a) && c.guarded(a) != "" })
}

// silentGuards returns the value of Table.Guards.
func (c *Catalog) silentGuards(r *relation) (oids []uint32) {
	guards := c.guards(r)
	if len(guards) == 1 || c.optedIn(r) {
		return nil
	}
	for _, g := range guards {
		oids = append(oids, g.OID)
	}
	return oids
}

// Withholds returns why row-level security forbids a table that a replica has, or "".
// The name counts as well as the OID, since the replica may be of an earlier copy of the database.
func (choice *Choice) Withholds(t *Table) string {
	for r, reason := range choice.guarded {
		if r.OID == t.OID || r.Source == t.Source {
			return reason
		}
	}
	return ""
}
