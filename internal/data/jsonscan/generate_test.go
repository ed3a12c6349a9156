package jsonscan_test

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random document")
	trials    = flag.Uint64("trials", 5_000, "how many random documents to compare with SQLite")
)

// A usual input is one that applications store, and must not be declined. An odd one may be.
var (
	usualScalars = strings.Fields(`null true false 0 -0 1 -1 42 1700000000000 999999999999999999 9223372036854775807
		9223372036854775808 -9223372036854775808 -9223372036854775809 123456789012345678901234567890
		0.0 -0.0 1.0 2.50 0.1 49.47 1e2 1E+2 0e0 -1.5e-7 1e999 -1e999 5e-324 0.1234567890123456789012345`)
	oddScalars = strings.Fields(`0x1F -0x1 +1 .5 5. 1.e2 01 -01 - 1e 1e+ 1.2.3 1e2.5 Infinity -inf NaN nul nulls True 'a' a`)
	usualKeys  = []string{"a", "a", "b", "b", "c", "tags", "A1", "1", "_x", "a_b", "a b", "a.b", "a[0]", "é", "", "$", "it's"}
	usualChars = []string{
		"a", "b", " ", "é", "𝄞", "'", "[", "}", ",", ":", "\x7f", `\"`, `\\`, `\/`, `\b`, `\f`, `\n`, `\r`, `\t`,
		`\u0061`, `\u00e9`, `\u20AC`, `\u001f`, `\ufffd`, `\ud834\udd1e`,
	}
	oddChars = []string{
		"\xff", "\xc3", "\xc1\xa1", "\x00", "\n", "\x01", `"`, `\`, `\u0000`, `\ud834`, `\udd1e`, `\uda26\udd99`, "\U00099999",
		`\u12`, `\u+123`, `\x41`, `\0`, `\v`, `\'`, `\q`, "\\\n",
	}
	oddSpaces = []string{"\v", "\f", "\u00a0", "\ufeff", "/* */", "//\n", ",", "\x00"}
	oddSteps  = []string{
		".", "[", "]", "[]", "[#]", "[#-0]", "[-1]", "[+1]", "[ 1]", "[01]", "[1", "[4294967296]", "[#-99999999999999999999]", "[1_0]",
		`."a`, `."\u0061"`, `."a\"b"`, `."a"b`, `.a"`, `.\u0061`, "a", " ", "\x00", ".\xff", ".\xc1\xa1", ".a\U00099999", "..a", ".*",
	}
)

type generator struct {
	*rand.Rand
	conn *sqlite.Conn
	odd  bool
	// paths lead to the nodes of the last document.
	paths []string
}

// eachSeed runs check for the seeds that the flags ask for. Half of them make only usual inputs.
func eachSeed(t *testing.T, check func(g *generator) error) {
	conn := open(t)
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*trials && failures < 10; seed++ {
		if err := check(&generator{Rand: rand.New(rand.NewPCG(seed, 1)), conn: conn, odd: seed%2 == 1}); err != nil {
			t.Errorf("-seed %d: %v", seed, err)
			failures++
		}
	}
}

