package plan

// An estimate of a node's rows decides which side of a join is read first, where SQLite does not do that. See op.Select.
// It is made when the query is planned, and only a wide gap between two counts. No result depends on it.

// estimate is about how many rows a node has, and how many the largest of its tables has.
type estimate struct{ rows, table float64 }

// shares has the part of a table that a scan of each size is taken to have.
var shares = map[size]float64{sought: 0.01, ranged: 0.25, filtered: 0.1, whole: 1}

// estimated returns the estimate for n, which it makes only when first asked, since that reads the database.
func estimated(n node) estimate {
	b := n.common()
	if b.estimate == nil {
		e := newEstimate(n)
		if b.size <= bounded {
			const page = 50
			e.rows = min(e.rows, 1+page*float64(b.size))
		}
		b.estimate = &e
	}
	return *b.estimate
}

func newEstimate(n node) estimate {
	const unknown = 100
	inputs := n.common().inputs
	if table, ok := n.(*scan); ok && len(inputs) == 0 && table.lookup.Table.Virtual == nil {
		rows := max(table.CountRows(table.lookup.Table), 1)
		return estimate{max(rows*shares[table.size], 1), rows}
	} else if len(inputs) == 0 {
		return estimate{unknown, unknown}
	}
	e := estimated(inputs[0])
	switch n := n.(type) {
	case *join: // by a foreign key from the larger table to the smaller
		other := estimated(inputs[1])
		rows := e.rows * other.rows / min(e.table, other.table)
		for side, own := range [...]estimate{e, other} {
			if n.preserved[side] {
				rows = max(rows, own.rows)
			}
		}
		return estimate{rows, max(e.table, other.table)}
	case *group:
		return estimate{max(e.rows*shares[filtered], 1), max(e.table*shares[filtered], 1)}
	case *filter, *exists:
		e.rows *= shares[filtered]
	}
	return e
}

// farSmaller reports whether one side of a join is so much smaller that it is to be read first, whatever their predicates suggest.
func (n *join) farSmaller(side int) bool {
	const times, leastRows = 8, 1000
	own, other := estimated(n.inputs[side]), estimated(n.inputs[1-side])
	return other.rows >= leastRows && own.rows*times < other.rows
}
