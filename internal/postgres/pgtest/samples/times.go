package samples

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

const (
	edgeDays = `2000-01-01 1999-12-31 1970-01-01 1969-12-31 2000-02-29 1900-02-28 2024-02-29 2023-02-28 2024-01-31 2024-03-31 2024-04-30
		2020-12-31 2021-01-03 2024-12-30 2001-01-01 2000-12-31 0001-01-01 0099-12-31 1582-10-10 9999-12-31 10000-01-01`
	// clockChanges are days on which one of the timeZones changes its offset.
	clockChanges = `2024-03-10 2024-11-03 2024-03-31 2024-10-27 2024-04-07 2024-10-06 2018-11-04 2018-02-17 2018-02-18 2011-12-29
		2011-12-30 2011-12-31 1883-11-18 2100-03-14 2100-11-07`
	// timeZones have rules on which recent versions of the zone database agree.
	timeZones = `UTC utc GMT Z Etc/UTC Etc/GMT+5 America/New_York america/new_york US/Pacific Europe/London EUROPE/PARIS Asia/Kolkata
		Asia/Kathmandu Australia/Lord_Howe Australia/Sydney America/Sao_Paulo Pacific/Apia America/St_Johns Japan EST pdt CET EET`
	timeUnits = `microseconds microsecond us usec milliseconds ms msecs second seconds s sec minute minutes m min hour hours h hr day days d
		week weeks w month months mon mons year years y yr decade decades dec century centuries c millennium millennia mil DAY Hours`
	timeKeywords = `YYYY YYY YY Y IYYY IYY IY I AD bc A.D. b.c. Q MONTH Month month MON Mon mon MM WW W IW DAY Day day DY Dy dy DDD DD D
		IDDD ID J HH24 HH12 HH AM pm A.M. p.m. MI SSSSS SSSS SS MS US FF1 FF2 FF3 FF4 FF5 FF6 TZH TZM TZ tz OF of yyyy mm dd hh24 mi ss`
)

func (s *Source) day() string {
	switch s.IntN(6) {
	case 0:
		return s.Word(edgeDays)
	case 1:
		return s.Word(clockChanges)
	case 2:
		return fmt.Sprintf("%04d-%s", s.Between(1, 2500), s.Word("01-01 01-02 01-04 01-31 02-28 03-01 05-31 08-31 12-28 12-30 12-31"))
	}
	return fmt.Sprintf("%04d-%02d-%02d", s.Between(1960, 2040), s.Between(1, 12), s.Between(1, 28))
}

func (s *Source) clock() string {
	if s.OneIn(5) {
		return s.Word("00:00:00 00:00:00 00:00:00.000001 01:00:00 01:30:00 02:00:00 02:30:00 03:00:00 06:00:00 12:00:00 23:59:59.999999")
	}
	fraction := s.Pick("", "", ".5", ".000001", ".999999", fmt.Sprintf(".%06d", s.IntN(1e6)))
	return fmt.Sprintf("%02d:%02d:%02d%s", s.IntN(24), s.IntN(60), s.IntN(60), fraction)
}

func (s *Source) timeValue(t *types.Type) string {
	switch {
	case t.Kind == types.Time && s.OneIn(15):
		return "24:00:00"
	case t.Kind == types.Time:
		return s.clock()
	case t.Kind == types.Interval:
		return s.intervalValue()
	case s.OneIn(15):
		return s.Word("infinity -infinity")
	case t.Kind == types.Date && s.OneIn(20):
		return s.Pick("4714-11-24 BC", "294276-12-31", "294277-01-01", "5874897-12-31")
	case t.Kind != types.Date && s.OneIn(25):
		return s.Pick("4714-11-24 00:00:00 BC", "294276-12-31 23:59:58.999999", "200000-06-15 12:00:00.000001")
	}
	day, era := s.day(), ""
	if s.OneIn(12) {
		day, era = s.Word("0001-02-29 0001-12-31 0002-01-01 0010-06-01 0011-06-01 0044-03-15 0100-12-31 0101-01-01 1001-01-01"), " BC"
	}
	switch t.Kind {
	case types.Date:
		return day + era
	case types.Timestamp:
		return day + " " + s.clock() + era
	}
	return day + " " + s.clock() + s.Word("+00 +00 -05 -04 +01 +05:30 +11") + era
}

func (s *Source) intervalValue() string {
	switch s.IntN(12) {
	case 0, 1, 2:
		return s.Pick("0", "1 day", "24 hours", "1 mon", "30 days", "-1 day", "1 year", "360 days", "0.000001 seconds", "1 mon -30 days",
			"1 day -24 hours", "-1 mon", "15 minutes", "-5 hours", "1 week", "1234 years 5 mons")
	case 3:
		return s.Pick("+", "-") + s.clock()
	case 4:
		return fmt.Sprintf("%d days %d:30:00", s.Between(-400, 400), s.Between(-2000, 2000))
	case 5:
		return fmt.Sprintf("%d mons %d days %s", s.IntN(30), s.IntN(40), s.clock())
	}
	return fmt.Sprintf("%d mons %d days %s%s", s.Between(-14, 14), s.Between(-40, 40), s.Pick("+", "-"), s.clock())
}

