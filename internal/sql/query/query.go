// Package query prepares the text of a SELECT for one schema: it has SQLite check
// it, refuses what cannot be live, finds what it reads, and plans it.
package query

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Query is a prepared SELECT. It is immutable.
type Query struct {
	SQL     string
	Catalog *catalog.Catalog
	Columns []wire.Column
	// Plan is nil if SQLite has to rerun the whole query.
	Plan *plan.Plan
	// Watcher may then be set. It is a plan that has no rows, and that fails with op.ErrStale when it is time for a rerun.
	Watcher *plan.Plan
	Explain *plan.Operator
	Mode    plan.Mode
	Reads   Reads

	text   *text
	params []string
	uses   sqlite.Uses
	live   bool
	// timeParams are the parameters that are given to a date function as a time.
	timeParams []*ast.BindParam
}

// Check prepares a query that is to be run once. It may depend on more than the data.
func Check(conn *sqlite.Conn, sql string) (*Query, error) {
	t := newText(sql)
	if first := t.tokens[0]; isOtherStatement(first.Kind) {
		// Not even prepared, since that is when some pragmas take effect.
		return nil, t.errorAt(first.Pos, nil, "a query must be a SELECT, not %s", strings.ToUpper(first.Text(sql)))
	}
	stmt, tail, uses, err := conn.Inspect(sql)
	if errors.Is(err, sqlite.ErrTooComplex) {
		return nil, &Error{Message: err.Error(), SQL: sql, Offset: -1, Cause: ErrTooLarge}
	} else if err != nil {
		return nil, t.describe(err)
	} else if stmt == nil {
		return nil, t.errorAt(-1, nil, "the query is empty")
	}
	defer stmt.Close()
	if !stmt.ReadOnly() {
		return nil, t.errorAt(t.tokens[0].Pos, nil, "a query must be a SELECT, and this one writes")
	}
	if !sqlite.IsBlank(tail) {
		return nil, t.errorAt(t.wordFrom(len(sql)-len(tail)), nil, "a query must be one statement, and a second one starts here")
	}

	q := &Query{SQL: sql, text: t, params: stmt.ParamNames(), uses: uses}
	names := wire.UniqueNames(stmt.ColumnNames())
	for i, nested := range jsonColumns(t.selectStmt(), len(names)) {
		q.Columns = append(q.Columns, wire.Column{Name: names[i], JSON: nested})
	}
	return q, nil
}

func isOtherStatement(first token.Kind) bool {
	switch first {
	case token.INSERT, token.REPLACE, token.UPDATE, token.DELETE, token.CREATE, token.DROP, token.ALTER,
		token.BEGIN, token.COMMIT, token.END, token.ROLLBACK, token.SAVEPOINT, token.RELEASE,
		token.PRAGMA, token.EXPLAIN, token.ATTACH, token.DETACH, token.VACUUM, token.ANALYZE, token.REINDEX:
		return true
	}
	return false
}

// Options say what a live query may do.
type Options struct {
	// Clock allows 'now'. Whoever runs the query must then hold the connection's clock still.
	Clock bool
	// Check is that of plan.Options.
	Check bool
}

// Prepare prepares a live query. conn must be pinned at the catalog's version.
func Prepare(conn *sqlite.Conn, cat *catalog.Catalog, sql string, opts Options) (*Query, error) {
	q, err := Check(conn, sql)
	if err != nil {
		return nil, err
	}
	q.Catalog, q.live = cat, true
	texts := q.text.withViews(cat)
	if err := q.checkDeterministic(texts, opts); err != nil {
		return nil, err
	}

	var bound *logical.Query
	err = planning(func() (err error) {
		if bound, err = q.bind(conn); err == nil {
			q.Plan, err = plan.Build(bound, plan.Options{Check: opts.Check})
		}
		return err
	})
	if unsupported, ok := errors.AsType[sqlexpr.Unsupported](err); ok {
		err = q.prepareRerun(conn, texts, bound, unsupported)
	} else if err == nil {
		q.Explain, q.Mode = q.Plan.Explain, q.Plan.Explain.Worst()
		q.Reads.addScans(q.Plan)
		if q.Plan.Recursive && len(q.Plan.Scans) == 0 { // operators would keep a series of any length, for nothing
			q.Plan, q.Mode = nil, plan.Incremental
			q.Explain = &plan.Operator{Name: "run", Reason: "it reads no table, so SQLite runs it once", State: "the result"}
		}
	}
	if err != nil {
		return nil, err
	}
	return q, nil
}

