package freshet_test

import (
	"fmt"
	"testing"

	"github.com/freshet/freshet"
)

// SQLite breaks such ties by the order of whichever window it computed before.
func TestTiesInEachWindowFallByRowid(t *testing.T) {
	const (
		descending = "row_number() OVER (PARTITION BY a ORDER BY rowid DESC) AS down"
		tied       = "row_number() OVER (PARTITION BY b ORDER BY a%s) AS tied"
	)
	for _, windows := range []string{descending + ", " + tied, tied + ", " + descending} {
		f := newFixture(t)
		f.exec("CREATE TABLE twin (a, b); INSERT INTO twin VALUES (1, 1), (2, 1)")
		query := "SELECT " + windows + " FROM twin ORDER BY rowid"
		sub := f.subscribe(freshet.Partial, fmt.Sprintf(query, ""))
		f.latest(sub)
		for _, write := range []string{"UPDATE twin SET a = 1", "INSERT INTO twin (rowid, a, b) VALUES (0, 1, 1)", "DELETE FROM twin WHERE rowid = 1"} {
			f.withNoBuild(func() {
				f.exec(write)
				f.wantExact(f.latest(sub), fmt.Sprintf(query, ", rowid"))
			})
		}
	}
}
