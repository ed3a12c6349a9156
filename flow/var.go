package flow

import (
	"sync"

	"github.com/freshet/freshet"
)

// Var is state in memory, which programs can follow. The zero Var holds the zero T. It is safe for concurrent use.
type Var[T any] struct {
	writing   sync.Mutex
	mu        sync.Mutex
	value     any
	listeners map[*program]struct{}
}

// Get returns the current value.
func (v *Var[T]) Get() T { return as[T](v.read(nil)) }

func (v *Var[T]) read(*sources) any {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.value
}

func (*Var[T]) database() *freshet.DB { return nil }

// Set replaces the value.
func (v *Var[T]) Set(value T) { v.Update(func(T) T { return value }) }

// Update replaces the value with a function of it. Updates take turns.
func (v *Var[T]) Update(f func(T) T) {
	v.writing.Lock()
	defer v.writing.Unlock()
	next := f(v.Get())
	v.mu.Lock()
	defer v.mu.Unlock()
	v.value = next
	for p := range v.listeners {
		p.sourceChanged()
	}
}

// Value returns v as a source.
func (v *Var[T]) Value() Value[T] {
	n := newNode[T]("var", Source, nil)
	n.origin = v
	return Value[T]{n}
}

// listen tells a program of each change, until stop is called.
func (v *Var[T]) listen(p *program) (stop func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.listeners == nil {
		v.listeners = map[*program]struct{}{}
	}
	v.listeners[p] = struct{}{}
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.listeners, p)
	}
}