// prepareRerun finds when SQLite has to rerun the whole query. bound is nil if the binder could not make it out.
func (q *Query) prepareRerun(conn *sqlite.Conn, texts []*text, bound *logical.Query, why sqlexpr.Unsupported) error {
	if err := q.findReads(conn, texts); err != nil {
		return err
	}
	q.Mode, q.Explain = plan.Recompute, &plan.Operator{
		Name: "rerun", Detail: q.Reads.String(), Mode: plan.Recompute, State: "the result", Reason: plan.WhyRerun(why),
	}
	if bound == nil || q.Reads.Everything {
		return nil
	}
	err := planning(func() (err error) {
		q.Watcher, err = plan.Build(bound.Watcher(why), plan.Options{})
		return err
	})
	if _, ok := errors.AsType[sqlexpr.Unsupported](err); ok {
		return nil
	} else if err == nil {
		q.Explain.Inputs = q.Watcher.Explain.Inputs[0].Inputs
		q.Reads.addScans(q.Watcher)
	}
	return err
}

// planning runs a part of the planner. After a panic the answer stays right, and explain shows the fault.
func planning(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = sqlexpr.Unsupported{What: fmt.Sprintf("this query, on which the planner failed: %v", cause)}
		}
	}()
	return f()
}

func (q *Query) bind(conn *sqlite.Conn) (*logical.Query, error) {
	stmt := q.text.selectStmt()
	switch {
	case !q.Catalog.UTF8:
		return nil, sqlexpr.Unsupported{What: "a UTF-16 database"}
	case stmt == nil:
		return nil, sqlexpr.Unsupported{What: "this syntax"}
	}
	bound, err := logical.Bind(q.SQL, stmt, names{conn, q.Catalog}, conn.Interrupted)
	if err == nil && len(bound.Root.Exprs) != len(q.Columns) {
		return nil, sqlexpr.Unsupported{What: "this use of *"}
	}
	return bound, err
}

// names implements logical.Schema.
type names struct {
	conn    *sqlite.Conn
	catalog *catalog.Catalog
}

func (n names) Lookup(name string) (*schema.Table, *logical.View, error) {
	switch o := n.catalog.Find(name); {
	case o == nil || o.Kind == catalog.Internal:
		return nil, nil, sqlexpr.Unsupported{What: "SQLite's own table or function " + name}
	case o.Kind != catalog.View:
		table, err := o.Table(n.conn)
		if err == nil && table.Virtual != nil && !table.Virtual.Followed {
			err = sqlexpr.Unsupported{What: "the virtual table " + name}
		}
		return table, nil, err
	default:
		stmt, _ := parser.ParseStatement(o.SQL)
		if view, ok := stmt.(*ast.CreateViewStmt); ok {
			return nil, &logical.View{CreateViewStmt: view, SQL: o.SQL}, nil
		}
		return nil, nil, sqlexpr.Unsupported{What: "the syntax of the view " + name}
	}
}

// Compact drops what only preparing and explaining need, which is most of a query's memory. It does nothing to nil.
func (q *Query) Compact() {
	if q != nil {
		q.Explain, q.text, q.uses = nil, nil, sqlite.Uses{}
		if p := cmp.Or(q.Plan, q.Watcher); p != nil {
			p.Explain = nil
		}
	}
}

// Bind returns the value of each of the query's parameters.
func (q *Query) Bind(args sqlite.Args) (value.Row, error) {
	params, err := args.Resolve(q.params)
	if err != nil {
		return nil, Describe(q.SQL, err)
	}
	for _, p := range q.timeParams {
		if v := params[p.Number-1]; logical.MeansNow(v) {
			return nil, newText(q.SQL).errorAt(p.Pos(), ErrNotDeterministic, "%s as the value of %s %s", v, p.Raw, needsRefresh)
		}
	}
	return params, nil
}

// Run has SQLite answer the query. The rows are keyed by position, and may take maxBytes.
func (q *Query) Run(conn *sqlite.Conn, params value.Row, maxBytes int64, work *source.Work) (rows value.List, err error) {
	stmt, err := conn.Acquire(q.SQL)
	if err != nil {
		return rows, Describe(q.SQL, err)
	}
	defer stmt.Release()
	var (
		tree  btree.Builder[value.Item]
		count int64
		key   []byte
		bytes int64
	)
	for err = stmt.BindAll(params); err == nil && bytes <= maxBytes; {
		var found bool
		if found, err = stmt.Step(); !found {
			break
		}
		key, count = value.Term{}.AppendKey(key[:0], value.NewInt(count)), count+1
		fault.At(fault.Read)
		row := stmt.Row()
		tree.Add(btree.Borrow(key), value.NewItem(row, 0))
		bytes += int64(row.Size() + op.EntryBytes)
	}
	work.RowsRead += count
	work.VMSteps += int64(stmt.Steps())
	switch {
	case bytes > maxBytes || sqlite.PrimaryCode(err) == sqlite.CodeTooBig:
		return rows, q.TooLarge(maxBytes)
	case err != nil:
		return rows, Describe(q.SQL, err)
	case q.live && stmt.ReadClock():
		return rows, newText(q.SQL).errorAt(-1, ErrNotDeterministic, "a date function was given 'now', which %s", needsRefresh)
	}
	built := tree.Tree()
	return built.Snapshot(), nil
}
