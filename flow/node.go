package flow

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"

	"github.com/freshet/freshet/internal/base/shape"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Value describes a value that changes over time. It holds no data, and can be part of any number of programs.
type Value[T any] struct{ node *node }

// List describes an ordered collection that changes over time. Each of its items has an identity, which lasts through edits and moves.
type List[T any] struct{ node *node }

// node is one vertex of the graph that Values and Lists describe. It is immutable. The node of a List has an Items as
// its value.
type node struct {
	name, place string
	kind        Kind
	inputs      []*node
	// same reports whether a value has not changed.
	same func(a, b any) bool

	// A node has one of these four. The input of an unbound query is that query with its arguments.
	open    func() operator
	origin  origin
	session reflect.Type
	unbound *query

	// keys, if set, visits the keys under which two values of an index differ. Only a picker reads an index.
	keys func(before, after any, visit func(key string))
}

// operator computes a node's value, and keeps the state that this needs between versions. It finds the changes to its
// inputs by diffing them with the last ones that it saw, so it can go from any version to any other.
type operator interface {
	update(work *source.Work, inputs []any) any
}

func newNode[T any](name string, kind Kind, open func() operator, inputs ...*node) *node {
	for _, input := range inputs {
		if input == nil {
			panic("flow: " + name + " was given a zero Value or List")
		}
	}
	same := func(a, b any) bool { return sameValue(as[T](a), as[T](b)) }
	return &node{name: name, place: callerPlace(), kind: kind, inputs: inputs, open: open, same: same}
}

func sameValue[T any](a, b T) bool {
	pair := [2]T{a, b}
	return shape.Same[T]()(&pair[0], &pair[1])
}

// as is a type assertion that also allows the nil of an interface type.
func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

// callerPlace returns the line of the program that is making a node.
func callerPlace() string {
	module := strings.TrimSuffix(reflect.TypeFor[node]().PkgPath(), "flow")
	var callers [8]uintptr
	for frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])]); ; {
		f, more := frames.Next()
		if !more || !strings.HasPrefix(f.Function, module+"flow.") && !strings.HasPrefix(f.Function, module+"page.") {
			return fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)
		}
	}
}

// Session stands for the session of whoever reads the program, such as a user's name. Whatever depends on it is computed for each.
func Session[S comparable]() Value[S] {
	n := newNode[S]("session", Source, nil)
	n.session = reflect.TypeFor[S]()
	return Value[S]{n}
}

// function is an operator with no state.
type function func(inputs []any) any

func (f function) update(work *source.Work, inputs []any) any {
	work.Changes++
	return f(inputs)
}

func computed[T any](name string, kind Kind, f func(inputs []any) T, inputs ...*node) *node {
	op := function(func(inputs []any) any { return f(inputs) })
	return newNode[T](name, kind, func() operator { return op }, inputs...)
}

// Const is a value that never changes.
func Const[T any](value T) Value[T] {
	return Value[T]{computed("const", Source, func([]any) T { return value })}
}

// Compute is any function of a value. It runs again, whole, when that changes.
func Compute[A, T any](a Value[A], f func(A) T) Value[T] {
	return Value[T]{computed("compute", Pointwise, func(in []any) T { return f(as[A](in[0])) }, a.node)}
}

// Compute2 is [Compute] for two values.
func Compute2[A, B, T any](a Value[A], b Value[B], f func(A, B) T) Value[T] {
	return Value[T]{computed("compute", Pointwise, func(in []any) T { return f(as[A](in[0]), as[B](in[1])) }, a.node, b.node)}
}

// All is several values as one.
func All[T any](values ...Value[T]) Value[[]T] {
	inputs := make([]*node, len(values))
	for i, v := range values {
		inputs[i] = v.node
	}
	return Value[[]T]{computed("all", Pointwise, func(in []any) []T {
		all := make([]T, len(in))
		for i, v := range in {
			all[i] = as[T](v)
		}
		return all
	}, inputs...)}
}

// Collect is a list as a value, at no cost.
func Collect[T any](list List[T]) Value[Items[T]] { return Value[Items[T]](list) }

// Count is the number of a list's items. It takes O(1).
func Count[T any](list List[T]) Value[int] {
	return Value[int]{computed("count", Delta, func(in []any) int { return as[Items[T]](in[0]).Len() }, list.node)}
}

// IsEmpty is whether a list has no items.
func IsEmpty[T any](list List[T]) Value[bool] {
	return Value[bool]{computed("is empty", Delta, func(in []any) bool { return as[Items[T]](in[0]).Len() == 0 }, list.node)}
}
