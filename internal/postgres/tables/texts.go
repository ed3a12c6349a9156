package tables

import (
	"fmt"
	"slices"
)

// Text names some SQL that Postgres prints from its catalogs: a view, the expression of a generated column, or that of an index.
// Printing locks tables, so a text is fetched apart from the Catalog, and only once for each Stamp.
type Text struct {
	// Call is the expression that prints it.
	Call string
	// Stamp changes with the definition, and with the name of anything that it mentions.
	Stamp string
}

// Texts are those that have been fetched. One that is not valid in UTF-8 is empty.
type Texts map[Text]string

// definition is what the catalog has of a Text.
type definition struct {
	OID   uint32
	Stamp string
	Types []uint32 // those that it mentions
}

const hiddenByLock = "its definition cannot be read while a migration has a table locked: try again"

// sql returns a text, or else why there is none.
func (texts Texts) sql(text Text) (sql, unavailable string) {
	sql, known := texts[text]
	if !known {
		return "", hiddenByLock
	} else if sql == "" {
		return "", "its definition is not valid in UTF-8"
	}
	return sql, ""
}

func (c *Catalog) text(key, call string) Text {
	d := c.Definitions[key]
	return Text{fmt.Sprintf(call, d.OID), d.Stamp + c.typeStamp(d.Types...)}
}

func (c *Catalog) viewText(r *relation) Text {
	return c.text(fmt.Sprint("view ", r.OID), "(SELECT pg_get_viewdef(ev_class) FROM pg_rewrite WHERE oid = %d)")
}

func (c *Catalog) columnText(r *relation, a attribute) Text {
	return c.text(fmt.Sprint("column ", r.OID, " ", a.Number), "(SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = %d)")
}

func (c *Catalog) termText(x index, i int) Text {
	return c.text(fmt.Sprint("index ", x.OID), fmt.Sprintf("pg_get_indexdef(%%d, %d, false)", i+1))
}

// Wanted returns the texts that Choose would use.
func (c *Catalog) Wanted() (list []Text) {
	for _, r := range c.views {
		if r.Kind == "v" && r.Reachable {
			list = append(list, c.viewText(r))
		}
	}
	for _, r := range c.Relations {
		if c.Publication == nil || !c.publishes(r) && !c.publishesAbove(r) {
			continue
		}
		for _, a := range r.Columns {
			if a.Generated != "" {
				list = append(list, c.columnText(r, a))
			}
		}
		for _, x := range r.Indexes {
			for i, number := range x.Columns {
				if number == 0 && x.Searchable && c.wholeOf(r) == r {
					list = append(list, c.termText(x, i))
				}
			}
		}
	}
	return list
}

// generation returns the expression of a generated column, or else why there is none to give.
func (c *Catalog) generation(r *relation, column string) (sql, unavailable string) {
	for _, part := range r.family() {
		i := slices.IndexFunc(part.Columns, func(a attribute) bool { return a.Name == column })
		own, unavailable := c.Texts.sql(c.columnText(part, part.Columns[i]))
		if unavailable != "" {
			return "", unavailable
		} else if sql != "" && own != sql {
			return "", "its partitions do not all generate it by the same expression"
		}
		sql = own
	}
	return sql, ""
}
