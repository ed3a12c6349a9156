package sqlexpr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// countingHost is the SQLite that the engine asks, with a count of the calls.
type countingHost struct {
	*sqlite.Conn
	calls int
}

func newHost(t testing.TB) *countingHost {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &countingHost{Conn: conn}
}

func (h *countingHost) Eval(sql string, args value.Row) (value.Value, error) {
	h.calls++
	return h.Conn.Eval(sql, args)
}

func (h *countingHost) env(params ...value.Value) *expr.Env {
	return &expr.Env{Context: &expr.Context{Params: params, Host: h}}
}

func mustBind(t testing.TB, text string) *expr.Expr {
	t.Helper()
	tree, err := parser.ParseExpr(text)
	if err != nil {
		t.Fatal(err)
	}
	op, err := Bind(tree, tableScope{})
	if err != nil {
		t.Fatal(err)
	}
	return op.Expr
}

// callText returns a call whose arguments are parameters.
func callText(name string, count int) string {
	if strings.HasPrefix(name, "->") {
		return "?1 " + name + " ?2"
	}
	return name + "(" + strings.TrimSuffix(strings.Repeat("?, ", count), ", ") + ")"
}

// compareCall checks a call against SQLite. If it is usual, SQLite must not be asked.
func compareCall(t *testing.T, h *countingHost, name string, args value.Row, usual bool) error {
	text := callText(name, len(args))
	env := h.env(args...)
	h.calls = 0
	got := expr.Compile(mustBind(t, text), locate)(env, nil)
	want, failure := h.Conn.Eval("SELECT "+text, args)
	switch {
	case usual && h.calls > 0:
		return fmt.Errorf("%s of %v was left to SQLite", name, args)
	case errors.Is(env.Err, expr.ErrMalformedJSON):
	case fmt.Sprint(env.Err) != fmt.Sprint(failure):
		return fmt.Errorf("%s of %v: the error is %q, want %q", name, args, fmt.Sprint(env.Err), fmt.Sprint(failure))
	case !value.Identical(got, want) || got.IsJSON() != want.IsJSON():
		return fmt.Errorf("%s of %v is %v (JSON %v), want %v (JSON %v)", name, args, got, got.IsJSON(), want, want.IsJSON())
	}
	return nil
}

func TestRandomFastPaths(t *testing.T) {
	for family, generate := range map[string]func(*callGenerator) (string, value.Row){
		"json": (*callGenerator).jsonCall, "date": (*callGenerator).dateCall, "printf": (*callGenerator).printfCall,
	} {
		t.Run(family, func(t *testing.T) {
			h := newHost(t)
			failures := 0
			for seed := *firstSeed; seed < *firstSeed+*trials && failures < 10; seed++ {
				g := &callGenerator{generator: &generator{Rand: rand.New(rand.NewPCG(seed, 2))}, host: h, odd: seed%2 == 1}
				name, args := generate(g)
				if err := compareCall(t, h, name, args, !g.odd); err != nil {
					t.Errorf("-seed %d: %v", seed, err)
					failures++
				}
			}
		})
	}
}

// TestCalendar compares Go's calendar with SQLite's, on days spread over all the years. With enough trials it takes every day.
func TestCalendar(t *testing.T) {
	const days = 3_652_059
	h := newHost(t)
	const text = "strftime('%F %j %w %U %W %G %V ', ?1, 'unixepoch') || unixepoch(date(?1, 'unixepoch'))"
	e, first := mustBind(t, text), time.Time{}.Unix()
	f := expr.Compile(e, locate)
	for day := int64(0); day < days; day += max(1, days/int64(*trials)) {
		args := value.Row{value.NewInt(first + day*24*60*60)}
		want, err := h.Conn.Eval("SELECT "+text, args)
		if got := f(h.env(args...), nil); err != nil || h.calls > 0 || !value.Identical(got, want) {
			t.Fatalf("at %v: got %v after %d calls of SQLite, want %v (%v)", args, got, h.calls, want, err)
		}
	}
}

func TestConstantsDecideWhoEvaluates(t *testing.T) {
	for want, texts := range map[expr.Op][]string{
		expr.Call: {
			"s -> 'a'", "s ->> 0", "s ->> ?", "json_extract(s, '$.a', sn)", "json_type(s)", "json_valid(s)", "jsonb(s)",
			"date(s)", "date(i, 'unixepoch', ?)", "date('2024-01-31', s)", "strftime(?, s)", "printf('%s/%04d', s, i)", "format(s, i)",
		},
		expr.Hosted: {
			"s ->> 1.5", "json_extract(s, 'a')", "json_valid(s, 8)", "date()", "date('now', s)", "date(s, 'localtime')",
			"unixepoch(s, 'utc')", "time('subsec')", "strftime('%Y')", "strftime('%J', s)", "printf('%.2f', r)",
		},
	} {
		for _, text := range texts {
			if got := mustBind(t, text).Op; got != want {
				t.Errorf("%s: got op %d, want %d", text, got, want)
			}
		}
	}
}

