// Package measure times one view on one engine, by the method of peers/lib/measure.mjs.
package measure

import (
	"slices"
	"strconv"
	"time"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/workload"
)

// Bench is a view on an engine. Each measure starts from the generated tables and restores them.
type Bench struct {
	Engine engine.Engine
	View   workload.View
	// Budget is the time box for each measure.
	Budget time.Duration
	// Held, if set, is called while the subscribers whose heap was measured are still open.
	Held func() error
}

// rounded keeps three significant digits.
func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(float64(len(values))*q)]
}

func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}
