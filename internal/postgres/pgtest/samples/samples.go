// Package samples draws seeded random values of Postgres's types, as input text. It favours the edges of each type.
//
// Each family of types has a file with three methods: one for valid values, one for odd spellings, and one for those arguments of
// its functions that a random value of the type would seldom suit.
package samples

import (
	"math/rand/v2"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

// Source draws samples. It is not safe for concurrent use.
type Source struct {
	*rand.Rand
	// Flat gives every array one dimension.
	Flat bool
}

// New returns the Source of a seed.
func New(seed uint64) *Source { return &Source{Rand: rand.New(rand.NewPCG(seed, 0))} }

// Value returns a text that every supported version of Postgres reads as a value of t, if t has no modifiers.
func (s *Source) Value(t *types.Type) string {
	switch Family(t) {
	case "numbers":
		return s.numberValue(t)
	case "times":
		return s.timeValue(t)
	case "containers":
		return s.containerValue(t)
	}
	return s.textValue(t)
}

// Odd returns an unusual spelling for the input function of t, which may well be invalid.
func (s *Source) Odd(t *types.Type) string {
	if s.OneIn(3) {
		return s.mangle(s.Value(t))
	}
	switch Family(t) {
	case "numbers":
		return s.numberOdd(t)
	case "times":
		return s.timeOdd(t)
	case "containers":
		return s.containerOdd(t)
	}
	return s.textOdd(t)
}

// Family names the group of types that t is in.
func Family(t *types.Type) string {
	switch t.Kind {
	case types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric:
		return "numbers"
	case types.Date, types.Time, types.Timestamp, types.Timestamptz, types.Interval:
		return "times"
	case types.JSON, types.JSONB, types.Array, types.Record:
		return "containers"
	}
	return "texts"
}

// Call is a call of a function or an operator, one of whose arguments is wanted.
type Call struct {
	Name string
	// Args are the types of all the arguments, none of them polymorphic.
	Args []*types.Type
	// Position is that of the wanted argument, from 0.
	Position int
	// Earlier has the texts of the arguments before it, if they are known. That of a NULL is empty.
	Earlier []string
}

// Type returns that of the wanted argument.
func (c Call) Type() *types.Type { return c.Args[c.Position] }

// Argument returns a valid value of the argument's type, chosen to suit the function.
func (s *Source) Argument(c Call) string {
	if text, found := s.Special(c); found {
		return text
	}
	return s.Value(c.Type())
}

// Special is Argument, but reports false if any value of the type will do.
func (s *Source) Special(c Call) (string, bool) {
	for _, draw := range []func(Call) (string, bool){s.numberArgument, s.timeArgument, s.containerArgument, s.textArgument} {
		if text, found := draw(c); found {
			return text, true
		}
	}
	return "", false
}

// OneIn reports true once in n times.
func (s *Source) OneIn(n int) bool { return s.IntN(n) == 0 }

// Between returns a number from low to high, both included.
func (s *Source) Between(low, high int) int { return low + s.IntN(high-low+1) }

// Pick returns one of some texts.
func (s *Source) Pick(texts ...string) string { return texts[s.IntN(len(texts))] }

// Word returns one of the words of a list that spaces separate.
func (s *Source) Word(list string) string { return s.Pick(strings.Fields(list)...) }

// mangle drops, doubles or inserts a character.
func (s *Source) mangle(text string) string {
	runes := []rune(text)
	at := s.IntN(len(runes) + 1)
	before, after := string(runes[:at]), string(runes[at:])
	switch {
	case at < len(runes) && s.OneIn(3):
		return before + string(runes[at+1:])
	case at < len(runes) && s.OneIn(3):
		return before + string(runes[at]) + after
	}
	return before + s.Pick(" ", "\t", "-", "+", ".", ",", ":", "0", "9", "e", "_", `"`, `\`, "{", "}") + after
}
