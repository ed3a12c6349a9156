package generate

import "slices"

// compound returns two or three SELECTs under set operators.
func (g *generator) compound(r request) *relation {
	arms := repeat(g, 2, g.weighted(0, 0, 4, 1), func() *core {
		c := g.core(r)
		c.distinct = false
		return c
	})
	operators := repeat(g, len(arms)-1, len(arms)-1, func() string {
		return pick(g, "UNION", "UNION", "UNION ALL", "UNION ALL", "EXCEPT", "INTERSECT")
	})
	bag := !slices.ContainsFunc(operators, func(operator string) bool { return operator != "UNION ALL" })
	// Only a compound that has no order may leave equal spellings in a column.
	relaxed := !r.first && (bag || r.veils && len(arms) == 2) && g.percent(50)

	outputs := make([]expr, r.width)
	for i := range outputs {
		outputs[i] = align(arms, i, relaxed)
	}
	columns := g.columns(outputs, r)
	var parts []*node
	rows := 0
	for n, c := range arms {
		var items []*node
		for i, e := range c.outputs {
			columns[i].veiled = relaxed && !bag && columns[i].loose()
			if n == 0 {
				items = append(items, columns[i].node)
			} else {
				items = append(items, e.of(columns[i].node))
			}
		}
		part := c.text(items)
		if n > 0 {
			part = optional(sql("% %", operators[n-1], part))
		}
		parts, rows = append(parts, part), rows+c.rows(r)
	}
	ending := nothing
	if !relaxed {
		ending = g.ending(r, func() (terms []*node) {
			for _, i := range g.Perm(len(columns)) {
				terms = append(terms, g.directed(g.label(columns, i)))
			}
			return terms
		})
	}
	return &relation{source: sql("%%", list(" ", parts...), ending), columns: columns, rows: rows}
}

// align makes column i of the arms agree, and returns that of the first with the traits of all.
func align(arms []*core, i int, relaxed bool) expr {
	var all expr
	for _, c := range arms {
		all.traits |= c.outputs[i].traits
	}
	for _, c := range arms {
		if !relaxed {
			e := &c.outputs[i]
			e.traits = all.traits
			*e = e.firm()
		}
	}
	// SQLite may take a compound's affinity from any arm, so they must have the same one.
	first := arms[0].outputs[i]
	differ := slices.ContainsFunc(arms, func(c *core) bool { return c.outputs[i].affinity != first.affinity })
	all.traits = 0
	for _, c := range arms {
		e := &c.outputs[i]
		if e.affinity == unknownAffinity || differ && e.affinity != "" {
			e.node, e.affinity = sql("+%", *e), ""
		}
		all.traits |= e.traits
	}
	first = arms[0].outputs[i]
	first.traits, first.role = all.traits, ordinary
	return first
}
