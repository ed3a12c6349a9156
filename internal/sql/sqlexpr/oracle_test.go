package sqlexpr

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"
	_ "modernc.org/sqlite"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

type column struct {
	name, declared string
	collation      value.Collation
}

var columns = []column{
	{"i", "INTEGER", value.Binary}, {"r", "REAL", value.Binary}, {"n", "NUMERIC", value.NoCase},
	{"s", "TEXT", value.Binary}, {"sn", "TEXT", value.NoCase}, {"sr", "TEXT", value.RTrim},
	{"b", "", value.Binary}, {"bn", "BLOB", value.NoCase}, {"br", "", value.RTrim},
}

// tableScope is a query over the columns above, with no subqueries or aggregates.
type tableScope struct{}

func (tableScope) Column(ref ast.Expr) (Operand, bool, error) {
	id, ok := ref.(*ast.Ident)
	if !ok {
		id = ref.(*ast.QualifiedRef).Parts[1]
	}
	i := slices.IndexFunc(columns, func(c column) bool { return c.name == id.Name })
	if i < 0 {
		return Operand{}, false, nil
	}
	return Operand{
		Expr: expr.NewColumn(expr.ColumnID(i)), Affinity: value.AffinityOf(columns[i].declared),
		Collation: columns[i].collation, Origin: Implicit,
	}, true, nil
}

func (tableScope) Row(*ast.SubqueryExpr) ([]Operand, error) {
	return nil, Unsupported{What: rowSubquery}
}

func (tableScope) Subquery(e ast.Expr) (Operand, error) {
	return Operand{}, fmt.Errorf("subquery %s", ast.String(e))
}

func (tableScope) Aggregate(call *ast.FuncCall) (Operand, error) {
	return Operand{}, fmt.Errorf("aggregate %s", call.Name.Name)
}

func locate(id expr.ColumnID) expr.Slot { return expr.Slot{Index: int(id)} }

// oracle is SQLite with a table t of those columns, whose rowids are the positions in rows.
type oracle struct {
	db   *sql.DB
	rows []value.Row
}

func newOracle(t testing.TB) *oracle {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	o := &oracle{db: db}
	var definitions []string
	for _, c := range columns {
		definitions = append(definitions, fmt.Sprintf("%s %s COLLATE %s", c.name, c.declared, c.collation))
	}
	if _, err := db.Exec("CREATE TABLE t (" + strings.Join(definitions, ", ") + ")"); err != nil {
		t.Fatal(err)
	}
	g := generator{Rand: rand.New(rand.NewPCG(0, 0))}
	for id := range 500 {
		g.narrow()
		written, stored := value.Row{value.NewInt(int64(id))}, value.Row{}
		for _, c := range columns {
			v := g.value()
			written, stored = append(written, v), append(stored, value.AffinityOf(c.declared).Store(v))
		}
		insert := "INSERT INTO t (rowid, i, r, n, s, sn, sr, b, bn, br) VALUES (?" + strings.Repeat(", ?", len(columns)) + ")"
		if _, err := o.query(insert, written); err != nil {
			t.Fatal(err)
		}
		o.rows = append(o.rows, stored)
	}
	return o
}

// query returns the first column of the rows before any failure. A second column gives the subtype.
func (o *oracle) query(text string, params value.Row) (value.Row, error) {
	args := make([]any, len(params))
	for i, v := range params {
		switch v.Kind() {
		case value.Integer:
			args[i] = v.Int()
		case value.Real:
			args[i] = v.Real()
		case value.Text:
			args[i] = v.Bytes()
		case value.Blob:
			args[i] = []byte(v.Bytes())
		}
	}
	rows, err := o.db.Query(text, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var got any
	var subtype int
	names, _ := rows.Columns()
	targets := []any{&got, &subtype}[:len(names)]
	var result value.Row
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		result = append(result, fromDriver(got, subtype == 'J'))
	}
	return result, rows.Err()
}

func fromDriver(v any, isJSON bool) value.Value {
	switch v := v.(type) {
	case int64:
		return value.NewInt(v)
	case float64:
		return value.NewReal(v)
	case []byte:
		return value.NewBlob(string(v))
	case string:
		if isJSON {
			return value.NewJSON(v)
		}
		return value.NewText(v)
	}
	return value.Value{}
}

