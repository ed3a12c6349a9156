package decode

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
)

// nestedError is a fault inside a column's JSON, at a path such as [2].author.
type nestedError struct {
	path  string
	cause error
}

func (e *nestedError) Error() string { return "at " + e.path + ": " + e.cause.Error() }

func (e *nestedError) Unwrap() error { return e.cause }

// under puts one more step in front of the path of err.
func under(step string, err error) error {
	if nested, ok := errors.AsType[*nestedError](err); ok {
		nested.path = step + nested.path
		return err
	}
	return &nestedError{step, err}
}

func inColumn(column wire.Column, err error) error {
	return fmt.Errorf("column %q: %w", column.Name, err)
}

func ambiguous(fields []*field) error {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return fmt.Errorf("the fields %s match equally well: give one of them a db tag of its own", strings.Join(names, " and "))
}

func mismatch(c cell, t reflect.Type) error {
	if c.IsNull() {
		return fmt.Errorf("cannot store NULL in %s: use *%[1]s or sql.Null[%[1]s], or coalesce() in the query", t)
	}
	return fmt.Errorf("cannot store %s in %s", c.describe(), t)
}

func outOfRange(c cell, t reflect.Type) error {
	return fmt.Errorf("%s is out of range for %s", c.describe(), t)
}
