package sqlexpr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/data/value"
)

// callGenerator makes calls of the functions that have fast paths. Unless odd is set, they are such as applications make.
type callGenerator struct {
	*generator
	host *countingHost
	odd  bool
}

func (g *callGenerator) oneOf(options ...string) string { return pick(g.generator, options) }

// rarely is true one time in n, if the call may be odd.
func (g *callGenerator) rarely(n int) bool { return g.odd && g.IntN(n) == 0 }

// argument returns text, or for an odd call sometimes something a little or wholly different.
func (g *callGenerator) argument(text string) value.Value {
	switch {
	case g.rarely(15):
		return g.value()
	case g.rarely(30):
		return value.NewBlob(text)
	case g.rarely(5) && text != "":
		const alphabet = "0123456789 -+:.TZzes%\t\x00\"[]"
		i, c := g.IntN(len(text)), alphabet[g.IntN(len(alphabet)):][:1]
		text = g.oneOf(text[:i]+c+text[i+1:], text[:i]+c+text[i:], text[:i]+text[i+1:], text[:i], text+c)
	}
	return value.NewText(text)
}

// jsonCall needs few documents, since package jsonscan has a random test of its own.
func (g *callGenerator) jsonCall() (string, value.Row) {
	text := g.oneOf(`{"a": {"b": [1, 2.50, null]}, "c": "x\ny", "a": 0}`, `[true, "é", [ ], {"a": -0}]`, `"a string"`, "123456789", "null")
	if g.rarely(10) {
		text = g.oneOf("{a: 0x10}", "[1,]", "")
	}
	doc := g.argument(text)
	switch g.IntN(10) {
	case 0:
		doc = value.Value{}
	case 1, 2, 3:
		doc, _ = g.host.Conn.Eval("SELECT jsonb(?1)", value.Row{doc})
	}
	name := g.oneOf("->", "->>", "json_extract", "json_extract", "jsonb_extract", "json_type", "json_array_length",
		"json_valid", "json", "jsonb")
	paths := 1
	switch {
	case name == "json_extract" || name == "jsonb_extract" && g.odd:
		paths = g.IntN(4)
	case name == "json_type" || name == "json_array_length":
		paths = g.IntN(2)
	case name == "json_valid" && g.rarely(3):
		return name, value.Row{doc, value.NewInt(g.Int64N(17))}
	case name == "json_valid" || name == "json" || name == "jsonb":
		paths = 0
	case name[0] == '-' && g.IntN(2) == 0:
		return name, value.Row{doc, pick(g.generator, value.Row{g.argument("a"), g.argument("c"), value.NewInt(g.Int64N(9) - 4)})}
	}
	args := value.Row{doc}
	for range paths {
		path := g.argument(g.oneOf("$", "$.a", "$.a.b", "$.a.b[1]", "$.a.b[#-1]", `$."c"`, "$.none", "$[0]", "$[1]", "$[2]", "$[3].a"))
		if g.IntN(20) == 0 {
			path = value.Value{}
		}
		args = append(args, path)
	}
	return name, args
}

var timeLayouts = []string{
	time.DateOnly, time.DateTime, time.TimeOnly, time.RFC3339, time.RFC3339Nano, "2006-01-02 15:04", "15:04", "15:04:05.000",
	"2006-01-02T15:04:05.000Z", "2006-01-02 15:04:05.000000", "2006-01-02 15:04:05.999999999-07:00", "2006-01-02 15:04:05.000 -07:00",
}

var oddTimes = []string{
	"now", "subsec", "2023-02-29", "2024-04-31 12:00", "2024-12-31 24:00:00", "24:00", "12:00+02:00", "0000-01-01", "-0001-06-15",
	"0001-01-01 00:00:00+01:00", "9999-12-31 23:59:59.9999", "9999-12-31 23:00-02:00", "2024-01-02 03:04:05 +0000 UTC",
	"2024-01-02 03:04:05.0004999999999999999", "2024-01-02T", "2024-01-02  03:04", "5373484.4999999999", "253402300799.5",
	"1e6", " 2460000 ",
}

var oddModifiers = []string{
	"localtime", "utc", "floor", "ceiling", "auto", "unixepoch", "julianday", "end of month", "weekday 7", "weekday -1", "weekday 1.0",
	"+1.5 months", "-0.5 years", "1e2 days", ".5 days", "1. day", "+1  day", "+1 dayss", "+1 week", "+24:00", "05:30", "+0001-02-03",
	"+0001-02-03 04:05", "+9000 years", "-2500 years", "-120000 months", "+999999999999999 days", "+3000000 days", "-0.0005 seconds",
	"+01:02:03.0005", "ſubsec",
}

