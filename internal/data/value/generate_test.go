package value

import (
	"flag"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

var scale = flag.Int("scale", 1, "multiplies the number of random values in each test")

type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(1, 2))} }

func (g generator) value() Value {
	switch g.IntN(10) {
	case 0:
		return Value{}
	case 1, 2:
		return NewInt(g.integer())
	case 3, 4:
		return NewReal(g.real())
	case 5:
		return NewBlob(g.text())
	case 6:
		return NewText(g.numeral())
	}
	return NewText(g.text())
}

// integer favors the neighbors of powers of two, where keys change length and reals lose precision.
func (g generator) integer() int64 {
	if g.IntN(4) == 0 {
		return int64(g.Uint64()) >> g.IntN(64)
	}
	return int64(1-2*g.IntN(2))<<g.IntN(65) + g.Int64N(5) - 2
}

func (g generator) real() float64 {
	var f float64
	switch g.IntN(6) {
	case 0:
		return []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.MaxFloat64, 5e-324}[g.IntN(6)]
	case 1:
		f = math.Float64frombits(g.Uint64())
	case 2:
		f = float64(g.integer()) + float64(g.IntN(4))/4
	case 3:
		f = float64(g.integer()%1e6) / math.Pow10(g.IntN(8))
	case 4:
		f = float64(g.IntN(1000)) * math.Pow10(g.IntN(640)-325)
	default:
		f = g.NormFloat64() * math.Pow10(g.IntN(40)-20)
	}
	if g.IntN(4) == 0 {
		f = math.Nextafter(f, g.NormFloat64()*math.MaxFloat64)
	}
	return f
}

func (g generator) text() string {
	alphabet := []string{"aA \x00\xff", "\x00\x01bBZ[_ ", "019.eE+- \t\x00x", "\"\\\b\f\n\r\x1f\x7f'/\xc3\xa9"}[g.IntN(4)]
	text := make([]byte, g.IntN(6))
	for i := range text {
		text[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(text)
}

func (g generator) numeral() string {
	var s string
	switch g.IntN(4) {
	case 0:
		s = strconv.FormatInt(g.integer(), 10) + []string{"", "", "0", ".0", ".5", "e0"}[g.IntN(6)]
	case 1:
		s = strconv.FormatUint(g.Uint64(), 10) + "e" + strconv.Itoa(g.IntN(720)-370)
	case 2:
		s = strconv.FormatUint(1<<63+g.Uint64N(5)-2, 10)
	default:
		s = strconv.FormatFloat(g.real(), "efg"[g.IntN(3)], g.IntN(30)-1, 64)
	}
	if g.IntN(4) == 0 {
		s = []string{" ", "-", "+", strings.Repeat("0", 25)}[g.IntN(4)] + s + g.text()
	}
	return s
}

// near returns a value that is likely to equal v, or to come next to it.
func (g generator) near(v Value) Value {
	switch g.IntN(6) {
	case 0:
		return Cast(v, Affinity(g.IntN(6)))
	case 1:
		return NewInt(v.AsInt() + g.Int64N(3) - 1)
	case 2:
		return NewReal(math.Nextafter(v.AsReal(), g.real()))
	case 3:
		return NewText(Fold(v.AsText()) + g.text())
	}
	return g.value()
}
