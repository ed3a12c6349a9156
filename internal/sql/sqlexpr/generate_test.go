package sqlexpr

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

var (
	edgeInts = []int64{
		0, 1, -1, 2, -2, 3, 5, 10, 63, 64, -63, -64, 65, 1 << 31, 1<<32 + 1, 3037000500, 1 << 51, 1 << 53, 1<<53 + 1, 1 << 62,
		math.MaxInt64, math.MaxInt64 - 1, math.MinInt64, math.MinInt64 + 1,
	}
	edgeReals = []float64{
		0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 1.5, 2.5, 0.1, 2.675, 49.47, 0.49999999999999994, 1e-5, 1e15, 1e17, 1e100,
		1 << 51, 1 << 52, 1 << 53, 1 << 63, -(1 << 63), 5e-324, 2.2250738585072014e-308, math.MaxFloat64, math.Inf(1), math.Inf(-1),
	}
	edgeTexts = []string{
		"", " ", "a", "A", "a ", "A  ", "b", "B", "abc", "ABC", "aXbXc", "é", "É", "añb€𝄞", "a\x00b", "A\x00c", "\x00",
		"\xff", "\x80a", "\xc3", "\xe2\x82",
		"0", "-0", "1", "01", " 1 ", "1.0", "1.", ".5", "+5", "-", ".", "1e3", "1e", "1e+", "1E-2", "1e999", "12abc",
		"1.5x", "0x10", "1\x00", "1\x002", "\t7\n", "Inf",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
		"9007199254740993", "9007199254740993.0",
		"123456789012345678901234567890", "0.1234567890123456789012345", "%", "_", "a%", "%b%", "\\", "*", "[a-c]*",
		"[]", "{}", "[1, 2.50, \"x\"]", `{"a":{"b":[1,null]}}`, `"q\n"`, "null", "{a:1}", "$", "$.a", "$[0]", "$[#]",
		`$."\x41"`, `$.a"b`, `["\x41", 0x1F, .5, Infinity]`, `{"a":"\u0041\/"}`, "2024-02-29", "+1 day",
	}
	textPieces = strings.Split("a A b B z @ ` é \x80 \xc3 \xa9 \xed\xa0\x80 \xef\xbf\xbd \xc0\x80 \xfe "+
		"\x00 \x01 \n \" ' % % _ \\ * * ? [ [ ] ] ^ - - 0 1 9 . e", " ")
	literals = strings.Fields(`NULL NULL TRUE FALSE true 0 0 1 1 00 0x0 0_0 2147483648 0x7fffffffffffffff 0xFFFFFFFFFFFFFFFF
		0x1e 0xa_b 1_000 1_0.2_5e0_1
		9223372036854775808 9223372036854775809 0.0 1. .5 1e0 1E+400 X'' x'4A' 'it''s'`)
	typeNames = []string{
		"INTEGER", "REAL", "TEXT", "BLOB", "NUMERIC", "", "varchar(3)", "FLOATING POINT", "double", "DATE", `"x" int`,
		"[text]",
	}
)

