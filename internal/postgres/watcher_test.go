package postgres

import (
	"testing"
	"time"
)

func TestOneStalledAnswerDoesNotSlowTheWatcher(t *testing.T) {
	const quick, slow = time.Millisecond, 5 * time.Second
	var p pace
	for i, step := range []struct{ took, rest time.Duration }{
		{quick, 0},
		{quick, restFactor * quick},
		{slow, restFactor * quick},
		{quick, restFactor * quick},
		{slow, restFactor * quick},
		{slow, restFactor * slow}, // the catalog really is that slow to read
	} {
		if got := p.restAfter(step.took); got != step.rest {
			t.Errorf("observation %d, which took %v: a rest of %v, want %v", i, step.took, got, step.rest)
		}
	}
}
