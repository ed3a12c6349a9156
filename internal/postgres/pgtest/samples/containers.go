package samples

import (
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (s *Source) containerValue(t *types.Type) string {
	var parts []string
	switch t.Kind {
	case types.Array:
		for range s.IntN(4) {
			parts = append(parts, s.member(t.Element, "NULL"))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case types.Record:
		for _, field := range t.Fields {
			parts = append(parts, s.member(field.Type, ""))
		}
		return "(" + strings.Join(parts, ",") + ")"
	}
	return s.document(2)
}

var memberEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// member returns an element of an array or a field of a record.
func (s *Source) member(t *types.Type, null string) string {
	if s.OneIn(6) {
		return null
	}
	return `"` + memberEscaper.Replace(s.Value(t)) + `"`
}

const memberNames = "a b c aa é"

func (s *Source) document(depth int) string {
	if depth == 0 || s.OneIn(4) {
		return s.Word(`null true false 0 1 1.0 -2.50 1e2 12345678901234567890 "" "a" "b" "1" "\u00e9" "\n"`)
	}
	parts := make([]string, s.IntN(4))
	for i := range parts {
		parts[i] = s.document(depth - 1)
	}
	if s.OneIn(3) {
		return "[" + strings.Join(parts, s.Pick(",", ", ")) + "]"
	}
	for i := range parts {
		parts[i] = `"` + s.Word(memberNames) + `":` + parts[i]
	}
	return "{" + strings.Join(parts, s.Pick(",", " , ")) + "}"
}

func (s *Source) containerOdd(t *types.Type) string {
	if t.Kind.IsJSON() {
		return s.Pick("", " 1 ", "01", "[1,]", `"\u0000"`, `"\ud83d"`, `"\ud83d\ude00"`, "{a:1}", "-0", "TRUE")
	}
	return s.Pick("", "{ }", "{{}}", "{null}", "{{1,2},{3,4}}", "{{1},{2,3}}", "[0:1]={1,2}", "{1,}", "()", "(,)", " (1,a) ")
}

func (s *Source) containerArgument(c Call) (string, bool) {
	if c.Position == 0 || !c.Args[0].Kind.IsJSON() && c.Args[0].Kind != types.Array {
		return "", false
	}
	switch t := c.Type(); {
	case t.Kind == types.Int4:
		return strconv.Itoa(s.Between(-2, 3)), true
	case t.Kind == types.Text && c.Args[0].Kind.IsJSON():
		return s.Word(memberNames), true
	case t.Kind == types.Array && c.Args[0].Kind.IsJSON():
		return "{" + s.Word(memberNames+" 0 -1") + s.Pick("", ",a", ",0") + "}", true
	}
	return "", false
}