func TestOnlySQLiteReadsTheClock(t *testing.T) {
	h := newHost(t)
	for _, text := range []string{"date(?)", "strftime('%s', ?, NULL)", "i AND julianday(?)"} {
		for _, now := range []string{"now", "NOW", "subsec", "subsecond"} {
			env := h.env(value.NewText(now))
			expr.Compile(mustBind(t, text), locate)(env, value.Row{value.NewInt(0)})
			if !errors.Is(env.Err, sqlite.ErrClock) {
				t.Errorf("%s of %s: got error %v", text, now, env.Err)
			}
		}
	}
}

func TestFixedCallIsMadeOnce(t *testing.T) {
	h := newHost(t)
	f := expr.Compile(mustBind(t, "i > unixepoch(?1, '-1 day')"), locate)
	for _, day := range []string{"2024-02-29", "2024-02-30"} { // SQLite is asked about the second
		env, row := h.env(value.NewText(day)), value.Row{value.NewInt(1_800_000_000)}
		f(env, row)
		env.Params[0], h.calls = value.NewText("2100-02-30"), 0
		if got := f(env, row); !got.True() || h.calls > 0 {
			t.Errorf("%s: the second row got %v, after %d calls of SQLite", day, got, h.calls)
		}
	}
}

func TestFastPathsKeepToMaxBytes(t *testing.T) {
	const limit = 1000
	h := newHost(t)
	h.SetMaxBytes(limit)
	for _, text := range []string{
		"printf('%s%s', ?1, ?1)", "json_extract(?1, '$', '$')", "strftime(?1 || '%F%F%F%F%F%F%F%F%F%F%F%F', '2024-01-01')",
	} {
		env := h.env(value.NewText(strconv.Quote(strings.Repeat("x", limit-100))))
		env.MaxBytes = limit
		if got := expr.Compile(mustBind(t, text), locate)(env, nil); !got.IsNull() {
			t.Errorf("%s: got %d bytes", text, len(got.Bytes()))
		}
	}
}

// BenchmarkFastPaths reports the time of each call in Go, and how many times longer SQLite takes when it is asked.
func BenchmarkFastPaths(b *testing.B) {
	h := newHost(b)
	small := value.NewText(`{"tags":["work","home"],"property":{"hasLink":true,"words":412},"title":"Notes on the plan"}`)
	large := value.NewText(`{"items":[` + strings.Repeat(small.Bytes()+",", 40) + `0],"title":"Last"}`)
	binary, err := h.Eval("SELECT jsonb(?1)", value.Row{small})
	if err != nil {
		b.Fatal(err)
	}
	stamp, seconds := value.NewText("2026-03-02 10:15:30"), value.NewInt(1_772_446_530)
	for _, c := range []struct {
		name, text string
		i          value.Value
	}{
		{"json_extract", "json_extract(i, '$.property.words')", small},
		{"arrow", "i -> 'tags'", small},
		{"arrow_text", "i ->> 'title'", small},
		{"arrow_4kB", "i ->> 'title'", large},
		{"arrow_jsonb", "i ->> 'title'", binary},
		{"json_type", "json_type(i, '$.tags')", small},
		{"json_valid", "json_valid(i)", small},
		{"json_array_length", "json_array_length(i, '$.tags')", small},
		{"json", "json(i)", small},
		{"json_of_jsonb", "json(i)", binary},
		{"jsonb", "jsonb(i)", small},
		{"jsonb_extract", "jsonb_extract(i, '$.property.words')", binary},
		{"date", "date(i)", stamp},
		{"datetime", "datetime(i, 'unixepoch')", seconds},
		{"modifiers", "date(i, 'start of month', '+1 month', '-1 day')", stamp},
		{"julianday", "julianday(i)", stamp},
		{"unixepoch", "unixepoch(i)", stamp},
		{"strftime", "strftime('%Y-%m', i)", stamp},
		{"printf", "printf('%s/%012d', 'root', i)", seconds},
	} {
		b.Run(c.name, func(b *testing.B) {
			call, env, row := mustBind(b, c.text), h.env(), value.Row{c.i}
			inGo := expr.Compile(call, locate)
			inSQLite := expr.Compile(&expr.Expr{Op: expr.Hosted, Name: call.Name, Args: call.Args}, locate)
			for b.Loop() {
				inGo(env, row)
			}
			const calls = 20_000
			start := time.Now()
			for range calls {
				inSQLite(env, row)
			}
			b.ReportMetric(time.Since(start).Seconds()/calls/(b.Elapsed().Seconds()/float64(b.N)), "sqlite/go")
		})
	}
}
