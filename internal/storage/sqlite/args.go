package sqlite

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
)

// Args are the values for the parameters of a statement.
//
// A parameter takes the named value if there is one. Otherwise $2 takes the
// second positional value, and any other takes the one at its own position,
// not counting the parameters that were filled by name.
type Args struct {
	Positional value.Row
	// Named is keyed without the sigil.
	Named map[string]value.Value
	// HasDefaultTime says that one of them was a time, for which the program has chosen no format.
	HasDefaultTime bool
}

// ParamError reports a parameter with no value, or a value with no parameter.
type ParamError struct {
	// Name is the culprit: a name without its sigil, or a position counted from 1.
	Name    string
	Message string
	// Cause is why the value could not be converted, if that is the problem.
	Cause error
}

func (e *ParamError) Error() string { return e.Message }

func (e *ParamError) Unwrap() error { return e.Cause }

// Resolve returns a value for each of paramNames, as Stmt.ParamNames gives them.
// Every parameter must get a value and every value must be used. The result may
// share memory with a.Positional.
func (a Args) Resolve(paramNames []string) (value.Row, error) {
	r := Resolver{Args: a}
	row, err := r.Resolve(paramNames)
	if err == nil {
		err = r.Finish()
	}
	if err != nil {
		return nil, err
	}
	return row, nil
}

// Resolver shares one Args among the statements of a script. A value has to be
// used by only one of them.
type Resolver struct {
	Args Args
	// InSequence starts each statement after the positional values of those before it.
	// Otherwise each starts from the first.
	InSequence bool

	used  int // positional values
	named map[string]bool
}

// Resolve returns the values for the next statement.
func (r *Resolver) Resolve(paramNames []string) (value.Row, error) {
	first := 0
	if r.InSequence {
		first = r.used
	}
	positional := r.Args.Positional[first:]
	if n := len(paramNames); len(r.Args.Named) == 0 && n <= len(positional) && !slices.ContainsFunc(paramNames, isDollarNumber) {
		r.used = max(r.used, first+n)
		return positional[:n:n], nil
	}

	row := make(value.Row, len(paramNames))
	next := 0
	for i, name := range paramNames {
		if v, ok := r.byName(name); ok {
			row[i] = v
			continue
		}
		position := next
		next++
		if isDollarNumber(name) {
			position = paramNumber(name) - 1
		}
		if position >= len(positional) {
			return nil, r.missing(paramNames, i)
		}
		row[i] = positional[position]
		r.used = max(r.used, first+position+1)
	}
	return row, nil
}

// Bind binds the values for the next statement.
func (r *Resolver) Bind(s *Stmt) error {
	row, err := r.Resolve(s.params)
	if err != nil {
		return err
	}
	return s.BindAll(row)
}

// Finish reports a value that no statement used.
func (r *Resolver) Finish() error {
	if len(r.named) < len(r.Args.Named) {
		for _, name := range slices.Sorted(maps.Keys(r.Args.Named)) {
			if !r.named[name] {
				return &ParamError{Name: name, Message: fmt.Sprintf("unknown parameter %q: the SQL has none of that name", name)}
			}
		}
	}
	if given := len(r.Args.Positional); r.used < given {
		return &ParamError{
			Name:    strconv.Itoa(r.used + 1),
			Message: fmt.Sprintf("surplus parameter %d: the SQL takes %d by position, but got %d", r.used+1, r.used, given),
		}
	}
	return nil
}

func (r *Resolver) byName(name string) (value.Value, bool) {
	if name == "" {
		return value.Value{}, false
	}
	v, ok := r.Args.Named[name[1:]]
	if ok {
		if r.named == nil {
			r.named = map[string]bool{}
		}
		r.named[name[1:]] = true
	}
	return v, ok
}

func (r *Resolver) missing(paramNames []string, i int) error {
	name := paramNames[i]
	if name == "" {
		name = "?" + strconv.Itoa(i+1)
	}
	message := "missing a value for parameter " + name
	switch {
	case len(r.Args.Named) > 0:
		message += fmt.Sprintf(": the names given are %q", slices.Sorted(maps.Keys(r.Args.Named)))
	case len(r.Args.Positional) > 0:
		message += fmt.Sprintf(": got only %d", len(r.Args.Positional))
	}
	return &ParamError{Name: name[1:], Message: message}
}

func isDollarNumber(name string) bool { return paramNumber(name) > 0 && name[0] == '$' }
