package expr

import (
	"errors"

	"github.com/freshet/freshet/internal/data/value"
)

// ErrAmbiguous means that the answer depends on which of its plans SQLite picks, so only SQLite can give it.
var ErrAmbiguous = errors.New("the answer depends on SQLite's plan")

// unmoved reports whether a Stored or Compared node lets v through.
func unmoved(op Op, a value.Affinity, v value.Value) bool {
	if op == Stored {
		return value.Identical(a.Store(v), v)
	}
	// A large integer may be rounded on its way to a REAL column, before it is compared or after.
	return value.Identical(a.Convert(v), v) && (a != value.RealAffinity || value.Compare(a.Store(v), v, value.Binary) == 0)
}

// Guard returns e under a Stored or Compared node, unless that plainly lets it through.
func Guard(op Op, a value.Affinity, e *Expr) *Expr {
	if a <= value.BlobAffinity || e.Op == Const && unmoved(op, a, e.Value) {
		return e
	}
	return &Expr{Op: op, Affinity: a, Args: []*Expr{e}}
}

func guard(e *Expr, arg Func) Func {
	op, affinity := e.Op, e.Affinity
	return func(env *Env, row value.Row) value.Value {
		v := arg(env, row)
		if !unmoved(op, affinity, v) {
			env.Fail(ErrAmbiguous)
		}
		return v
	}
}
