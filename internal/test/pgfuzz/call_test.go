package pgfuzz

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/pgtest/samples"
	"github.com/freshet/freshet/internal/postgres/types"
)

// signature is an overload with no polymorphic types left.
type signature struct {
	*builtin.Overload
	args   []*types.Type
	result *types.Type
	given  *types.Type // what its Call takes
}

// catalog lists the signatures by the names of types.
type catalog struct{ taking, giving, aggregating map[string][]signature }

var overloads = sync.OnceValue(func() catalog {
	c := catalog{map[string][]signature{}, map[string][]signature{}, map[string][]signature{}}
	for _, o := range builtin.All() {
		if o.Result == nil || o.Call == nil && o.New == nil || strings.Contains(o.Name, " ") {
			continue
		}
		for _, s := range signaturesOf(o) {
			if o.New != nil {
				c.aggregating[typeName(s.args[0])] = append(c.aggregating[typeName(s.args[0])], s)
				continue
			}
			c.giving[typeName(s.result)] = append(c.giving[typeName(s.result)], s)
			for _, t := range s.args {
				c.taking[typeName(t)] = append(c.taking[typeName(t)], s)
			}
		}
	}
	return c
})

func signaturesOf(o *builtin.Overload) (list []signature) {
	if !o.Polymorphic() {
		return []signature{{o, o.Args, o.Result, textType}}
	}
	elements := []*types.Type{enumType}
	for _, k := range types.BaseKinds {
		if k != types.JSON {
			elements = append(elements, types.Of(k))
		}
	}
	for _, element := range elements {
		bind := func(t *types.Type) *types.Type {
			switch t {
			case builtin.AnyElement:
				return element
			case builtin.AnyArray:
				return types.ArrayOf(element)
			}
			return t
		}
		s := signature{Overload: o, result: bind(o.Result), given: element}
		for _, t := range o.Args {
			s.args = append(s.args, bind(t))
		}
		list = append(list, s)
	}
	return list
}

// call returns a call of one of some functions that reads a column, or nothing if a few tries find none.
func (g *generator) call(s *scope, candidates []signature, depth int, tame bool) expr {
	for range min(len(candidates), 6) {
		f := pick(g, candidates)
		constants := g.specialArguments(f)
		readsColumn := false
		for i, t := range f.args {
			readsColumn = readsColumn || constants[i] == nil && slices.ContainsFunc(s.columns, ofType(t, false))
		}
		if !readsColumn || !g.risky && g.fails(f, constants, true) {
			continue
		}
		tame = tame || g.fails(f, constants, false)
		args := make([]string, len(f.args))
		allTame := true
		for i, t := range f.args {
			if constants[i] != nil {
				args[i] = g.constant(t, *constants[i])
				continue
			}
			arg := g.typed(s, t, depth-1, tame)
			args[i], allTame = arg.sql, allTame && arg.tame
		}
		if f.Name == "-" && len(args) == 1 && unicode.IsDigit(rune(args[0][0])) {
			continue // ORDER BY would take it for a position
		}
		return newExpr(f.result, allTame, "%s", f.spell(args))
	}
	return expr{}
}

// specialArguments returns the arguments, such as patterns and the names of fields, for which a column would seldom do.
func (g *generator) specialArguments(f signature) []*string {
	constants, earlier := make([]*string, len(f.args)), make([]string, len(f.args))
	for i, t := range f.args {
		earlier[i] = g.value(t, true)
		text, found := g.Special(samples.Call{Name: f.Name, Args: f.args, Position: i, Earlier: earlier[:i]})
		isSubject := i == 0 && (len(f.args) == 1 || t.Kind != types.Text || !slices.ContainsFunc(f.args, isTemporal))
		if found && !isSubject && (t.Kind == types.Text || t.Kind == types.Int4 || g.OneIn(2)) {
			constants[i], earlier[i] = &text, text
		}
	}
	return constants
}

func isTemporal(t *types.Type) bool { return samples.Family(t) == "times" }

// fails tries a call on a few values, to learn whether it is apt to fail or to give something large.
func (g *generator) fails(f signature, constants []*string, tame bool) bool {
	for range 16 {
		args := make(value.Row, len(f.args))
		for i, t := range f.args {
			text := g.value(t, tame)
			if constants[i] != nil {
				text = *constants[i]
			}
			var err error
			if args[i], err = t.Parse(text); err != nil {
				return true
			}
		}
		if result, err := f.Apply(f.given, args); err != nil || len(result.AsText()) > 1000 {
			return true
		}
	}
	return false
}

func (f signature) spell(args []string) string {
	switch {
	case f.Name == builtin.Cast:
		return args[0] + "::" + typeName(f.result)
	case f.Name == "extract" && strings.HasSuffix(args[0], "'::text") && args[0][0] == '\'':
		return fmt.Sprintf("extract(%s FROM %s)", strings.TrimSuffix(args[0], "::text"), args[1])
	case f.Name == "timezone" && len(args) == 2:
		return fmt.Sprintf("(%s AT TIME ZONE %s)", args[1], args[0])
	case f.Name == "position":
		return fmt.Sprintf("position((%s) IN (%s))", args[1], args[0])
	case slices.Contains(strings.Fields("extract normalize time timestamp interval numeric"), f.Name):
		return fmt.Sprintf("pg_catalog.%s(%s)", f.Name, strings.Join(args, ", "))
	case unicode.IsLetter(rune(f.Name[0])):
		return fmt.Sprintf("%s(%s)", f.Name, strings.Join(args, ", "))
	case len(args) == 1:
		return fmt.Sprintf("(%s %s)", f.Name, args[0])
	}
	return fmt.Sprintf("(%s %s %s)", args[0], f.Name, args[1])
}
