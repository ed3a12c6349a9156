package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/rewrite"
	"github.com/freshet/freshet/internal/test/plantest"
)

// passes has, for each pass, what it adds to the tree and how to show that of a node.
var passes = []struct {
	name string
	run  func(root node)
	show func(n node) []string
}{
	{"lower", func(node) {}, showRows},
	{"paths", planPaths, showPaths},
	{"routing", planRouting, showRouting},
}

// TestPasses runs the file in testdata that is named for each pass. The flag -rewrite updates the expected output.
func TestPasses(t *testing.T) {
	db := plantest.Open(t)
	for i, pass := range passes {
		t.Run(pass.name, func(t *testing.T) {
			datadriven.RunTest(t, "testdata/"+pass.name, func(t *testing.T, d *datadriven.TestData) string {
				q, err := db.Bind(t, d.Input)
				if err != nil {
					t.Fatal(err)
				}
				root := lowerQuery(q.Scope, rewrite.Query(q))
				for _, pass := range passes[:i+1] {
					pass.run(root)
				}
				return format(root.inputs[0], "", pass.show)
			})
		})
	}
}

func format(n node, indent string, show func(node) []string) string {
	o := n.describe()
	text := indent + strings.TrimSpace(o.Name+" "+o.Detail) + "\n"
	for _, line := range show(n) {
		text += indent + "| " + line + "\n"
	}
	for _, input := range n.common().inputs {
		text += format(input, indent+"  ", show)
	}
	return text
}

func showRows(n node) []string {
	b := n.common()
	columns := logical.ColumnExprs(slices.DeleteFunc(slices.Clone(b.columns), func(id expr.ColumnID) bool { return id == unread }))
	size := [...]string{"single", "bounded", "sought", "ranged", "filtered", "whole"}[b.size]
	if b.personal {
		size += ", personal"
	}
	return []string{fmt.Sprintf("%s; identity (%s); %s", b.FormatAll(columns), b.FormatKeys(b.identity.keys()), size)}
}

func showPaths(n node) (lines []string) {
	b := n.common()
	for _, asked := range b.asked {
		line := "asked" + b.FormatClause(" by ", asked.match) + b.FormatClause(" in the order ", asked.order)
		if asked.path.Unindexed {
			line += ", unindexed"
		}
		lines = append(lines, line)
	}
	return lines
}

func showRouting(n node) (lines []string) {
	var filters dynamicFilters
	switch n := n.(type) {
	case *scan:
		for _, key := range append([]routingKey{n.routingKey}, n.alternatives...) {
			if len(key.values) > 0 || key.when != nil {
				lines = append(lines, "routed by "+n.FormatAll(key.values)+describeWhen(n, key))
			}
		}
	case *groupJoin:
		if n.target != nil {
			lines = append(lines, "restricts "+n.target.lookup.Name())
		}
	case *join:
		filters = n.filters
	case *exists:
		filters = n.filters
	}
	for _, f := range filters {
		lines = append(lines, fmt.Sprintf("filters %s by up to %d keys", f.target.lookup.Name(), f.selectivity.maxKeys()))
	}
	return lines
}

func describeWhen(n *scan, key routingKey) string {
	if key.when == nil {
		return ""
	}
	return " when " + n.Format(key.when)
}
