package dialect

import (
	"errors"

	"github.com/freshet/freshet/internal/data/value"
)

// onlyValue is the aggregate that gives the value of a scalar subquery, and fails if that has several rows.
type onlyValue struct {
	// first spares the usual one value from being rendered as a key. others counts the rest by their keys.
	first  []value.Value
	others map[string]*repeated
}

type repeated struct {
	value value.Value
	count int
}

func (o *onlyValue) Add(args value.Row) error {
	if len(o.first) == 0 {
		o.first = append(o.first, args[0])
		return nil
	} else if o.others == nil {
		o.others = map[string]*repeated{}
	}
	key := string(value.AppendExactKey(nil, args[0]))
	if o.others[key] == nil {
		o.others[key] = &repeated{value: args[0]}
	}
	o.others[key].count++
	return nil
}

func (o *onlyValue) Remove(args value.Row) error {
	if len(o.first) == 1 && (len(o.others) == 0 || value.Identical(o.first[0], args[0])) {
		o.first = nil
		return nil
	}
	key := string(value.AppendExactKey(nil, args[0]))
	if o.others[key].count--; o.others[key].count == 0 {
		delete(o.others, key)
	}
	return nil
}

func (o *onlyValue) Result() (value.Value, error) {
	result, count := null, len(o.first)
	if count > 0 {
		result = o.first[0]
	}
	for _, other := range o.others {
		if result, count = other.value, count+other.count; count > 1 {
			return null, errors.New("more than one row returned by a subquery used as an expression")
		}
	}
	return result, nil
}
