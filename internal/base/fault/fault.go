// Package fault turns panics into errors, and names the places at which a test may cause one.
package fault

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

// Panic is a broken invariant, caught so that it costs only state that can be built again.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string {
	return fmt.Sprintf("a fault in Freshet, which please report: %v", p.Value)
}

// Recover ends a panic and sets *err to a *Panic. It must be deferred.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &Panic{value, debug.Stack()}
	}
}

// Point names a place in the engine at which a test can inject a panic, through Hook.
type Point string

// The points.
const (
	Read     Point = "read"     // of a row, by an operator or a rerun
	Write    Point = "write"    // of a row, as it is captured
	Pin      Point = "pin"      // of a version
	Operator Point = "operator" // as it is given changes
	Step     Point = "step"     // as it routes a table's changes
	Build    Point = "build"    // of a view or of a shared part, outside its operators
)

// Hook is called at every point, if it is set.
var Hook atomic.Pointer[func(Point)]

// At marks a point.
func At(p Point) {
	if hook := Hook.Load(); hook != nil {
		(*hook)(p)
	}
}
