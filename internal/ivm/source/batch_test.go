package source

import (
	"fmt"
	"testing"

	"github.com/freshet/freshet/internal/data/change"
)

func TestABatchFindsEachOfManyTablesUntilItIsReset(t *testing.T) {
	var b Batch
	for _, n := range []int{3 * fewTables, fewTables + 1, 1} {
		b.Reset()
		for i := range 2 * n {
			b.Add(fmt.Sprint(i%n), nil, change.Columns{}, nil)
		}
		for i := range 3 * fewTables {
			if found := b.Find(fmt.Sprint(i)); (found != nil) != (i < n) || found != nil && found != b.Tables[i] || len(b.Tables) != n {
				t.Fatalf("of %d tables, number %d is %v", len(b.Tables), i, found)
			}
		}
	}
}
