package tables

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// unfit returns why a table cannot be followed by any role, or "". Following its advice must be enough.
func (c *Catalog) unfit(r *relation, managed bool) string {
	key := r.key()
	if garbled(r.Source) || slices.ContainsFunc(r.Columns, func(a attribute) bool { return garbled(a.Name) && c.sends(r, a) }) {
		return "its name, or that of a column, is not valid in UTF-8: rename it"
	}
	if r.Partitioned && key == nil && (managed || !r.sendsWholeRows()) {
		return r.whyNoWholeKey(managed)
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
			return "it has a virtual column and REPLICA IDENTITY FULL, so publishing it would make its updates fail: " +
				"use a primary key, with REPLICA IDENTITY DEFAULT"
		}
	}
	if !slices.ContainsFunc(r.Columns, func(a attribute) bool { return c.sends(r, a) }) {
		return "it has no columns"
	}
	return ""
}

// garbled reports whether a name has lost a character on its way into UTF-8.
func garbled(name string) bool { return strings.ContainsRune(name, utf8.RuneError) }

// sendsWholeRows reports whether every partition has REPLICA IDENTITY FULL.
func (r *relation) sendsWholeRows() bool {
	return !slices.ContainsFunc(r.family(), func(part *relation) bool { return !part.Partitioned && part.Identity != "f" })
}

// primaryKey returns nil if there is none.
func (r *relation) primaryKey() *index {
	if i := slices.IndexFunc(r.Indexes, func(x index) bool { return x.Primary }); i >= 0 {
		return &r.Indexes[i]
	}
	return nil
}

// whyNoWholeKey is for a partitioned table. Postgres gives a new partition its primary key, but never its REPLICA IDENTITY.
func (r *relation) whyNoWholeKey(managed bool) string {
	const including = ", which must include the columns that it is partitioned by"
	full := "; or set REPLICA IDENTITY FULL on it and on every partition"
	if managed {
		full += ", name it in your own publication, and give --publication"
	}
	switch own := r.primaryKey(); {
	case own != nil && own.Deferrable:
		return "its primary key is deferrable, and so is no replica identity: replace it with one that is NOT DEFERRABLE" + full
	case own != nil:
		return "the index of its replica identity has been dropped: run ALTER TABLE " + r.Source + " REPLICA IDENTITY DEFAULT"
	case slices.ContainsFunc(r.family(), func(part *relation) bool { return part.primaryKey() != nil }):
		return "only its partitions have primary keys, and a node needs one for the whole table: " +
			"in one transaction drop those and add its own" + including + full
	}
	return "it has no primary key, so a new partition would have no replica identity: add a primary key" + including + full
}

func (c *Catalog) unfitPart(whole, part *relation, key []string) string {
	switch own := part.key(); {
	case !part.Logged:
		return "is unlogged or foreign, and so its changes are not in the log"
	case part != whole && (part.Filtered || part.Listed != nil) && !c.Publication.ViaRoot:
		return "is published with rows or columns of its own: set publish_via_partition_root"
	case part.Partitioned || part.Identity == "f":
	case own == nil || part.Identity == "n":
		return "has no replica identity, so publishing it would make its updates and deletes fail: " + part.identityFix()
	case !slices.Equal(slices.Sorted(slices.Values(own)), slices.Sorted(slices.Values(key))):
		return "has a replica identity that is not the key of the whole table: run ALTER TABLE " + part.Source + " REPLICA IDENTITY FULL"
	}
	return ""
}

func (r *relation) identityFix() string {
	alter := "run ALTER TABLE " + r.Source + " REPLICA IDENTITY "
	switch own := r.primaryKey(); {
	case own != nil && own.Deferrable && r.Identity == "d":
		return "its primary key is deferrable, so replace that with one that is NOT DEFERRABLE, or " + alter + "FULL"
	case own != nil && !own.Deferrable:
		return alter + "DEFAULT"
	case r.Identity == "d":
		return "add a primary key, or " + alter + "FULL"
	}
	return alter + "FULL"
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
