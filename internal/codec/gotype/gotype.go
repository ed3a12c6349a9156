// Package gotype converts between Go values and SQLite's.
package gotype

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Args converts query arguments, which may be anything that database/sql accepts.
// Errors are *sqlite.ParamError.
func (f TimeFormat) Args(args []any) (sqlite.Args, error) {
	out := sqlite.Args{Positional: make(value.Row, 0, len(args))}
	for _, arg := range args {
		name := ""
		if named, ok := arg.(sql.NamedArg); ok {
			name, arg = named.Name, named.Value
		}
		if err := f.Add(&out, name, arg); err != nil {
			if refusal, ok := errors.AsType[*sqlite.ParamError](err); ok && refusal.Cause != nil && isComposite(arg) {
				refusal.Message += ": pass its JSON as a string, and read that with json_each or ->>"
			}
			return sqlite.Args{}, err
		}
	}
	return out, nil
}

// isComposite reports whether arg is, or points to, a collection or a struct that has no conversion of its own.
// Freshet does not encode one itself, since db.SQL() would refuse the same argument, and since a nil slice would be
// null, in which json_each finds a row.
func isComposite(arg any) bool {
	if _, ok := arg.(driver.Valuer); ok {
		return false
	}
	switch v := reflect.ValueOf(arg); v.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map, reflect.Struct:
		return true
	case reflect.Pointer:
		return !v.IsNil() && isComposite(v.Elem().Interface())
	default:
		return false
	}
}

// Add converts arg and adds it to args: by name, or if that is empty by position.
func (f TimeFormat) Add(args *sqlite.Args, name string, arg any) error {
	c := converter{format: f}
	v, err := c.value(arg)
	args.HasDefaultTime = args.HasDefaultTime || c.sawTime && f == DefaultTime
	if err != nil {
		if name == "" {
			name = strconv.Itoa(len(args.Positional) + 1)
		}
		return &sqlite.ParamError{Name: name, Message: fmt.Sprintf("parameter %s: %v", name, err), Cause: err}
	}
	if name == "" {
		args.Positional = append(args.Positional, v)
		return nil
	}
	if _, ok := args.Named[name]; ok {
		return &sqlite.ParamError{Name: name, Message: fmt.Sprintf("parameter %s is given twice", name)}
	}
	if args.Named == nil {
		args.Named = map[string]value.Value{}
	}
	args.Named[name] = v
	return nil
}

// Value converts one argument. A nil []byte is NULL.
func (f TimeFormat) Value(arg any) (value.Value, error) { return (&converter{format: f}).value(arg) }

type converter struct {
	format  TimeFormat
	sawTime bool
}

func (c *converter) value(arg any) (value.Value, error) {
	switch arg := arg.(type) {
	case nil:
		return value.Value{}, nil
	case value.Value:
		return arg, nil
	case int:
		return value.NewInt(int64(arg)), nil
	case int64:
		return value.NewInt(arg), nil
	case float64:
		return value.NewReal(arg), nil
	case bool:
		return value.NewBool(arg), nil
	case string:
		return value.NewText(arg), nil
	case []byte:
		if arg == nil {
			return value.Value{}, nil
		}
		return value.NewBlob(string(arg)), nil
	case time.Time:
		c.sawTime = true
		return c.format.ofTime(arg), nil
	case driver.Valuer:
		return c.converted(arg)
	}
	// The standard conversion lets a large uint wrap around.
	switch v := reflect.ValueOf(arg); {
	case v.CanUint():
		if v.Uint() > math.MaxInt64 {
			return value.Value{}, fmt.Errorf("%d is too large for a SQLite INTEGER", v.Uint())
		}
		return value.NewInt(int64(v.Uint())), nil
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return c.value(v.Elem().Interface())
	}
	return c.converted(arg)
}

func (c *converter) converted(arg any) (value.Value, error) {
	plain, err := driver.DefaultParameterConverter.ConvertValue(arg)
	if err != nil {
		return value.Value{}, err
	}
	switch plain.(type) {
	case nil, int64, float64, bool, string, []byte, time.Time:
		return c.value(plain)
	}
	// The converter lets decimal types through, for drivers that have one.
	if valuer, ok := arg.(driver.Valuer); ok {
		plain, err = valuer.Value()
		if err != nil {
			return value.Value{}, err
		}
		if _, again := plain.(driver.Valuer); !again {
			return c.value(plain)
		}
	}
	return value.Value{}, fmt.Errorf("unsupported type %T", arg)
}

// ToAny returns v as nil, an int64, a float64, a string or a new []byte.
func ToAny(v value.Value) any {
	switch v.Kind() {
	case value.Integer:
		return v.Int()
	case value.Real:
		return v.Real()
	case value.Text:
		return v.Bytes()
	case value.Blob:
		return []byte(v.Bytes())
	}
	return nil
}
