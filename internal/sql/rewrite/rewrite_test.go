package rewrite

import (
	"slices"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/test/plantest"
)

// TestRewrites runs the file in testdata that is named for each rewrite. A case shows the tree as the earlier
// rewrites leave it, and then what this one makes of that. The flag -rewrite updates the expected output.
func TestRewrites(t *testing.T) {
	db, all := plantest.Open(t), append(rules(), rule{"share", (*rewriter).share})
	for i, own := range all {
		if slices.ContainsFunc(all[:i], func(earlier rule) bool { return earlier.name == own.name }) {
			continue
		}
		t.Run(own.name, func(t *testing.T) {
			datadriven.RunTest(t, "testdata/"+own.name, func(t *testing.T, d *datadriven.TestData) string {
				q, err := db.Bind(t, d.Input)
				if err != nil {
					t.Fatal(err)
				}
				text, err := beforeAndAfter(q, all[:i], own)
				if err != nil {
					return err.Error()
				}
				return text
			})
		})
	}
}

func beforeAndAfter(q *logical.Query, earlier []rule, own rule) (text string, err error) {
	defer logical.Recover(&err)
	w, r := newRewriter(q.Scope), logical.Rel(q.Root)
	for _, rule := range earlier {
		r = rule.apply(w, r)
	}
	before, after := logical.Format(r, w.Columns), logical.Format(own.apply(w, r), w.Columns)
	if logical.Format(r, w.Columns) != before {
		return "the rewrite changed its input", nil
	}
	if after == before {
		return before + "is left as it is", nil
	}
	return before + "becomes\n" + after, nil
}
