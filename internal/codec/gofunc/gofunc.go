// Package gofunc makes SQL functions of typed Go functions.
package gofunc

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/freshet/freshet/internal/codec/decode"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

var errorType = reflect.TypeFor[error]()

// Wrap returns the SQL function for f, which is as freshet.Function describes it.
func Wrap(name string, f any, times gotype.TimeFormat) (wrapped sqlite.Function, err error) {
	fn := reflect.ValueOf(f)
	if fn.Kind() != reflect.Func || fn.IsNil() {
		return wrapped, fmt.Errorf("its Func is %T, and not a function", f)
	}
	wrapped.Name = name
	if t := fn.Type(); t.NumIn() == 0 && t.NumOut() == 1 {
		if _, steps := t.Out(0).MethodByName("Step"); steps {
			return wrapAggregate(name, fn, times)
		}
	}
	s, err := newSignature(name, fn.Type(), 0, true, times)
	if err != nil {
		return wrapped, err
	}
	wrapped.Args = s.args()
	wrapped.Call = func(args value.Row) (value.Value, error) { return s.call(fn, args) }
	return wrapped, nil
}

// signature is how to call a function or a method.
type signature struct {
	name     string // of the SQL function
	params   []parameter
	variadic bool // the last of params repeats
	returns  bool // a value
	fails    bool // its last result is an error
	times    gotype.TimeFormat
}

type parameter struct {
	decode   func(value.Value) (reflect.Value, error)
	nullable bool
}

// newSignature leaves out the first skip parameters of t.
func newSignature(name string, t reflect.Type, skip int, returns bool, times gotype.TimeFormat) (*signature, error) {
	s := &signature{name: name, variadic: t.IsVariadic(), returns: returns, times: times}
	values := t.NumOut()
	if s.fails = values > 0 && t.Out(values-1) == errorType; s.fails {
		values--
	}
	if returns && values != 1 {
		return nil, errors.New("it must return one value, and perhaps an error")
	} else if !returns && values != 0 {
		return nil, errors.New("it may return only an error")
	}
	for i := skip; i < t.NumIn(); i++ {
		in := t.In(i)
		if s.variadic && i == t.NumIn()-1 {
			in = in.Elem()
		}
		decoder, err := decode.ValueDecoder(in)
		if err != nil {
			return nil, fmt.Errorf("parameter %d: %w", i-skip+1, err)
		}
		scans := reflect.PointerTo(in).Implements(reflect.TypeFor[sql.Scanner]())
		s.params = append(s.params, parameter{decoder, scans || in.Kind() == reflect.Pointer || in.Kind() == reflect.Interface})
	}
	return s, nil
}

func (s *signature) args() int {
	if s.variadic {
		return -1
	}
	return len(s.params)
}

// blame turns a panic into an error, and names the function in any error.
func blame(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%s() panicked: %v", name, cause)
	} else if *err != nil {
		*err = fmt.Errorf("%s(): %w", name, *err)
	}
}

// call does not call fn if a parameter cannot take its NULL.
func (s *signature) call(fn reflect.Value, args value.Row) (result value.Value, err error) {
	defer blame(s.name, &err)
	if least := len(s.params) - 1; len(args) < least {
		return result, fmt.Errorf("it takes at least %d arguments", least)
	}
	in := slices.Grow(make([]reflect.Value, 0, 4), len(args))
	for i, arg := range args {
		p := s.params[min(i, len(s.params)-1)]
		if arg.IsNull() && !p.nullable {
			return result, nil
		}
		converted, err := p.decode(arg)
		if err != nil {
			return result, fmt.Errorf("argument %d: %w", i+1, err)
		}
		in = append(in, converted)
	}
	out := fn.Call(in)
	if s.fails && !out[len(out)-1].IsNil() {
		return result, out[len(out)-1].Interface().(error)
	} else if s.returns {
		return s.times.Value(out[0].Interface())
	}
	return result, nil
}

// method is one of an aggregate's state.
type method struct {
	*signature
	index int
}

type aggregate struct{ step, remove, done method }

func wrapAggregate(name string, start reflect.Value, times gotype.TimeFormat) (wrapped sqlite.Function, err error) {
	state, a := start.Type().Out(0), new(aggregate)
	receivers := 1
	if state.Kind() == reflect.Interface {
		receivers = 0
	}
	var types []reflect.Type
	for i, to := range []*method{&a.done, &a.step, &a.remove} {
		methodName := []string{"Done", "Step", "Remove"}[i]
		m, found := state.MethodByName(methodName)
		if !found && to == &a.done {
			return wrapped, fmt.Errorf("%v has a method Step, but none called Done", state)
		} else if !found {
			break
		}
		if to.signature, err = newSignature(name, m.Type, receivers, to == &a.done, times); err != nil {
			return wrapped, fmt.Errorf("%s: %w", methodName, err)
		}
		to.index, types = m.Index, append(types, m.Type)
	}
	wrapped.Name, wrapped.Args, wrapped.Aggregate, wrapped.Removes = name, a.step.args(), true, a.remove.signature != nil
	if len(a.done.params) > 0 {
		return wrapped, errors.New("its method Done must take no arguments")
	} else if wrapped.Removes && !slices.Equal(slices.Collect(types[1].Ins()), slices.Collect(types[2].Ins())) {
		return wrapped, errors.New("its method Remove must take what Step does")
	}
	wrapped.New = func() (_ schema.Accumulator, err error) {
		defer blame(name, &err)
		g := group{a, start.Call(nil)[0]}
		g.state.Method(a.step.index) // which panics for a nil interface
		return g, nil
	}
	return wrapped, nil
}

// group implements schema.Accumulator.
type group struct {
	*aggregate
	state reflect.Value
}

func (g group) invoke(m method, args value.Row) (value.Value, error) {
	return m.call(g.state.Method(m.index), args)
}

func (g group) Add(args value.Row) error {
	_, err := g.invoke(g.step, args)
	return err
}

func (g group) Remove(args value.Row) error {
	_, err := g.invoke(g.remove, args)
	return err
}

func (g group) Result() (value.Value, error) { return g.invoke(g.done, nil) }