// Eval makes the oracle an expr.Host.
func (o *oracle) Eval(query string, args value.Row) (value.Value, error) {
	result, err := o.query(query+", subtype("+strings.TrimPrefix(query, "SELECT ")+")", args)
	if err != nil {
		return value.Value{}, err
	}
	return result[0], nil
}

// trial is one expression to be checked over the rows from first up to end.
type trial struct {
	text       string
	params     value.Row
	first, end int
}

var errInvalid = errors.New("SQLite does not accept the expression")

// check compares an expression with SQLite, as a result column and as a WHERE clause.
func (o *oracle) check(tr trial) error {
	span := fmt.Sprintf("rowid >= %d AND rowid < %d", tr.first, tr.end)
	query := fmt.Sprintf("SELECT %s, subtype(%[1]s) FROM t WHERE %s", tr.text, span)
	want, failure := o.query(query, tr.params)
	if failure != nil {
		if _, err := o.query(query+" LIMIT 0", tr.params); err != nil {
			return fmt.Errorf("%w: %w", errInvalid, err)
		}
	}
	tree, err := parser.ParseExpr(tr.text)
	if err != nil {
		return Unsupported{What: "what meyer cannot parse: " + err.Error()}
	}
	op, err := Bind(tree, tableScope{})
	if err != nil {
		return err
	}

	f := expr.Compile(op.Expr, locate)
	for i, row := range o.rows[tr.first:tr.end] {
		env := &expr.Env{Context: &expr.Context{Params: tr.params, Host: o}}
		got := f(env, row)
		if failed := i == len(want); failed || env.Err != nil {
			if failed == (env.Err != nil) || errors.Is(env.Err, expr.ErrMalformedJSON) || evaluationOrderDiffers(tree) {
				return nil
			}
			return fmt.Errorf("on %v: fails in SQLite: %v, here: %v: %w", row, failed, !failed, cmp.Or(env.Err, failure))
		}
		if !value.Identical(got, want[i]) || got.IsJSON() != want[i].IsJSON() {
			return fmt.Errorf("on %v: got %v (JSON %v), want %v (JSON %v)", row, got, got.IsJSON(), want[i], want[i].IsJSON())
		}
	}
	return o.checkWhere(tr, op.Expr, span)
}

// checkWhere ignores SQLite's failures, as its planner may reorder the terms.
func (o *oracle) checkWhere(tr trial, e *expr.Expr, span string) error {
	want, failure := o.query(fmt.Sprintf("SELECT rowid FROM t WHERE %s AND (%s)", span, tr.text), tr.params)
	if failure != nil {
		return nil
	}
	f := expr.CompileCondition(e, locate)
	env := &expr.Env{Context: &expr.Context{Params: tr.params, Host: o}}
	for id := tr.first; id < tr.end; id++ {
		selected := slices.ContainsFunc(want, func(v value.Value) bool { return v.Int() == int64(id) })
		if got := f(env, o.rows[id]).True(); got != selected && env.Err == nil {
			return fmt.Errorf("WHERE on %v: got %v", o.rows[id], got)
		}
	}
	return env.Err
}

// evaluationOrderDiffers reports whether tree has a shape in which lowering changes which
// operands are evaluated: a row value, or an AND or an OR under a wrapper that binding drops.
func evaluationOrderDiffers(tree ast.Expr) bool {
	found := false
	ast.Walk(tree, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.VectorExpr:
			found = true
		case *ast.CollateExpr:
			found = found || hasConnective(n)
		case *ast.UnaryExpr:
			found = found || n.Op == ast.OpPlus && hasConnective(n)
		case *ast.FuncCall:
			found = found || strings.Contains(n.Name.Name, "likel") && hasConnective(n)
		}
		return true
	})
	return found
}

func hasConnective(n ast.Node) bool {
	text := ast.String(n)
	return strings.Contains(text, " AND ") || strings.Contains(text, " OR ")
}

func (o *oracle) Over(string, value.Row, []value.Row) ([]value.Row, error) {
	return nil, errors.ErrUnsupported
}

func (tableScope) Library() schema.Library { return new(sqlite.Library) }

func (tableScope) Opaque(_, what string, _ []Operand) (Operand, error) {
	return Operand{}, Unsupported{What: what}
}
