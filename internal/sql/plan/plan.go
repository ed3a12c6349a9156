// Package plan turns a bound query into operators, in passes over plain trees:
//
//  1. rewrite.Query improves the logical tree.
//  2. lower makes a physical tree of nodes, each with a row layout, an identity and a size (lower.go).
//  3. planPaths gives every fetch an access path, and materializes the inputs that have none (paths.go).
//  4. planRouting adds the dynamic filters, which keep changes away from scans (routing.go).
//  5. Two walks that change nothing: compile makes the operators, and explain describes them.
//
// Each kind of node has one file, with its part in all of those.
package plan

import (
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/rewrite"
)

// Plan is immutable, and serves any values of the query's parameters.
type Plan struct {
	Output *op.Output
	// Subplans lists what the views share, each before those that read it.
	Subplans []Subplan
	// Scans lists what the plan and its subplans read of each table.
	Scans   []*op.Scan
	Explain *Operator
	// Recursive means that it has a recursion.
	Recursive bool
}

// Subplan is a piece of a plan that keeps rows and reads no parameter. It runs once for all
// the query's views, which read it as a table in memory.
type Subplan struct {
	Table *schema.Table
	Root  *op.Emit
}

// Options adjust a plan.
type Options struct {
	// Check puts an op.Check on every edge. That makes the plan many times slower.
	Check bool
	// Tight is that of op.Take.
	Tight bool
}

// Build plans a query. It fails with sqlexpr.Unsupported if there is no rule for some part,
// and with the error of the query's scope if that is interrupted.
func Build(q *logical.Query, opts Options) (plan *Plan, err error) {
	if q.Gap != nil {
		return nil, *q.Gap
	}
	defer logical.Recover(&err)
	root := lowerQuery(q.Scope, rewrite.Query(q))
	planPaths(root)
	planRouting(root)
	plan = compilePlan(root, opts)
	plan.Explain = explain(root)
	plan.Explain.Warnings = warnings(root)
	return plan, nil
}
