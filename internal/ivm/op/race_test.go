package op

import (
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

func TestRacesRememberNoRowsOncePastTheLimit(t *testing.T) {
	rows := []value.Row{{value.NewText(string(make([]byte, 900)))}}
	var r races
	for i := range 10 {
		r.remember(outcome{of: new(exists), rows: rows, flipped: i >= 5}, len(r.outcomes), 3000)
	}
	var kept, again int
	for _, o := range r.outcomes {
		kept += len(o.rows)
		if o.refetch {
			again++
		}
	}
	if kept != 4 || again != 6 || !r.outcomes[9].flipped {
		t.Errorf("of %d outcomes, %d have rows and %d are to be fetched again", len(r.outcomes), kept, again)
	}
	r.remember(outcome{of: new(exists), rows: rows}, 0, 3000)
	if len(r.outcomes) != 1 {
		t.Errorf("%d outcomes are left beside that of the race around them", len(r.outcomes)-1)
	}
}