// moment favours the ends of months, days and seconds.
func (g *callGenerator) moment() time.Time {
	year := 1900 + g.IntN(300)
	if g.rarely(3) {
		year = g.IntN(10_001)
	}
	t := time.Date(year, time.Month(1+g.IntN(12)), pick(g.generator, []int{1, 1, g.IntN(31)}), 0, 0, 0, 0, time.UTC)
	t = t.Add(time.Duration(g.Int64N(1<<(10+g.IntN(40))) * int64(1-2*g.IntN(2))))
	const half = time.Millisecond / 2
	switch {
	case g.rarely(3):
		t = t.Truncate(half)
	case t.Truncate(time.Microsecond).Nanosecond()%int(time.Millisecond) == int(half):
		t = t.Add(time.Microsecond)
	}
	return t.In(time.FixedZone("", pick(g.generator, []int{0, 0, 330, -480, 840})*60))
}

// timeArguments returns a time, with the modifier that a number needs.
func (g *callGenerator) timeArguments() value.Row {
	t := g.moment()
	seconds := float64(t.Unix()) + float64(t.Nanosecond())/1e9
	switch n := g.IntN(30); {
	case g.rarely(8):
		return value.Row{g.argument(g.oneOf(oddTimes...))}
	case g.rarely(100):
		return nil
	case n == 0:
		return value.Row{pick(g.generator, value.Row{{}, value.NewText("")})}
	case n < 8:
		number := pick(g.generator, value.Row{value.NewInt(t.Unix()), value.NewReal(seconds), g.argument(strconv.FormatInt(t.Unix(), 10))})
		if g.odd || seconds > 1e7 {
			return value.Row{number, g.argument(g.oneOf("unixepoch", "UnixEpoch", "auto"))}
		}
		return value.Row{number, g.argument("unixepoch")}
	case n < 11:
		return value.Row{value.NewReal(seconds/86400 + 2440587.5), g.argument(g.oneOf("julianday", "auto"))}[:1+g.IntN(2)]
	}
	return value.Row{g.argument(t.Format(g.oneOf(timeLayouts...))), g.argument("auto")}[:1+g.IntN(10)/9]
}

func (g *callGenerator) modifier() string {
	sign, plural := g.oneOf("+", "-", ""), g.oneOf("", "s", "S")
	switch n := g.IntN(8); {
	case g.rarely(6):
		return g.oneOf(oddModifiers...)
	case n == 0:
		return g.oneOf("start of day", "start of month", "Start Of Year")
	case n == 1:
		return "weekday " + strconv.Itoa(g.IntN(7))
	case n == 2:
		return fmt.Sprintf("%s%02d:%02d%s", g.oneOf("+", "-"), g.IntN(24), g.IntN(60), g.oneOf("", ":30", ":59.999"))
	case n < 5:
		return fmt.Sprintf("%s%d %s%s", sign, g.IntN(50), g.oneOf("month", "year"), plural)
	}
	return fmt.Sprintf("%s%.*f %s%s", sign, g.IntN(2)*g.IntN(7), g.Float64()*400, g.oneOf("second", "minute", "hour", "day"), plural)
}

func (g *callGenerator) dateCall() (string, value.Row) {
	name, args := g.oneOf("date", "time", "datetime", "julianday", "unixepoch", "strftime", "strftime"), g.timeArguments()
	for range g.IntN(4) {
		args = append(args, g.argument(g.modifier()))
	}
	if g.IntN(3) == 0 && (name != "strftime" || g.odd) {
		args = append(args, g.argument(g.oneOf("subsec", "subsecond")))
	}
	if name != "strftime" {
		return name, args
	}
	var format string
	for range g.IntN(8) {
		format += "%" + g.oneOf(strings.Split("defFGgHIjklmMpPRsSTuUVwWY%", "")...) + g.oneOf("", "-", " é ")
		if g.rarely(20) {
			format += g.oneOf("%J", "%y", "%")
		}
	}
	return name, append(value.Row{g.argument(format)}, args...)
}

func (g *callGenerator) printfCall() (string, value.Row) {
	format := g.oneOf("", "", "/")
	var args value.Row
	for range g.IntN(4) {
		flag, width, verb := g.oneOf("", "", "0", "-"), g.oneOf("", "1", "4", "10", "25", "100"), g.oneOf("d", "s")
		if g.rarely(4) {
			flag = g.oneOf(flag, "+", " ", "-0", "0-", "00", ",", "!", "#", "*")
			verb = g.oneOf(verb, "i", "lld", ".2f", ".3s", "x", "q", "%", "")
		}
		format += "%" + flag + width + verb + g.oneOf("", ".", "%%", " é")
		if !g.rarely(10) {
			args = append(args, pick(g.generator, value.Row{g.value(), value.NewInt(g.Int64N(2000) - 1000)}))
		}
	}
	if strings.Contains(format, "*") {
		args = value.Row{value.NewInt(5), value.NewInt(7)} // a random width could take a gigabyte
	}
	return g.oneOf("printf", "format"), append(value.Row{g.argument(format)}, args...)
}