func open(t testing.TB) *sqlite.Conn {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

// rarely is true one time in n, if the input may be odd.
func (g *generator) rarely(n int) bool { return g.odd && g.IntN(n) == 0 }

func (g *generator) space() string {
	if g.rarely(100) {
		return g.pick(oddSpaces...)
	}
	return g.pick("", "", "", "", "", "", "", " ", "\r\n\t ")
}

func (g *generator) characters() string {
	var s string
	for range g.IntN(5) {
		s += g.pick(usualChars...)
		if g.rarely(15) {
			s += g.pick(oddChars...)
		}
	}
	if g.IntN(200) == 0 { // for the longer headers of JSONB
		s += strings.Repeat("x", []int{245, 65_525}[g.IntN(20)/19]+g.IntN(15))
	}
	return s
}

func keyStep(key string) string {
	if key == "" || strings.ContainsAny(key, ".[") {
		return `."` + key + `"`
	}
	return "." + key
}

func (g *generator) text(path string, depth int) string {
	g.paths = append(g.paths, path)
	var children []string
	switch n := g.IntN(3 + 3*depth); {
	case g.rarely(40):
		return g.pick(oddScalars...)
	case n == 0:
		return g.pick(usualScalars...)
	case n == 1:
		return g.pick("null", strconv.Itoa(g.IntN(2000)-1000), strconv.FormatFloat(g.NormFloat64()*1000, 'g', -1, 64))
	case n == 2:
		return `"` + g.characters() + `"`
	case n%2 == 0:
		count := g.IntN(5)
		for i := range count {
			step := g.pick("["+strconv.Itoa(i)+"]", "["+strconv.Itoa(i)+"]", "[#-"+strconv.Itoa(count-i)+"]")
			children = append(children, g.space()+g.text(path+step, depth-1)+g.space())
		}
		return "[" + strings.Join(children, ",") + g.space() + "]"
	}
	for range g.IntN(5) {
		key := g.pick(usualKeys...)
		label := key
		switch g.IntN(10) {
		case 0:
			label = strings.NewReplacer("a", `\u0061`, "é", `\u00e9`).Replace(key)
		case 1:
			label += g.characters()
		}
		member := g.text(path+g.pick(keyStep(key), keyStep(key), `."`+key+`"`), depth-1)
		children = append(children, g.space()+`"`+label+`"`+g.space()+":"+g.space()+member+g.space())
	}
	return "{" + strings.Join(children, ",") + g.space() + "}"
}

// damage changes, removes or inserts a byte, or cuts s short.
func (g *generator) damage(s string) string {
	if s == "" {
		return s
	}
	i := g.IntN(len(s))
	c := g.pick(string([]byte{byte(g.IntN(256))}), string([]byte{s[i] ^ 1<<g.IntN(8)}), s[g.IntN(len(s)):][:1])
	return g.pick(s[:i]+c+s[i+1:], s[:i]+c+s[i+1:], s[:i]+s[i+1:], s[:i]+c+s[i:], s[:i])
}

func (g *generator) document() value.Value {
	text := g.space() + g.text("$", g.IntN(4)) + g.space()
	if g.rarely(100) {
		depth := []int{60, 995}[g.IntN(2)] + g.IntN(10)
		text = strings.Repeat("[", depth) + text + strings.Repeat("]", depth)
	}
	if g.rarely(4) {
		text = g.damage(text)
	}
	switch n := g.IntN(40); {
	case n == 0:
		return value.Value{}
	case n == 1:
		return value.NewInt(g.Int64() >> g.IntN(64))
	case n == 2:
		return value.NewReal(g.NormFloat64())
	case n < 6 && (g.odd || len(text) > 8): // a shorter one can pass for JSONB
		return value.NewBlob(text)
	case n < 20:
		return g.binary(text)
	}
	return value.NewText(text)
}

func (g *generator) binary(text string) value.Value {
	// Only an edit makes strings that are stored without their escapes.
	sql := g.pick("SELECT jsonb(?1)", `SELECT jsonb_set(?1, ?2, 'a"\' || char(10), '$."c d"', 1.5)`)
	args := value.Row{value.NewText(text), value.NewText(g.pick(g.paths...))}
	blob, err := g.conn.Eval(sql, args[:strings.Count(sql, "?")])
	switch {
	case err != nil:
		return value.NewText(text)
	case g.rarely(2):
		return value.NewBlob(g.damage(blob.Bytes()))
	}
	return blob
}

// path returns a path into the last document, which may lead nowhere.
func (g *generator) path() value.Value {
	path := g.pick("$", g.pick(g.paths...), g.pick(g.paths...))
	switch {
	case g.IntN(50) == 0:
		return value.Value{}
	case g.IntN(8) == 0:
		path += g.pick(keyStep(g.pick(usualKeys...)), "[0]", "[3]", "[#-1]", "[#-4]")
	case g.rarely(8):
		path += g.pick(oddSteps...)
	case g.rarely(20):
		path = g.damage(path)
	case g.rarely(50):
		return value.NewBlob(path)
	}
	return value.NewText(path)
}

func same(a, b value.Value) bool { return value.Identical(a, b) && a.IsJSON() == b.IsJSON() }
