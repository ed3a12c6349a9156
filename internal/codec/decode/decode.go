// Package decode turns rows into values of a Go type.
//
// A column and a member of nested JSON are both a cell, and each Go type has one
// converter from a cell, so the same rules hold at every depth.
package decode

import (
	"fmt"
	"reflect"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// Decoder decodes the rows of one list of columns. It is safe for concurrent use.
type Decoder[T any] struct {
	fill filler
}

// filler stores a row in dst, which is addressable and zero.
type filler func(dst reflect.Value, row value.Row) error

// New finds the place in T of each column, or says why there is none.
func New[T any](columns []wire.Column) (*Decoder[T], error) {
	fill, err := newFiller(reflect.TypeFor[T](), columns)
	if err != nil {
		return nil, fmt.Errorf("decode into %s: %w", reflect.TypeFor[T](), err)
	}
	return &Decoder[T]{fill}, nil
}

// Row decodes the row at a position, which only an error mentions.
func (d *Decoder[T]) Row(position int, row value.Row) (T, error) {
	var decoded, zero T
	if err := d.fill.guarded(reflect.ValueOf(&decoded).Elem(), row); err != nil {
		return zero, fmt.Errorf("decode row %d into %s: %w", position, reflect.TypeFor[T](), err)
	}
	return decoded, nil
}

// guarded survives the type's own methods. One that is promoted from an embedded pointer is called on nil.
func (fill filler) guarded(dst reflect.Value, row value.Row) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a Scan or Unmarshal method panicked: %v", fault)
		}
	}()
	return fill(dst, row)
}

func newFiller(t reflect.Type, columns []wire.Column) (filler, error) {
	switch kind := t.Kind(); {
	case isScalar(t):
	case kind == reflect.Struct && !unmarshalsWhole(t, columns):
		return structFiller(t, columns)
	case kind == reflect.Pointer && t.Elem().Kind() == reflect.Struct && !isScalar(t.Elem()) && !unmarshalsWhole(t.Elem(), columns):
		fill, err := structFiller(t.Elem(), columns)
		return func(dst reflect.Value, row value.Row) error { return fill(allocate(dst), row) }, err
	case reflect.TypeFor[map[string]any]().AssignableTo(t) && kind == reflect.Map:
		return mapFiller(columns), nil
	case reflect.TypeFor[[]any]().AssignableTo(t) && kind == reflect.Slice:
		return sliceFiller(columns), nil
	}
	return scalarFiller(t, columns)
}

// unmarshalsWhole tells a struct that is one value, such as a netip.Addr, from a row that also has an Unmarshal method.
func unmarshalsWhole(t reflect.Type, columns []wire.Column) bool {
	return len(columns) == 1 && unmarshals(t) && len(fieldsOf(t).find(columns[0].Name)) == 0
}

func structFiller(t reflect.Type, columns []wire.Column) (filler, error) {
	places := make([]*field, len(columns))
	taken := map[*field]string{}
	for i, column := range columns {
		found := fieldsOf(t).find(column.Name)
		if len(found) == 0 {
			return nil, fmt.Errorf("column %q has no field: add an exported one, tag one `db:%[1]q`, or rename the column with AS",
				column.Name)
		} else if len(found) > 1 {
			return nil, inColumn(column, ambiguous(found))
		}
		f := found[0]
		if other, ok := taken[f]; ok {
			return nil, fmt.Errorf("columns %q and %q both match the field %s: rename one with AS", other, column.Name, f.name)
		}
		if err := checkType(f.typ); err != nil {
			return nil, inColumn(column, err)
		}
		places[i], taken[f] = f, column.Name
	}
	return func(dst reflect.Value, row value.Row) error {
		for i, f := range places {
			if err := f.convert()(f.in(dst), columnCell(columns[i], row[i])); err != nil {
				return inColumn(columns[i], err)
			}
		}
		return nil
	}, nil
}

func mapFiller(columns []wire.Column) filler {
	return func(dst reflect.Value, row value.Row) error {
		cells := make(map[string]any, len(columns))
		for i, column := range columns {
			cells[column.Name] = columnCell(column, row[i]).toAny()
		}
		dst.Set(reflect.ValueOf(cells))
		return nil
	}
}

func sliceFiller(columns []wire.Column) filler {
	return func(dst reflect.Value, row value.Row) error {
		cells := make([]any, len(columns))
		for i, column := range columns {
			cells[i] = columnCell(column, row[i]).toAny()
		}
		dst.Set(reflect.ValueOf(cells))
		return nil
	}
}

func scalarFiller(t reflect.Type, columns []wire.Column) (filler, error) {
	if len(columns) != 1 {
		return nil, fmt.Errorf("it holds one column, and the query has %d: use a struct, map[string]any or []any", len(columns))
	}
	column := columns[0]
	if err := checkType(t); err != nil {
		return nil, inColumn(column, err)
	}
	convert := converterOf(t)
	return func(dst reflect.Value, row value.Row) error {
		if err := convert(dst, columnCell(column, row[0])); err != nil {
			return inColumn(column, err)
		}
		return nil
	}, nil
}