// templates are the shapes of expression. Each capital after @ is a placeholder that expand fills in.
var templates = slicesOf(`
	@E @O @E; @E @O @E; @E @O @E; @E @C @E; @E @C @E; @E @C @E; @E AND @E; @E OR @E; @E AND @E; @E OR @E; @E || @E; @E || @E
	NOT @E; NOT @E; - @E; + @E; + @E; ~ @E; @E ISNULL; @E NOTNULL; @E NOT NULL; @E IS @N NULL; @E IS @N TRUE; @E IS @N FALSE
	@E COLLATE NOCASE; @E COLLATE RTRIM; @E COLLATE binary; CAST(@E AS @T); CAST(@E AS @T); CAST(@E AS @T)
	@K @C @K; @K @C @K; @K @N IN (@K); @K IN (@K, @K); max(@K, @K); nullif(@K, @K); (@K, @K) IN ((@K, @K), (@K, @K))
	@E @N BETWEEN @E AND @E; @E @N IN (); @E @N IN (@E); @E @N IN (@L); @E @N IN (@L); @E @N IN (@M)
	@E @N LIKE @E; @E @N GLOB @E; @E @N LIKE @E ESCAPE @E; @P @N LIKE @P; @P GLOB @P; @P LIKE @P ESCAPE @X
	like(@E, @E); like(@P, @P, @X); glob(@E, @E)
	(@E, @E) @C (@E, @E); (@E, @E, @E) @C (@E, @E, @E); (@E, @E) @N BETWEEN (@E, @E) AND (@E, @E)
	(@E, @E) @N IN ((@E, @E)); (@E, @E) @N IN ((@E, @E), (@E, @E), (@E, @E)); CASE (@E, @E) WHEN (@E, @E) THEN @E END
	CASE WHEN @E THEN @E END; CASE WHEN @E THEN @E WHEN @E THEN @E ELSE @E END; CASE @E WHEN @E THEN @E WHEN @E THEN @E ELSE @E END
	coalesce(@E, @L); ifnull(@E, @E); nullif(@E, @E); iif(@E, @L); IF(@E, @E, @E); min(@E, @L); MAX(@E, @L)
	likely(@E); unlikely(@E); likelihood(@E, 0.5); typeof(@E); abs(@E); abs(@E); sign(@E); round(@E); round(@E, @E); round(@E, @S)
	length(@E); octet_length(@E); lower(@E); upper(@E); substr(@E, @E); substring(@E, @E, @E); substr(@E, @S, @S); substr(@P, @S, @S)
	trim(@E); trim(@E, @E); ltrim(@P, @P); rtrim(@P, @P); ltrim(@E); rtrim(@E)
	replace(@E, @E, @E); replace(@P, @X, @E); instr(@E, @E); instr(@P, @X)
	concat(@L); concat_ws(@E, @L); json(@E); json(@J); json_array(); json_array(@L); json_array(@J, @E); json_object(); json_object(@L)
	json_object('k', @E, 'j', @J); json_object(@P, @E); @J -> @E; @J ->> '$[0]'; json_quote(@E)
	json_set(@J, '$[#]', @E); json(json_array(json_set('{}', @E, 1), @E -> '$')); json_extract(@J, '$')
	json_valid(@E); json_type(@J); json_pretty(@J); jsonb(@J); jsonb_array(@L); jsonb_extract(@J, '$')
	json_extract(@J, @E); json_extract(@J, '$.a', '$[0]'); @J ->> @E; json_type(@J, '$[0]'); json_array_length(@J)
	datetime(@E, 'unixepoch'); julianday(@E, @E); strftime('%s', @E); unixepoch('2024-02-29', @E); time(@E)
	hex(@E); quote(@E); unicode(@E); char(@S); printf('%s|%d', @E, @E); floor(@E); pi(); date(@E)
`)

var jsonTemplates = slicesOf(`json_array(@L); json_object('a', @E); json('[1, {"a": 2}]'); json('[]'); json_quote(@E); @E`)

// collatedTemplates give text that depends on a collation, and carry whatever collation @E has.
var collatedTemplates = slicesOf(`'a'; 'A'; 'a '; @E; @E; ('A' || substr(@E, 1, 0)); iif(1, 'a', @E); iif(1, 'a ', @E); CAST(@E AS TEXT)
	iif(1, 'A', (@E, @K) @C (@E, @K)); iif(1, 'A', @E AND 0); iif(1, 'A', @E @N IN ()); @K COLLATE NOCASE; @K COLLATE RTRIM`)

func slicesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' })
}

const paramCount = 3

type generator struct {
	*rand.Rand
	favorites value.Row // values that recur, so that comparisons often tie
}

func pick[T any](g *generator, options []T) T { return options[g.IntN(len(options))] }

