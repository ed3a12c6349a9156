package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// plan also returns the bound query, unless the binder could not make it out.
func (q *Query) plan(conn *sqlite.Conn, opts plan.Options, switches []logical.Switch) (bound *logical.Query, err error) {
	for refused := []sqlexpr.Unsupported(nil); ; {
		err = planning(func() (err error) {
			if bound, err = q.bind(conn, logical.Options{Params: len(q.params), Refused: refused, Switches: switches}); err == nil {
				bound.Scope.Advise = q.advise
				q.Plan, err = plan.Build(bound, opts)
			}
			return err
		})
		why, _ := errors.AsType[sqlexpr.Unsupported](err)
		if why.What != logical.WholeWindow && why.What != logical.TwoSidedSubquery || slices.Contains(refused, why) {
			break
		}
		refused = append(refused, why)
	}
	switch {
	case err != nil:
	case q.Plan.Recursive && len(q.Plan.Scans) == 0: // operators would keep a series of any length, for nothing
		q.Plan, q.Explain = nil, &plan.Operator{Name: "run", Reason: "it reads no table, so SQLite runs it once", State: "the result"}
	default:
		q.Explain, q.Mode = q.Plan.Explain, q.Plan.Explain.Worst()
		q.Reads.addScans(q.Plan)
	}
	return bound, err
}

// prepareRerun finds when SQLite has to rerun the whole query. bound is nil if the binder could not make it out.
func (q *Query) prepareRerun(conn *sqlite.Conn, texts []*text, bound *logical.Query, why sqlexpr.Unsupported) error {
	if err := q.findReads(conn, texts); err != nil {
		return err
	}
	q.Mode, q.Explain = plan.Recompute, &plan.Operator{
		Name: "rerun", Detail: q.Reads.String(), Mode: plan.Recompute, State: "the result", Reason: plan.WhyRerun(why),
		Warnings: []string{"Each write that can concern it has SQLite rerun it, since " + plan.WhyRerun(why)},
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

func (q *Query) bind(conn *sqlite.Conn, opts logical.Options) (*logical.Query, error) {
	stmt := q.text.selectStmt()
	switch {
	case !q.Catalog.UTF8:
		return nil, sqlexpr.Unsupported{What: "a UTF-16 database"}
	case stmt == nil:
		return nil, sqlexpr.Unsupported{What: "this syntax"}
	}
	bound, err := logical.Bind(q.sqlite, stmt, names{conn, q.Catalog}, conn.Interrupted, opts)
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

func (n names) Function(name string, args int) *schema.Function {
	return n.conn.Library().Function(name, args)
}

func (n names) Collation(name string) (value.Collation, bool) {
	return n.conn.Library().Collation(name)
}

func (n names) Lookup(name string) (*schema.Table, *logical.View, error) {
	switch o := n.catalog.Find(name); {
	case o == nil:
		return nil, nil, sqlexpr.Unsupported{What: "the built-in table or function " + name}
	case o.Kind == catalog.Internal:
		return nil, nil, sqlexpr.Unsupported{What: "SQLite's own table " + name}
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
