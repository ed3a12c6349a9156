package sqlite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Function is a function to add to a connection.
type Function struct {
	schema.Function
	// Call is that of a scalar function. It does not panic, and does not keep args.
	Call func(args value.Row) (value.Value, error)

	// Either of these takes its place.
	callOn func(c *Conn, args value.Row) (value.Value, error)
	native *nativeFunction
}

// comparison is a collation to add to a connection: by its key, or else another driver's callback and that one's data.
type comparison struct {
	name         string
	keyed        value.Collation
	native, data uintptr
}

// Library is the functions and collations that the connections to one database add to SQLite's. It is immutable.
// It implements schema.Library.
type Library struct {
	// A later one takes the place of an earlier one with the same name.
	functions   []Function
	comparisons []comparison
	// caseSensitive is the setting of PRAGMA case_sensitive_like.
	caseSensitive bool
}

var standardLibrary = &Library{functions: []Function{regexpFunction()}}

// reserved are the functions that plans call by themselves, or whose meaning the planner must know from their names.
var reserved = strings.Fields(`
	avg count max min sum total coalesce if ifnull iif nullif typeof likelihood likely unlikely match bm25 highlight snippet
	cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
	date datetime julianday strftime time timediff unixepoch current_date current_time current_timestamp
	-> ->> json json_array json_array_length json_extract json_group_array json_group_object json_object json_quote json_type
	json_valid jsonb jsonb_extract`)

func isReserved(name string) bool { return slices.Contains(reserved, value.Fold(name)) }

// NewLibrary returns REGEXP, what the program has registered with modernc.org/sqlite, and these. A collation is given by the
// function that makes its sort keys.
func NewLibrary(functions []Function, collations map[string]func(string) string) (*Library, error) {
	if err := setUp(); err != nil {
		return nil, err
	}
	l := registered()
	l.functions = slices.Concat(standardLibrary.functions, l.functions, functions)
	for i, f := range functions {
		same := func(other Function) bool { return value.Fold(other.Name) == value.Fold(f.Name) && other.Args == f.Args }
		switch {
		case !isName(f.Name):
			return nil, fmt.Errorf("%q cannot be the name of a function", f.Name)
		case isReserved(f.Name):
			return nil, fmt.Errorf("the function %s cannot be replaced, since plans rely on SQLite's: give yours another name", f.Name)
		case slices.ContainsFunc(functions[:i], same):
			return nil, fmt.Errorf("the function %s is given twice with the same number of arguments", f.Name)
		}
	}
	names := slices.Sorted(maps.Keys(collations))
	for i, name := range names {
		switch {
		case !isName(name) || value.Fold(name) == "binary":
			return nil, fmt.Errorf("%q cannot be the name of a collation", name)
		case collations[name] == nil:
			return nil, fmt.Errorf("the collation %s has no function", name)
		case slices.ContainsFunc(names[:i], func(other string) bool { return value.Fold(other) == value.Fold(name) }):
			return nil, fmt.Errorf("the collation %s is given twice", name)
		}
		l.comparisons = append(l.comparisons, comparison{name: name, keyed: value.NewCollation(name, collations[name])})
	}
	return l, nil
}

func isName(name string) bool {
	return name != "" && len(name) < 256 && !strings.Contains(name, "\x00")
}

// WithCaseSensitiveLike returns the library in which LIKE minds the case of letters, or does not.
func (l *Library) WithCaseSensitiveLike(on bool) *Library {
	changed := *cmp.Or(l, standardLibrary)
	changed.caseSensitive = on
	return &changed
}

var caseSensitiveLike = schema.Function{Name: "like", Args: -1, Deterministic: true}

// Function implements schema.Library. With args below 0 it takes any of that name, and prefers one that is not deterministic.
func (l *Library) Function(name string, args int) (found *schema.Function) {
	name = value.Fold(name)
	if name == "like" && l.caseSensitive {
		return &caseSensitiveLike
	}
	var seen []int
	for i, f := range slices.Backward(l.functions) {
		if value.Fold(f.Name) != name || slices.Contains(seen, f.Args) {
			continue
		}
		if seen = append(seen, f.Args); args >= 0 && f.Args == args || args < 0 && !f.Deterministic {
			return &l.functions[i].Function
		} else if f.Args < 0 || args < 0 {
			found = &l.functions[i].Function
		}
	}
	return found
}

// Collation implements schema.Library.
func (l *Library) Collation(name string) (value.Collation, bool) {
	for _, c := range slices.Backward(l.comparisons) {
		if value.Fold(c.name) == value.Fold(name) {
			return c.keyed, c.native == 0
		}
	}
	return value.ParseCollation(name)
}

// Library returns what the connection has added to SQLite.
func (c *Conn) Library() *Library { return c.library }