func (g *generator) narrow() {
	g.favorites = nil
	v := g.value()
	g.favorites = value.Row{v, value.Cast(v, value.TextAffinity), value.Cast(v, value.RealAffinity),
		value.NewText(strings.ToUpper(v.AsText())), value.NewText(v.AsText() + " ")}
}

func (g *generator) value() value.Value {
	switch n := g.IntN(24); {
	case n >= 14 && g.favorites != nil:
		return pick(g, g.favorites)
	case n == 0:
		return value.Value{}
	case n <= 3:
		return value.NewInt(pick(g, edgeInts))
	case n <= 5:
		return value.NewReal(pick(g, edgeReals))
	case n == 6:
		return value.NewReal(float64(g.IntN(200_000)-100_000) / 1000)
	case n == 7:
		return value.NewReal(math.Float64frombits(g.Uint64()))
	case n == 8:
		return value.NewBlob(pick(g, edgeTexts))
	case n == 9:
		return value.NewText(g.text(textPieces))
	}
	return value.NewText(pick(g, edgeTexts))
}

func (g *generator) text(pieces []string) string {
	var s string
	for range g.IntN(7) {
		s += pick(g, pieces)
	}
	return s
}

func (g *generator) trial(rows int) trial {
	g.narrow()
	tr := trial{text: g.expand(pick(g, templates), g.IntN(4)), first: g.IntN(rows - 6)}
	tr.end = tr.first + 6
	for range paramCount {
		tr.params = append(tr.params, g.value())
	}
	return tr
}

func (g *generator) constant() string {
	switch g.IntN(6) {
	case 0:
		return pick(g, literals)
	case 1:
		return "?" + strconv.Itoa(1+g.IntN(paramCount))
	}
	return g.value().String()
}

func (g *generator) expr(depth int) string {
	switch {
	case depth > 0 && g.IntN(3) > 0:
		// Leaving the parentheses out checks that both parsers agree on precedence.
		e := g.expand(pick(g, templates), depth-1)
		if g.IntN(4) > 0 {
			e = "(" + e + ")"
		}
		return e
	case g.IntN(2) == 0:
		return g.constant()
	}
	return pick(g, []string{"", "", "t."}) + pick(g, columns).name
}

func (g *generator) expand(template string, depth int) string {
	pieces := []string{pick(g, textPieces), pick(g, textPieces), pick(g, textPieces), "a"}
	list := func(n int, item func() string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = item()
		}
		return strings.Join(items, ", ")
	}
	parts := strings.Split(strings.TrimSpace(template), "@")
	for i, part := range parts[1:] {
		var s string
		switch part[0] {
		case 'E':
			s = g.expr(depth)
		case 'L':
			s = list(1+g.IntN(4), func() string { return g.expr(depth) })
		case 'M':
			s = list(9+g.IntN(4), g.constant)
		case 'J':
			s = g.expand(pick(g, jsonTemplates), depth-1)
		case 'K':
			s = g.expand(pick(g, collatedTemplates), depth-g.IntN(2))
		case 'O':
			s = pick(g, strings.Fields("+ - * / % + - * / % & | << >>"))
		case 'C':
			s = pick(g, slicesOf("=;==;<>;!=;<;<=;>;>=;IS;IS NOT;IS DISTINCT FROM;IS NOT DISTINCT FROM"))
		case 'N':
			s = pick(g, []string{"", "NOT"})
		case 'T':
			s = pick(g, typeNames)
		case 'S':
			s = strconv.Itoa(g.IntN(14) - 5)
		case 'P': // text and patterns over a few characters, so that they often match
			s = value.NewText(g.text(pieces)).String()
			pieces = append(pieces, pick(g, []string{"%", "_", "*", "?", "[a-z]", "[^]a]", "["}), pick(g, []string{"%", "*"}))
		case 'X':
			s = value.NewText(pick(g, pieces)).String()
		}
		parts[i+1] = s + part[1:]
	}
	return strings.Join(parts, "")
}
