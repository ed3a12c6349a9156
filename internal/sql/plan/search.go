package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// search has as its inputs the scan of the changed documents, and that of the external content if it reads any.
type search struct {
	indexed
	rel      *logical.Virtual
	selected []logical.VirtualColumn
}

func (s scope) lowerSearch(r *logical.Virtual, need logical.Set) node {
	n := &search{indexed: indexed{base{scope: s}}, rel: r}
	n.rows = rows{columns: layout{r.Rowid}, identity: identity{{{Column: r.Rowid}}}, neverAllNull: true, size: sought}
	n.personal = s.Varies(r.Parts().Exprs...)
	if r.OnlyRowid != nil {
		n.size = single
	}
	readsText := false
	for _, c := range r.Columns {
		if need.Has(c.ID) {
			n.selected, n.columns, readsText = append(n.selected, c), append(n.columns, c.ID), readsText || !c.Ranks
		}
	}
	n.inputs = []node{s.lowerScan(r.Changes, nil, logical.SetOf(r.Changes.Columns...))}
	if readsText && r.Changes.Table.Virtual.FullText.Content == schema.ExternalContent {
		if r.Content == nil {
			logical.Unsupported("the text of "+r.Changes.Table.Name+", whose content is not the columns of a table", "join it by its rowid")
		}
		n.inputs = append(n.inputs, s.lowerScan(r.Content, nil, logical.SetOf(r.ContentColumns...)))
	}
	for _, input := range n.inputs {
		input.common().restricted = true
	}
	return n
}

func (n *search) exprs() []*expr.Expr { return n.rel.Parts().Exprs }

func (n *search) ranked() bool {
	return slices.ContainsFunc(n.selected, func(c logical.VirtualColumn) bool { return c.Ranks })
}

func (n *search) compile(c *compiler, inputs []op.Node) op.Node {
	r, table := n.rel, schema.Quote(n.rel.Changes.Table.Name)
	compiled := &op.Search{
		Rowid:       n.compileExpr(nil, r.OnlyRowid),
		Having:      "SELECT rowid FROM main." + table + " WHERE " + table + " MATCH ?1 ORDER BY rowid",
		Ranked:      n.ranked(),
		Changes:     inputs[0],
		ChangesScan: c.scans[n.inputs[0].(*scan)],
		Paths:       n.askedPaths(),
		Rank:        c.rank,
	}
	if len(inputs) > 1 {
		compiled.Content, compiled.ContentScan = inputs[1], c.scans[n.inputs[1].(*scan)]
		compiled.ContentRowid = slices.Index(r.Content.Columns, r.ContentColumns[0])
	}
	param := func(e *expr.Expr) string {
		compiled.Args = append(compiled.Args, n.compileExpr(nil, e))
		return fmt.Sprint("?", len(compiled.Args))
	}
	selected := []string{"rowid"}
	for _, column := range n.selected {
		sql := schema.Quote(column.Name)
		if column.Call {
			sql = column.Name + "(" + table
			for _, arg := range column.Args {
				sql += ", " + param(arg)
			}
			sql += ")"
		}
		selected = append(selected, sql)
	}
	var where []string
	for _, m := range r.Matches {
		if !m.SetsRank {
			compiled.Queries = append(compiled.Queries, len(compiled.Args))
		}
		where = append(where, schema.Quote(m.Column)+" MATCH "+param(m.Query))
	}
	head := "SELECT " + strings.Join(selected, ", ") + " FROM main." + table + " WHERE "
	compiled.All = head + strings.Join(where, " AND ")
	compiled.One = head + strings.Join(append(where, fmt.Sprint("rowid = ?", len(compiled.Args)+1)), " AND ")
	return compiled
}

func (n *search) describe() *Operator {
	o := &Operator{Name: "search", Detail: n.rel.Describe(n.Columns), State: "the rows that match"}
	o.Reason = "a changed document is tested, if it has a term of the search"
	if n.ranked() {
		o.rerun("a rank depends on every document, so SQLite reruns the search when its index changes")
	}
	return o
}
