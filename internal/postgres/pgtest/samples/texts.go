package samples

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (s *Source) textValue(t *types.Type) string {
	switch t.Kind {
	case types.Enum:
		return s.Pick(t.Labels...)
	case types.UUID:
		return fmt.Sprintf("%08x-0000-4000-8000-%012x", s.Uint32()>>s.IntN(33), s.IntN(3))
	case types.Bytea:
		return `\x` + s.pieces("00", "ff", "61", "5c", "27", "c3a9", "80")
	}
	return s.pieces("a", "b", "A", "B", "ab", "z", " ", " ", "é", "É", "ß", "0", "1", "%", "_", ",", `"`, "'", `\`, "\n", "日", "😀")
}

// pieces joins a few of some texts.
func (s *Source) pieces(texts ...string) string {
	var b strings.Builder
	for range s.IntN(5) {
		b.WriteString(s.Pick(texts...))
	}
	return b.String()
}

func (s *Source) textOdd(t *types.Type) string {
	switch t.Kind {
	case types.UUID:
		return s.Pick("{"+s.Value(t)+"}", strings.ToUpper(s.Value(t)), strings.ReplaceAll(s.Value(t), "-", ""), "")
	case types.Bytea:
		return s.Pick("", "abc", `\\`, `\001`, `\400`, `\x0`, `\xAB cd`, `\X00`, "é")
	}
	return strings.ToUpper(s.Value(t))
}

func (s *Source) textArgument(c Call) (string, bool) {
	switch {
	case slices.Contains([]string{"repeat", "lpad", "rpad"}, c.Name) && c.Position == 1:
		return strconv.Itoa(s.Between(-2, 8)), true
	case strings.Contains(c.Name, "~~") && c.Position == 1 && c.Type().Kind.IsString():
		return s.pieces("%", "%", "_", "a", "B", "é", `\%`), true
	}
	return "", false
}
