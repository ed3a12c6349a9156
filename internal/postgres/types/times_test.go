package types_test

import (
	"errors"
	"testing"

	"github.com/freshet/freshet/internal/postgres/types"
)

var printedTimes = map[types.Kind][]string{
	types.Date:        {"2024-02-29", "4714-11-24 BC", "5874897-12-31", "infinity", "-infinity"},
	types.Time:        {"00:00:00", "04:05:06.000789", "24:00:00"},
	types.Timestamp:   {"1999-12-31 23:59:59.5", "4714-11-24 00:00:00 BC", "294276-12-31 23:59:59.999999", "294277-01-01 00:00:00"},
	types.Timestamptz: {"2024-02-29 04:05:06.789+00", "0001-02-29 00:00:00+00 BC", "294277-01-01 00:00:00+00", "infinity", "-infinity"},
	types.Interval: {
		"00:00:00", "-1 years -2 mons +3 days -04:05:06.7", "1 day", "infinity", "-infinity",
		"-178956970 years -8 mons", "-2147483648 days", "2562047788:00:54.775807",
		"-2562047788:00:54.775808", // Postgres prints this, though it cannot read it
	},
}

func TestTimesReadWhatPostgresPrints(t *testing.T) {
	for kind, texts := range printedTimes {
		for _, text := range texts {
			v, err := types.Of(kind).Parse(text)
			if err != nil {
				t.Errorf("%s %s: %v", kind, text, err)
			} else if got, _ := types.Of(kind).Format(v); got != text {
				t.Errorf("%s %s is printed as %s", kind, text, got)
			}
			allowed := 0.0
			if kind == types.Interval {
				allowed = 1 // its stored text
			}
			if n := testing.AllocsPerRun(5, func() { _, _ = types.Of(kind).Parse(text) }); n > allowed {
				t.Errorf("%s %s takes %v allocations", kind, text, n)
			}
		}
	}
}

func TestTimesThatDependOnTheClockAreRefused(t *testing.T) {
	for _, kind := range []types.Kind{types.Date, types.Time, types.Timestamp, types.Timestamptz} {
		for _, text := range []string{"now", " Today ", "tomorrow", "yesterday 10:00"} {
			if _, err := types.Of(kind).Parse(text); !errors.Is(err, types.ErrUnsupported) {
				t.Errorf("%s %s: %v", kind, text, err)
			}
		}
	}
}

func BenchmarkParseTimestamptz(b *testing.B) {
	t := types.Of(types.Timestamptz)
	for b.Loop() {
		_, _ = t.Parse("2024-02-29 04:05:06.789123+00")
	}
}
