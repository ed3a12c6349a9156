package logical_test

import (
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/test/plantest"
)

// TestBind prints the tree of each query in testdata/bind. The flag -rewrite updates the expected output.
func TestBind(t *testing.T) {
	db := plantest.Open(t)
	datadriven.RunTest(t, "testdata/bind", func(t *testing.T, d *datadriven.TestData) string {
		q, err := db.Bind(t, d.Input)
		if err != nil {
			return err.Error()
		} else if q.Gap != nil {
			return q.Gap.Error()
		}
		return logical.Format(q.Root, q.Scope.Columns)
	})
}
