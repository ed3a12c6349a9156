package generate

import (
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/test/fuzz/casefile"
)

// clockLabel marks what reads the clock. A query that has it needs a refresh interval.
const clockLabel = "clock"

// Stored times, and most of the clock's, are on a grid around the start, so that they are often equal.
const gridStep, gridReach = 6 * time.Hour, 12

func (g *generator) instant() time.Time {
	return casefile.Start.Add(time.Duration(g.between(-gridReach, gridReach))*gridStep + pick(g, 0, 0, 0, 0, -time.Second, time.Second))
}

// timeColumns returns at, which holds Unix seconds, and due, which holds text.
func (g *generator) timeColumns() []column {
	seconds := repeat(g, 24, 24, func() value.Value { return value.NewInt(g.instant().Unix()) })
	// Some layouts do not sort as their times do.
	layouts := pick(g, []string{time.DateTime}, []string{time.DateTime},
		[]string{time.DateTime, time.DateOnly, time.RFC3339, "2006-01-02 15:04:05.000", "never"})
	zone := time.FixedZone("", pick(g, 0, 0, 2*60*60))
	dates := repeat(g, 24, 24, func() value.Value { return value.NewText(g.instant().In(zone).Format(pick(g, layouts...))) })
	at := expr{node: text("at INTEGER"), traits: integers | inexact, affinity: "INTEGER", domain: seconds, role: unixTime}
	due := expr{traits: texts | inexact, affinity: unknownAffinity, domain: dates, role: textTime}
	due.node = text("due " + pick(g, "TEXT", "TEXT", "DATETIME"))
	return []column{{name: "at", expr: at}, {name: "due", expr: due}}
}

// now returns the time, or one some way from it, in the form that at has.
func (g *generator) now(at expr) *node {
	shift := nothing
	if g.percent(50) {
		modifiers := valuesOf(value.NewText, "-1 day", "+1 day", "-6 hours", "+12 hours", "start of day", "weekday 0")
		shift = optional(sql(", %", g.argument(modifiers)))
	}
	if at.role == textTime {
		return pick(g, sql("datetime('now'%)", shift), sql("datetime('now'%)", shift), sql("date('now'%)", shift),
			text(pick(g, "CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP", "CURRENT_DATE")), sql("strftime(%, 'now'%)", "'%FT%TZ'", shift))
	}
	asText := sql("strftime(%, 'now'%)", "'%s'", shift)
	return pick(g, sql("unixepoch('now'%)", shift), sql("unixepoch('now'%)", shift), text("unixepoch()"), asText,
		sql("CAST(% AS INTEGER)", asText), sql("(unixepoch('now') - %)", g.argument(spans)))
}

// spans are lengths of time in seconds.
var spans = valuesOf(value.NewInt, 0, 3600, 21_600, 86_400, 172_800, -86_400)

// timeArguments returns at as a date function takes it.
func timeArguments(at expr) *node {
	if at.role == unixTime {
		return sql("%, 'unixepoch'", at)
	}
	return at.node
}

// age returns how many days ago at was.
func (g *generator) age(at expr) *node {
	days := sql("(julianday('now') - julianday(%))", timeArguments(at))
	return pick(g, days, sql("CAST(% AS INTEGER)", days), sql("((unixepoch('now') - unixepoch(%)) / 86400)", timeArguments(at)))
}

// timely returns a comparison of a time with the clock.
func (g *generator) timely(at expr) *node {
	compare := pick(g, g.inequality(), g.inequality(), g.inequality(), g.comparator())
	switch choice := g.weighted(5, 2, 3, 3, 3, 3, 2); {
	case choice == 1:
		return sql("% % %", g.now(at), compare, at)
	case choice == 2:
		return sql("% %BETWEEN % AND %", at, g.maybe(15, "NOT "), g.now(at), g.now(at))
	case choice == 3:
		return sql("% IS NULL OR % % %", at, at, compare, g.now(at))
	case choice == 4:
		return sql("% % %", g.age(at), compare, g.argument(ints(-1, 2)))
	case choice == 5:
		function := pick(g, "date(", "date(", "date(", "julianday(", "strftime('%w', ", "strftime('%H', ")
		return sql("%%) % %'now')", function, timeArguments(at), pick(g, "=", "=", compare), function)
	case choice == 6 && at.role == unixTime:
		span := g.argument(spans)
		return pick(g, sql("unixepoch('now') - % % %", at, compare, span), sql("% + % % unixepoch('now')", at, span, compare))
	case choice == 6:
		return sql("datetime(%, '+1 day') % %", at, compare, g.now(at))
	}
	return sql("% % %", at, compare, g.now(at))
}

// moveClock returns the time that the clock is set to after a step, or nothing. Mostly it goes forwards, by less
// than an interval or by several, and at times it jumps either way, which also keeps it among the stored times.
func (g *generator) moveClock() *node {
	if g.percent(60) {
		return nothing
	}
	g.time = g.time.Add(pick(g, time.Second, 20*time.Minute, time.Hour, gridStep, gridStep, 2*gridStep, 24*time.Hour))
	if g.percent(20) || g.time.Sub(casefile.Start) > gridReach*gridStep {
		g.time = g.instant()
	}
	return optional(text(g.time.Format(time.RFC3339)))
}
