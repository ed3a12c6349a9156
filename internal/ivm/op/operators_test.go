package op_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/leaf"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/test/plantest"
	"github.com/freshet/freshet/internal/verify"
)

// TestOperators runs testdata, which has a file for each operator. The flag -rewrite updates the expected output.
//
// "open" plans a query, with a Check on every edge, and prints its operators and its result. "write" runs some SQL, and
// prints each batch that reaches the result, and the work. After both, the result must be SQLite's.
func TestOperators(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var v *view
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "open" {
				v = &view{db: plantest.Open(t), sql: d.Input}
				v.open(t)
			} else {
				v.write(t, d.Input)
			}
			v.wantExact(t)
			defer v.log.Reset()
			return v.log.String()
		})
	})
}

// view drives one dataflow as the engine would.
type view struct {
	db       *plantest.DB
	sql      string
	tables   []*schema.Table
	dataflow *op.Dataflow
	router   source.Router
	work     source.Work
	log      strings.Builder
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// host is an op.Host on the database itself, whose clock stands still.
type host struct{ *plantest.DB }

func (host) Now() time.Time { return time.Unix(0, 0) }

func (host) Terms(table *schema.FullText, query string) (terms.Search, error) {
	return fulltext.Terms(table, query)
}

func (h host) Query(sql string, args value.Row, _ int64, yield func(value.Row) bool) (int64, error) {
	rows, err := h.Rows(sql, args...)
	_ = slices.ContainsFunc(rows, func(row value.Row) bool { return !yield(row) })
	return int64(len(rows)), err
}

func (v *view) Ready() {}

// using calls f with the resources for one hydration or drain.
func (v *view) using(t *testing.T, f func(*op.Resources)) {
	var tables leaf.SQLite
	tables.Begin(func() (*sqlite.Conn, error) { return v.db.Conn, nil }, &v.work)
	defer tables.End()
	f(&op.Resources{Context: t.Context(), Leaf: &tables, Host: host{v.db}, Work: &v.work, Pool: new(change.Pool), MaxBytes: 1 << 20})
}

func (v *view) open(t *testing.T) {
	q, err := v.db.Bind(t, v.sql)
	must(t, err)
	p, err := plan.Build(q, plan.Options{Check: true})
	must(t, err)
	for _, scan := range p.Scans {
		if !slices.Contains(v.tables, scan.Table) {
			v.tables = append(v.tables, scan.Table)
		}
	}
	v.outline(p.Explain.Inputs[0], "")
	p.Output.Input = &spy{Node: p.Output.Input, columns: p.Output.Input.(*op.Check).Columns, log: &v.log}
	v.using(t, func(r *op.Resources) { v.dataflow, err = op.Hydrate(p.Output, nil, r) })
	must(t, err)
	v.dataflow.Attach(&v.router, v)
	fmt.Fprintln(&v.log, "result:", v.rows())
}

func (v *view) outline(o *plan.Operator, indent string) {
	fmt.Fprintln(&v.log, indent+strings.TrimSpace(o.Name+" "+o.Detail))
	for _, input := range o.Inputs {
		v.outline(input, indent+"  ")
	}
}

// write finds the changes by removing every old row of each table and adding every new one. The batch nets those.
func (v *view) write(t *testing.T, sql string) {
	var batch source.Batch
	addRows := func(as func(value.Row) change.Change) {
		for _, table := range v.tables {
			for _, row := range verify.Ask(v.db.Conn, "SELECT * FROM "+table.Name, sqlite.Args{}).Rows {
				batch.Add(table.Name, table, table.Stored, []change.Change{as(row)})
			}
		}
	}
	addRows(func(row value.Row) change.Change { return change.Change{Old: row} })
	must(t, v.db.Exec(sql))
	addRows(func(row value.Row) change.Change { return change.Change{New: row} })
	batch.Seal()

	v.work = source.Work{}
	for _, table := range batch.Tables {
		v.router.Deliver(table, nil, func(offers int64) { v.work.Offers += offers })
	}
	v.using(t, func(r *op.Resources) { must(t, v.dataflow.Drain(r, 1000)) })
	v.router.EndStep()
	fmt.Fprintf(&v.log, "%d offered, %d fetches, %d rows read\n", v.work.Offers, v.work.Fetches, v.work.RowsRead)
}

func (v *view) rows() (rows []value.Row) {
	for item := range v.dataflow.Rows().Values() {
		rows = append(rows, item.Row())
	}
	return rows
}

func (v *view) wantExact(t *testing.T) {
	q := verify.Query{SQL: v.sql}
	if mismatch := q.Compare(verify.Answer{Rows: v.rows()}, verify.Ask(v.db.Conn, v.sql, sqlite.Args{})); mismatch != nil {
		t.Error(mismatch)
	}
}

// spy prints what a node pushes, in the columns that are read.
type spy struct {
	op.Node
	columns []int
	log     *strings.Builder
	out     op.Edge
}

func (s *spy) Open(scope *op.Scope, out op.Edge) op.Operator {
	s.out = out
	return s.Node.Open(scope, op.Edge{To: s})
}

func (s *spy) Push(_ int, changes []change.Change) {
	var texts []string
	for _, c := range changes {
		texts = append(texts, strings.TrimSpace(s.format("-", c.Old)+s.format("+", c.New)))
	}
	fmt.Fprintln(s.log, "push", strings.Join(texts, ", "))
	s.out.To.Push(s.out.Port, changes)
}

func (s *spy) format(sign string, row value.Row) string {
	if row == nil {
		return ""
	}
	var read value.Row
	for _, position := range s.columns {
		read = append(read, row[position])
	}
	return fmt.Sprintf("%s%v ", sign, read)
}
