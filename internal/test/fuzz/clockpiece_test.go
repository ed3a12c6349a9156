package fuzz

import (
	"regexp"
	"slices"

	"github.com/freshet/freshet/internal/sql/plan"
)

var readsClock = regexp.MustCompile(`(?i)'now'|'subsec|current_(date|time)|(date|time|julianday|unixepoch)\(\)|strftime\('[^']*'\)`)

// rerunsClock reports whether a plan has a piece that reads the clock. No operator follows that, so a tick builds the view again.
func rerunsClock(o *plan.Operator) bool {
	return o.Name == "rerun" && readsClock.MatchString(o.Detail) || slices.ContainsFunc(o.Inputs, rerunsClock)
}