func (s *Source) timeOdd(t *types.Type) string {
	text := s.oddMoment(t)
	if t.Kind == types.Interval {
		text = s.oddInterval()
	}
	for s.OneIn(3) {
		text = s.mangle(text)
	}
	return text
}

// rarely returns the usual text, or now and then one of the others.
func (s *Source) rarely(usual string, others ...string) string {
	if s.OneIn(3) {
		return s.Pick(others...)
	}
	return usual
}

func (s *Source) oddMoment(t *types.Type) string {
	if s.OneIn(15) {
		return s.Pick("", " ", "epoch", " Infinity ", "+infinity", "-INFINITY", "allballs", "soon",
			"20240102T030405Z", "2024-01-02 03:04:05 +0000 UTC")
	}
	day := s.rarely(s.day(), "2024-02-30", "2024-13-01", "0000-01-01", "2024-1-2", "2024/01/02", "20240102", "1/2/2024", "13/1/2024",
		"12-31-2024", "Jan 2 2024", "February 29, 2024", "2 may 2024", "Tue, 02 Jan 2024", "Monday March 4 0099", "4714-11-23",
		"4714-11-24", "294276-12-31", "294277-01-02", "5874898-01-01", "999999999-01-01", "02024-01-02")
	clock := s.rarely(s.clock(), "3:04", "3:4:5", "3:04 pm", "12:00AM", "12:30:01 PM", "0:30 am", "13:00 pm", "23:59:60", "23:59:60.5",
		"10:59:60.5", "24:00", "24:00:01", "25:00", "10:60", "10:00:61", "23:59:59.9999995", "10:00:60.9999999", "04:05.5", "040506",
		fmt.Sprintf("01:02:03.%06d5", s.IntN(1e6)), fmt.Sprintf("01:02:03.%09d", s.IntN(1e9)))
	zone := s.Pick("", "", "Z", "z", "+00:00", "-0730", "+5", "+530", " +05:30:15", "-15:59", "+16", "+01:60", " "+s.Word(timeZones))
	era := s.rarely("", "", "", " BC", " ad")
	switch {
	case t.Kind == types.Time && s.OneIn(2):
		return clock + zone + era
	case s.OneIn(6):
		return day + s.Pick("", " ") + zone + era
	}
	return s.rarely("", " ") + day + s.Pick(" ", " ", "T", "t", ", ", "  ") + clock + zone + era + s.rarely("", " ", "\n")
}

func (s *Source) oddInterval() string {
	number := func() string {
		return s.rarely("", "-", "-", "+") + s.rarely(strconv.Itoa(s.IntN(100)), "1.5", "0.1", ".25", "2.0000005", "0.0000015", "1.0",
			fmt.Sprintf("%d.%d", s.IntN(10), s.IntN(1e9)), "2147483647", "2147483648", "178956970", "9223372036854775807")
	}
	var text string
	switch s.IntN(8) {
	case 0:
		return s.Pick("", "infinity", "-Infinity", "+infinity", "1 day, 2:03:04", "-1 day, 23:00:00", "1h30m0s", "1.5s", "1w2d", "1min30s",
			"ago", "1 ago", "day", "P", "PT", "P0001-02-03", "1 quarter", "1 2", "1 2 hours", "1 day 2", "2562047788:00:54.775807")
	case 1, 2:
		for _, letter := range strings.Fields("Y M W D T H M S") {
			if letter == "T" {
				text += letter
			} else if s.OneIn(3) {
				text += number() + letter
			}
		}
		return "P" + text
	}
	for range s.Between(1, 3) {
		text += s.rarely(number()+s.Pick(" ", " ", "")+s.Word(timeUnits), number(), s.rarely("", "-", "+")+s.clock(),
			s.Word("1-2 -1-11 1-12 1:2 -1:02 100:59 1:02.5 61:02.5 1:60 1:02:60")) + s.rarely(" ", "", ", ")
	}
	return s.rarely("", "@ ") + text + s.rarely("", " ago")
}

