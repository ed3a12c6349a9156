package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// shuffles is how often ties are broken at random. A tie of two rows is missed once in 2^shuffles.
const shuffles = 24

// hasOrder reports whether the outermost SELECT has an ORDER BY.
func hasOrder(sql string) bool {
	stmt, _ := parser.ParseStatement(sql)
	if s, ok := stmt.(*ast.SelectStmt); ok {
		last, ok := s.Cores[len(s.Cores)-1].(*ast.SelectQuery)
		return ok && len(last.OrderBy) > 0
	}
	return false
}

// IsOpen reports whether SQLite can be shown to have several answers to q on the current data.
func IsOpen(conn *sqlite.Conn, q Query) (bool, error) {
	if wavers, err := Wavers(conn, q); wavers || err != nil {
		return wavers, err
	}
	first := Ask(conn, q.SQL, q.Args)
	for i := range shuffles {
		shuffled := breakTies(q.SQL, []string{"ASC", "DESC"}[i%2])
		if shuffled == q.SQL {
			break
		} else if other := Ask(conn, shuffled, q.Args); other.Err == nil && q.Compare(other, first) != nil {
			return true, nil
		}
	}
	return false, nil
}

type insertion struct {
	at   int
	text string
}

// breakTies returns a query each of whose answers is a right answer to sql. Wherever the order of rows
// shows, it adds a random last term. A compound can only be ordered by its columns, in the given direction.
func breakTies(sql, direction string) string {
	stmt, err := parser.ParseStatement(sql)
	if err != nil {
		return sql
	}
	var insertions []insertion
	extend := func(order []*ast.OrderingTerm, otherwiseAt int, terms string) {
		if len(order) > 0 {
			insertions = append(insertions, insertion{order[len(order)-1].End(), ", " + terms})
		} else if otherwiseAt > 0 {
			insertions = append(insertions, insertion{otherwiseAt, " ORDER BY " + terms + " "})
		}
	}
	// An aggregate takes the order of a subquery in its FROM clause.
	fedInOrder := map[ast.Node]bool{}
	ast.Walk(stmt, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectStmt:
			if last, ok := n.Cores[len(n.Cores)-1].(*ast.SelectQuery); ok {
				extend(last.OrderBy, limitStart(sql, last), tieBreakers(n, len(last.Columns), direction))
			}
		case *ast.SelectQuery:
			if len(n.From) == 1 && n.From[0].Select != nil {
				for _, c := range n.Columns {
					ast.Walk(c, func(n ast.Node) bool {
						_, isSubquery := n.(*ast.SelectStmt)
						fedInOrder[n] = true
						return !isSubquery
					})
				}
			}
		case *ast.FuncCall:
			name := strings.ToLower(n.Name.Name)
			if n.Over != nil && (n.Over.Frame == ast.FrameRows || slices.Contains(positional, name)) {
				extend(n.Over.OrderBy, 0, "random()")
			} else if n.Over == nil && slices.Contains(collecting, name) && len(n.Args) > 0 && (len(n.OrderBy) > 0 || !fedInOrder[n]) {
				extend(n.OrderBy, n.Args[len(n.Args)-1].End(), "random()")
			}
		}
		return true
	})
	slices.SortFunc(insertions, func(a, b insertion) int { return cmp.Compare(b.at, a.at) })
	for _, in := range insertions {
		sql = sql[:in.at] + in.text + sql[in.at:]
	}
	return sql
}

var (
	positional = []string{"row_number", "ntile", "lag", "lead"}
	collecting = []string{"group_concat", "string_agg", "json_group_array", "json_group_object"}
)

// limitStart returns where the word LIMIT is, or 0.
func limitStart(sql string, q *ast.SelectQuery) int {
	if q.Limit == nil || !strings.EqualFold(sql[q.Limit.Pos():min(len(sql), q.Limit.Pos()+len("LIMIT"))], "LIMIT") {
		return 0
	}
	return q.Limit.Pos()
}

func tieBreakers(stmt *ast.SelectStmt, columns int, direction string) string {
	if len(stmt.Cores) == 1 {
		return "random()"
	}
	terms := make([]string, columns)
	for i := range terms {
		terms[i] = fmt.Sprintf("%d %s", i+1, direction)
	}
	return strings.Join(terms, ", ")
}
