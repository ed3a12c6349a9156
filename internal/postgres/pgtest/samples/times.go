package samples

import (
	"fmt"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (s *Source) timeValue(t *types.Type) string {
	day := fmt.Sprintf("%04d-%02d-%02d", s.Between(1960, 2040), s.Between(1, 12), s.Between(1, 28))
	if s.OneIn(3) {
		day = s.Word("2000-01-01 1999-12-31 2024-02-29 2024-01-31 2024-03-10 2024-11-03 0001-01-01 9999-12-31 10000-01-01")
	}
	clock := fmt.Sprintf("%02d:%02d:%02d%s", s.IntN(24), s.IntN(60), s.IntN(60), s.Pick("", "", ".5", ".000001", ".999999"))
	switch {
	case t.Kind == types.Time && s.OneIn(5):
		return s.Word("00:00:00 24:00:00 23:59:59.999999")
	case t.Kind == types.Time:
		return clock
	case t.Kind == types.Interval && s.OneIn(3):
		return s.Pick("0", "1 day", "24 hours", "1 mon", "30 days", "-1 day", "1 year", "0.000001 seconds")
	case t.Kind == types.Interval:
		return fmt.Sprintf("%d mons %d days %s%s", s.Between(-14, 14), s.Between(-40, 40), s.Pick("+", "-"), clock)
	case s.OneIn(10):
		return s.Pick("infinity", "-infinity", "0044-03-15 BC")
	case t.Kind == types.Date:
		return day
	case t.Kind == types.Timestamp:
		return day + " " + clock
	}
	return day + " " + clock + s.Word("+00 +00 -05 +05:30")
}

func (s *Source) timeOdd(t *types.Type) string {
	if t.Kind == types.Interval {
		return s.Pick("", "P1Y2M3DT4H", "1.5 days", "1-2", "@ 1 hour ago", "1 d", "3 weeks", "infinity")
	}
	return s.Pick("", "epoch", "2024-01-02T03:04:05Z", "2024-02-30", "20240102", "1/2/2024", "Jan 2 2024", "3:04 pm", "23:59:60")
}

func (s *Source) timeArgument(c Call) (string, bool) {
	switch {
	case (c.Name == "date_trunc" || c.Name == "date_part" || c.Name == "extract") && c.Position == 0:
		return s.Word("microseconds second minute hour day week month quarter year century epoch dow doy"), true
	case c.Name == "timezone" && c.Position == 0 && c.Type().Kind == types.Text, c.Name == "date_trunc" && c.Position == 2:
		return s.Word("UTC America/New_York Europe/London Asia/Kolkata"), true
	}
	return "", false
}