func (s *Source) timeArgument(c Call) (string, bool) {
	kind, onTimes := c.Type().Kind, slices.ContainsFunc(c.Args, func(t *types.Type) bool { return Family(t) == "times" })
	switch {
	case (c.Name == "date_part" || c.Name == "extract") && c.Position == 0 && s.OneIn(2):
		return s.Word("epoch EPOCH dow isodow doy isoyear julian j quarter timezone timezone_hour timezone_minute mm fortnight"), true
	case (c.Name == "date_trunc" || c.Name == "date_part" || c.Name == "extract") && c.Position == 0:
		return s.Word(timeUnits + " quarter qtr"), true
	case kind == types.Text && (c.Name == "timezone" || c.Name == "date_trunc" || c.Name == "make_timestamptz"):
		return s.Word(timeZones), true
	case kind == types.Interval && (c.Name == "timezone" || c.Name == "date_bin") && !s.OneIn(5):
		return s.Pick("15 minutes", "-08:00", "05:30", "1.5 seconds", "-1.5 seconds", "1 hour", "7 days", "0"), true
	case c.Name == "to_char" && onTimes && c.Position == 1:
		return s.timePattern(), true
	case (c.Name == "to_date" || c.Name == "to_timestamp") && kind == types.Text:
		return s.patternedTime(c), true
	case c.Name == "to_timestamp":
		return s.rarely(fmt.Sprintf("%d.%d", s.Between(-2e9, 2e9), s.IntN(1e7)), "0", "NaN", "Infinity", "-Infinity", "1e13", "9.2e12",
			"-210866803200", "-210866803201", "0.0000005", "1e300"), true
	case strings.HasPrefix(c.Name, "make_"):
		return s.timeField(c), true
	case c.Name == "generate_series" && onTimes && kind == types.Interval:
		return s.Pick("1 day", "-1 day", "1 mon", "-1 mon", "1 week", "36 hours", "1 mon -1 day", "0"), true
	case c.Name == "generate_series" && onTimes:
		return s.Word("2023-12-31 2024-01-31 2024-02-29 2024-03-10 2024-03-31") + s.Pick("", " 12:00"), true
	case c.Name == "overlaps" && kind != types.Interval && kind != types.Time:
		return fmt.Sprintf("2024-01-%02d", s.Between(1, 5)), true
	case onTimes && kind == types.Float8 && !s.OneIn(4):
		return s.rarely(fmt.Sprintf("%.3f", s.NormFloat64()*5), "0", "1", "-1", "2", "3", "7", "0.5", "0.1", "0.3333333333333333"), true
	}
	return "", false
}

// timeField returns an argument of make_date or one of its kin.
func (s *Source) timeField(c Call) string {
	if c.Type().Kind == types.Float8 {
		return s.rarely(fmt.Sprintf("%d.%d", s.IntN(60), s.IntN(1e7)), "0", "0", "60", "60.0000004", "60.5", "-1", "-1e-7", "NaN", "1e13")
	} else if s.OneIn(15) {
		return s.Word("0 -1 -44 13 24 31 60 294277 5874898 2147483647 -2147483648")
	}
	field := c.Position
	switch c.Name {
	case "make_interval":
		return strconv.Itoa(s.Between(-40, 40))
	case "make_time":
		field += 3
	}
	bounds := [][2]int{{1900, 2100}, {1, 12}, {1, 31}, {0, 24}, {0, 59}}[field]
	return strconv.Itoa(s.Between(bounds[0], bounds[1]))
}

func (s *Source) timePattern() (pattern string) {
	if s.OneIn(4) {
		return s.Pick("", "YYYY-MM-DD", `YYYY-MM-DD"T"HH24:MI:SS.MS"Z"`, "YYYY-MM-DDTHH24:MI:SS", "FMMonth FMDDth, YYYY", "HH12:MI AM")
	}
	for range s.Between(1, 4) {
		pattern += s.rarely("", "FM", "fm") + s.Word(timeKeywords) + s.rarely("", "th", "TH", "SP", "") +
			s.Pick(" ", "-", ":", "", "", `"at \"Y"`, `\"`, `\`, `"`, "é", " at ", "FM")
	}
	return pattern
}

// patternedTime returns a text, or the pattern that suits the text before it.
func (s *Source) patternedTime(c Call) string {
	forms := [][2]string{
		{"2024-02-29", "YYYY-MM-DD"}, {"2023-02-29", "yyyy-mm-dd"}, {"20240102", "YYYYMMDD"}, {"2/1/2024", "DD/MM/YYYY"},
		{"2024-07", "YYYY-MM"}, {"05 Dec 2000", "DD Mon YYYY"}, {"jan 5, 2024", "Mon DD, YYYY"},
		{"2024-01-02 23:04:05.12", "YYYY-MM-DD HH24:MI:SS.MS"}, {"2024-01-02T03:04:59.1234Z", `YYYY-MM-DD"T"HH24:MI:SS.US"Z"`},
		{"20240102235960", "YYYYMMDDHH24MISS"}, {"1.2.2024", "DD.MM.YYYY"},
	}
	form := forms[s.IntN(len(forms))]
	for _, other := range forms {
		if len(c.Earlier) > 0 && max(len(c.Earlier[0])-len(other[0]), len(other[0])-len(c.Earlier[0])) < 2 &&
			(strings.HasPrefix(c.Earlier[0], other[0][:5]) || strings.HasSuffix(c.Earlier[0], other[0][3:])) && !s.OneIn(4) {
			form = other
		}
	}
	if s.OneIn(4) {
		return s.mangle(form[c.Position])
	}
	return form[c.Position]
}
