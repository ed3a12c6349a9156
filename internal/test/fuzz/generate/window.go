package generate

import "slices"

// sortKey is a term of an ORDER BY that can be reversed.
type sortKey struct {
	expr
	descending bool
	// nulls is 1 for NULLS FIRST, 2 for NULLS LAST, and otherwise 0.
	nulls int
}

func (k sortKey) term() *node {
	suffix := []string{"", " NULLS FIRST", " NULLS LAST"}[k.nulls]
	if k.descending {
		suffix = " DESC" + suffix
	}
	return sql("%%", k.expr, suffix).of(k.node)
}

func (k sortKey) reversed() sortKey { return sortKey{k.expr, !k.descending, (3 - k.nulls) % 3} }

func terms(keys []sortKey) (all []*node) {
	for _, k := range keys {
		all = append(all, k.term())
	}
	return all
}

// windowing is the partitions and the order of a window.
type windowing struct {
	partition []expr
	order     []sortKey
	// tiebreak makes the order total. It is nil if the rows have no key.
	tiebreak []sortKey
}

func (g *scores) preferring(s *scope, as role) expr {
	if e, found := g.find(s.local(), as); found && g.percent(80) {
		return e
	}
	return g.collated(g.varying(s))
}

func (g *scores) windowing(s *scope) (w windowing) {
	for range g.weighted(9, 10, 1) {
		w.partition = append(w.partition, g.preferring(s, partitioning))
	}
	for i := range g.weighted(1, 10, 2) {
		w.order = append(w.order, sortKey{g.preferring(s, []role{ordering, partitioning}[i]), g.percent(45), g.weighted(6, 1, 1)})
	}
	for _, key := range s.key {
		w.tiebreak = append(w.tiebreak, sortKey{expr: expr{node: key}, descending: g.percent(30)})
	}
	return w
}

// total returns the order in which w sees the rows, partition by partition.
func (w windowing) total() (keys []sortKey) {
	for _, e := range w.partition {
		keys = append(keys, sortKey{expr: e})
	}
	return slices.Concat(keys, w.order, w.tiebreak)
}

// over returns the OVER clause of w with the given order and frame. It may define a window in named.
func (g *scores) over(w windowing, order []sortKey, frame, named *node) *node {
	var partition []*node
	for _, e := range w.partition {
		partition = append(partition, optional(e.node))
	}
	head := list(" ", clause("PARTITION BY ", ", ", partition...), clause("ORDER BY ", ", ", terms(order)...))
	if named != nil && g.percent(15) {
		name := g.name("win")
		named.parts = append(named.parts, optional(sql("% AS (%)", name, head)))
		head = text(name)
	}
	return sql(" OVER (%)", list(" ", head, frame))
}

// frame returns one for an order, or nothing for the default. Only a total order may have ROWS.
func (g *scores) frame(order []sortKey, total bool) *node {
	if g.percent(30) {
		return nothing
	}
	units, offsets := pick(g, "RANGE", "GROUPS"), slices.Concat(ints(0, 3), ints(1, 2), ints(20, 20))
	if total && g.percent(80) {
		units = "ROWS"
	}
	kinds := []string{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"}
	start := g.weighted(3, 5, 2, 1)
	end := g.between(max(1, start), 4)
	if units == "RANGE" && len(order) != 1 { // an offset needs one value to be measured from
		start, end = pick(g, 0, 2), pick(g, 2, 4)
	} else if units == "RANGE" && g.percent(25) {
		offsets = quarters[1:]
	}
	edge := func(kind int) *node {
		if kind%2 == 0 {
			return text(kinds[kind])
		}
		return sql("%%", g.argument(offsets), kinds[kind])
	}
	extent := edge(start)
	if end != 2 || g.percent(60) {
		extent = sql("BETWEEN % AND %", extent, edge(end))
	}
	exclusion := g.maybe(12, " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES", " EXCLUDE NO OTHERS")
	return optional(sql("% %%", units, extent, exclusion))
}

// ranking returns a function that numbers the rows of w from 1.
func (g *scores) ranking(w windowing, named *node) expr {
	name, order := pick(g, "rank", "rank", "dense_rank"), w.order
	if w.tiebreak != nil && g.percent(55) {
		name, order = pick(g, "row_number", "row_number", "row_number", name), slices.Concat(w.order, w.tiebreak)
	}
	return expr{node: sql("%()%", name, g.over(w, order, nothing, named)), traits: integers, domain: ints(1, 5)}
}

// function returns any window function of the rows of s. One that tells peers apart gets a total order.
func (g *scores) function(s *scope, w windowing, named *node) expr {
	total := slices.Concat(w.order, w.tiebreak)
	switch choice := g.weighted(4, 2, 1, 4, 3, 9); {
	case choice == 0:
		return g.ranking(w, named)
	case choice == 1:
		return expr{node: sql("%()%", pick(g, "percent_rank", "cume_dist"), g.over(w, w.order, nothing, named)), traits: reals | inexact}
	case w.tiebreak == nil:
	case choice == 2:
		return expr{node: sql("ntile(%)%", g.argument(ints(1, 7)), g.over(w, total, nothing, named)), traits: integers, domain: ints(1, 4)}
	case choice == 3:
		return g.neighbour(s, g.over(w, total, nothing, named))
	case choice == 4:
		e, order := g.preferring(s, ordering), total
		if len(w.order) == 1 && !w.order[0].loose() && g.percent(30) { // peers agree in this value
			e, order = w.order[0].expr, w.order
		}
		call := pick(g, sql("first_value(%)", e), sql("last_value(%)", e), sql("nth_value(%, %)", e, g.argument(ints(1, 4))))
		over := g.over(w, order, g.frame(order, len(order) == len(total)), named)
		return expr{node: sql("%%", call, over), traits: e.traits, domain: e.domain}
	}
	order, isTotal := w.order, w.tiebreak != nil && g.percent(50)
	if isTotal {
		order = total
	}
	return g.unordered(s, sql("%%", g.filter(s), g.over(w, order, g.frame(order, isTotal), named)), false)
}

// neighbour returns a lag or a lead.
func (g *scores) neighbour(s *scope, over *node) expr {
	e := g.preferring(s, ordering)
	arguments := e.node
	if g.percent(60) {
		arguments = sql("%, %", arguments, g.argument(slices.Concat(ints(0, 3), ints(20, 20))))
		if g.percent(50) {
			fallback := pick(g, g.constant(e), g.reference(s))
			arguments, e.traits = sql("%, %", arguments, fallback), e.traits|fallback.traits
		}
	}
	return expr{node: sql("%(%)%", pick(g, "lag", "lead"), arguments.or(e.node), over), traits: e.traits, domain: e.domain}
}
