package typegen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/serve/access"
)

// Params says how a client gives the parameters of a script: by name, or in an array if any has no name.
type Params struct {
	// keys has, for each parameter of each statement, its name or its position. That of a claim is its name either way.
	keys       [][]string
	positional bool
}

// NewParams takes the parameters of each statement, with their sigils. They are matched as sqlite.Resolver does.
func NewParams(lists [][]string) Params {
	all := slices.Concat(lists...)
	p := Params{positional: slices.ContainsFunc(all, func(text string) bool { return text == "" || numberOf(text) > 0 })}
	for _, list := range lists {
		keys, next := make([]string, len(list)), 0
		for i, text := range list {
			if !p.positional || text != "" && access.IsClaim(text[1:]) {
				// A client's names are matched in any letter case.
				first := slices.IndexFunc(all, func(other string) bool { return other != "" && strings.EqualFold(other[1:], text[1:]) })
				keys[i] = all[first][1:]
				continue
			}
			if keys[i] = strconv.Itoa(next); strings.HasPrefix(text, "$") && numberOf(text) > 0 {
				keys[i] = strconv.Itoa(numberOf(text) - 1)
			}
			next++
		}
		p.keys = append(p.keys, keys)
	}
	return p
}

// numberOf returns the 2 of ?2 or $2, and otherwise 0.
func numberOf(param string) int {
	if n, err := strconv.ParseUint(param[1:], 10, 16); err == nil && (param[0] == '?' || param[0] == '$') {
		return int(n)
	}
	return 0
}

// Key returns what tells apart the arguments, for a parameter of a statement. Both count from 0.
func (p Params) Key(statement, param int) string { return p.keys[statement][param] }

// Set returns the object or the array that a client gives, with the values that each key may have.
func (p Params) Set(values func(key string) typeset.Set) typeset.Set {
	var (
		members []typeset.Member
		items   []typeset.Set
	)
	for _, key := range slices.Concat(p.keys...) {
		if access.IsClaim(key) {
			continue
		}
		members = append(members, typeset.Member{Name: key, Set: values(key)})
		for position, _ := strconv.Atoi(key); p.positional && len(items) <= position; {
			items = append(items, values(strconv.Itoa(len(items))))
		}
	}
	if p.positional {
		return typeset.TupleOf(items...)
	}
	return typeset.ObjectOf(members...)
}
