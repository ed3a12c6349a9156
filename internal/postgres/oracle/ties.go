package oracle

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/proto"

	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// shuffles is how often ties are broken at random. A tie of two rows is missed once in 2^shuffles.
const shuffles = 24

// IsOpen reports whether Postgres can be shown to have two answers on the current data that differ in some way.
func (o *Oracle) IsOpen(ctx context.Context, differ func(a, b Answer) bool) (open bool, err error) {
	err = o.read(ctx, func(upstream.LSN) error {
		first, err := o.answer(ctx, o.statement.SQL)
		for i := 0; i < shuffles && !open && err == nil && first.Err == nil; i++ {
			sql, changed := breakTies(o.statement.SQL, []pg.SortByDir{pg.SortByDir_SORTBY_ASC, pg.SortByDir_SORTBY_DESC}[i%2])
			if !changed {
				break
			}
			other, err := o.answer(ctx, sql)
			if _, refused := errors.AsType[*pgconn.PgError](err); refused || other.Err != nil { // which shows nothing
				break
			} else if err != nil {
				return err
			}
			open = differ(other, first)
		}
		return err
	})
	return open, err
}

var (
	positional = []string{"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"}
	collecting = []string{"string_agg", "array_agg", "json_agg", "jsonb_agg", "json_object_agg", "jsonb_object_agg"}
)

// breakTies returns a query each of whose answers is a right answer to sql. Wherever the order of rows shows, it adds a random last
// term. A compound or a SELECT DISTINCT can only be ordered by its columns, in the given direction.
func breakTies(sql string, direction pg.SortByDir) (shuffled string, changed bool) {
	tree, err := pg.Parse(sql)
	if err != nil {
		return "", false
	}
	term := func(n *pg.Node) *pg.Node {
		return pg.MakeSortByNode(n, direction, pg.SortByNulls_SORTBY_NULLS_DEFAULT, -1)
	}
	extend := func(order *[]*pg.Node) {
		*order, changed = append(*order, term(pg.MakeFuncCallNode([]*pg.Node{pg.MakeStrNode("random")}, nil, -1))), true
	}
	fed := fedInOrder(tree)
	params.Walk(tree, func(node proto.Message) {
		switch n := node.(type) {
		case *pg.SelectStmt:
			distinctOn := len(n.DistinctClause) > 0 && n.DistinctClause[0].GetNode() != nil
			switch {
			case n.SortClause == nil && n.LimitCount == nil && n.LimitOffset == nil && !distinctOn:
			case n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES:
			case n.Larg != nil || len(n.DistinctClause) > 0 && !distinctOn:
				for i := range width(n) {
					n.SortClause, changed = append(n.SortClause, term(pg.MakeAConstIntNode(int64(i+1), -1))), true
				}
			default:
				for _, key := range n.DistinctClause { // which must come before any other term
					n.SortClause = append(n.SortClause, term(key))
				}
				extend(&n.SortClause)
			}
		case *pg.FuncCall:
			name := n.Funcname[len(n.Funcname)-1].GetString_().GetSval()
			if n.Over != nil && n.Over.Name == "" && (n.Over.FrameOptions&frameRows != 0 || slices.Contains(positional, name)) {
				extend(&n.Over.OrderClause)
			} else if n.Over == nil && !n.AggDistinct && slices.Contains(collecting, name) && (n.AggOrder != nil || !fed[n]) {
				extend(&n.AggOrder)
			}
		}
	})
	shuffled, err = pg.Deparse(tree)
	return shuffled, changed && err == nil
}

// frameRows is the option of a window whose frame is in ROWS.
const frameRows = 0x4

// fedInOrder returns the calls that may take their order from a subquery in FROM, as aggregates are often written to.
func fedInOrder(tree *pg.ParseResult) map[*pg.FuncCall]bool {
	fed := map[*pg.FuncCall]bool{}
	params.Walk(tree, func(node proto.Message) {
		s, ok := node.(*pg.SelectStmt)
		if !ok {
			return
		}
		ordered := len(s.FromClause) == 1 && s.FromClause[0].GetRangeSubselect().GetSubquery().GetSelectStmt().GetSortClause() != nil
		for _, target := range s.TargetList {
			params.Walk(target, func(node proto.Message) {
				call, ok := node.(*pg.FuncCall)
				if _, ofInner := fed[call]; ok && !ofInner {
					fed[call] = ordered
				}
			})
		}
	})
	return fed
}

// width returns how many columns a SELECT has at least.
func width(s *pg.SelectStmt) int {
	for s.Larg != nil {
		s = s.Larg
	}
	return len(s.TargetList)
}
