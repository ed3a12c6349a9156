// Package query prepares the text of a SELECT for one schema: it has SQLite check
// it, refuses what cannot be live, finds what it reads, and plans it.
package query

import (
	"cmp"
	"errors"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/codec/wire"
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
	// SQL is as the user wrote it.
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

	sqlite    string       // the SQL that SQLite is given
	source    *Translation // nil unless that is another
	advise    logical.Advisor
	text      *text
	relations []string // the folded names of the tables and views that it depends on
	params    []string
	uses      sqlite.Uses
	live      bool
	fitting   *fitting // nil unless some arguments get a plan of their own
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

	q := &Query{SQL: sql, sqlite: sql, text: t, params: stmt.ParamNames(), uses: uses}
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
	// Gate, if set, is the one of which the query is a part. It then fails with a schema for which that does not hold.
	Gate *Gate
	// Dialect is that of the query, or nil for SQLite's.
	Dialect Dialect
	plan.Options
}

// Prepare prepares a live query. conn must be pinned at the catalog's version.
func Prepare(conn *sqlite.Conn, cat *catalog.Catalog, sql string, opts Options) (*Query, error) {
	if opts.Dialect != nil {
		return translated(cat, sql, opts, func(t *Translation) (*Query, error) { return prepare(conn, cat, t.SQL, opts, t.Advise) })
	}
	return prepare(conn, cat, sql, opts, nil)
}

// PrepareOnce is Check for a query that may be in a dialect.
func PrepareOnce(conn *sqlite.Conn, cat *catalog.Catalog, sql string, dialect Dialect) (*Query, error) {
	if dialect != nil {
		opts := Options{Clock: true, Dialect: dialect}
		return translated(cat, sql, opts, func(t *Translation) (*Query, error) { return Check(conn, t.SQL) })
	}
	return Check(conn, sql)
}

func prepare(conn *sqlite.Conn, cat *catalog.Catalog, sql string, opts Options, advise logical.Advisor) (*Query, error) {
	q, err := Check(conn, sql)
	if err != nil {
		return nil, err
	}
	q.Catalog, q.live, q.advise = cat, true, advise
	texts := q.text.withViews(cat)
	if err := q.checkDeterministic(texts, conn.Library(), opts); err != nil {
		return nil, err
	}

	bound, err := q.plan(conn, opts.Options, nil)
	if unsupported, ok := errors.AsType[sqlexpr.Unsupported](err); ok {
		err = q.prepareRerun(conn, texts, bound, unsupported)
	}
	if err == nil {
		err = q.findRelations(conn)
	}
	if err == nil && opts.Gate != nil {
		err = opts.Gate.confirm(conn, q)
	}
	if err != nil {
		return nil, err
	}
	if q.Plan != nil {
		q.fitting = newFitting(bound.Switches, opts.Options)
	}
	return q, nil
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
	if q.source != nil {
		return q.convert(args)
	}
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

// Run has SQLite answer the query. The rows are keyed by position, and may take maxBytes. reserve is told of all those bytes, as
// op.Resources.Reserve is.
func (q *Query) Run(
	conn *sqlite.Conn, params value.Row, maxBytes int64, reserve func(int64) error, work *source.Work,
) (rows value.List, err error) {
	stmt, err := conn.Acquire(q.sqlite)
	if err != nil {
		return rows, Describe(q.SQL, err)
	}
	defer stmt.Release()
	var (
		tree            btree.Builder[value.Item]
		count           int64
		key             []byte
		bytes, reserved int64
		refusal         error
	)
	for err = stmt.BindAll(params); err == nil && bytes <= maxBytes && refusal == nil; {
		var found bool
		if found, err = stmt.Step(); !found {
			break
		}
		key, count = value.Term{}.AppendKey(key[:0], value.NewInt(count)), count+1
		fault.At(fault.Read)
		row := stmt.Row()
		tree.Add(btree.Borrow(key), value.NewItem(row, 0))
		if bytes += int64(row.Size() + op.EntryBytes); bytes-reserved >= op.ReserveBytes {
			refusal, reserved = reserve(bytes-reserved), bytes
		}
	}
	refusal = cmp.Or(refusal, reserve(bytes-reserved))
	work.RowsRead += count
	work.VMSteps += int64(stmt.Steps())
	switch {
	case bytes > maxBytes || sqlite.PrimaryCode(err) == sqlite.CodeTooBig:
		return rows, q.TooLarge(maxBytes)
	case err != nil:
		return rows, Describe(q.SQL, err)
	case refusal != nil:
		return rows, refusal
	case q.live && stmt.ReadClock():
		return rows, newText(q.SQL).errorAt(-1, ErrNotDeterministic, "a date function was given 'now', which %s", needsRefresh)
	}
	built := tree.Tree()
	return built.Snapshot(), nil
}
