package samples

import (
	"math"
	"strconv"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (s *Source) numberValue(t *types.Type) string {
	switch {
	case t.Kind == types.Bool:
		return s.Pick("t", "f")
	case s.OneIn(3):
		return strconv.Itoa(s.Between(-4, 12))
	case t.Kind.IsInteger():
		shift := map[types.Kind]int{types.Int2: 48, types.Int4: 32}[t.Kind]
		n := []int64{math.MinInt64, math.MaxInt64, int64(s.Uint64()), int64(s.Uint64()) >> s.IntN(64-shift)}[s.IntN(4)]
		return strconv.FormatInt(n>>shift, 10)
	case s.OneIn(4):
		return s.Word("NaN Infinity -Infinity -0 0.00 0.5 -0.5 1.5 2.5 1.0 1.00 0.1 1e15 1e-5 9007199254740993 9223372036854775808 3.4e38")
	}
	number := s.Pick("", "-") + strconv.Itoa(s.IntN(1000)) + "." + strconv.Itoa(s.IntN(100000))
	if s.OneIn(3) {
		number += "e" + strconv.Itoa(s.Between(-30, 30))
	}
	return number
}

func (s *Source) numberOdd(t *types.Type) string {
	if t.Kind == types.Bool {
		return s.Pick("TRUE", " yes ", "of", "o", "on", "1", "0", "2", "fal", "")
	}
	return s.Pick("", " 1 ", "+1", "-", ".", ".5", "5.", "1e", "1e400", "1e-400", "007", "0x1F", "1_000", "inf", "nan", "32768", "2147483648")
}

func (s *Source) numberArgument(c Call) (string, bool) {
	switch {
	case (c.Name == "round" || c.Name == "trunc") && c.Position == 1:
		return strconv.Itoa(s.Between(-5, 20)), true
	case c.Name == "generate_series" && Family(c.Type()) == "numbers":
		return strconv.Itoa(s.Between(-4, 12)), true
	}
	return "", false
}
