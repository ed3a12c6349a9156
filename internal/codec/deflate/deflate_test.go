package deflate

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

func prose(random *rand.Rand, n int) []byte {
	var text []byte
	for len(text) < n {
		text = fmt.Appendf(text, `{"id":%d,"title":"the same again"},`, random.IntN(100))
	}
	return text[:n]
}

func TestJoinedBlocksInflateToTheMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{0, 1, LeastBytes - 1, LeastBytes, 3000, 70_000}
	size := func() int { return sizes[random.IntN(len(sizes))] }
	for range 50 {
		first, second, cache := prose(random, 1+size()), prose(random, 1+size()), new(Cache)
		for range 3 {
			var text []byte
			var spans []Span
			for i, part := range [][]byte{first, second} {
				text = append(text, prose(random, size())...)
				spans = append(spans, Span{len(text), len(text) + len(part), cache, i * len(first)})
				text = append(text, part...)
			}
			text = append(text, prose(random, size())...)
			finalBlock := []byte{1, 0, 0, 0xff, 0xff}
			got, err := io.ReadAll(flate.NewReader(bytes.NewReader(slices.Concat(Append(nil, text, spans), finalBlock))))
			if err != nil || !bytes.Equal(got, text) {
				t.Fatalf("%d bytes with %v came back as %d, and %v", len(text), spans, len(got), err)
			}
		}
	}
}

func TestASharedSpanIsCompressedOnce(t *testing.T) {
	text := slices.Concat([]byte("head"), prose(rand.New(rand.NewPCG(1, 2)), 5000), []byte("tail"))
	spans := []Span{{Start: 4, End: len(text) - 4, Cache: new(Cache)}}
	first := Append(nil, text, spans)
	clear(text[4 : len(text)-4]) // which shows if it is read again
	if second := Append(nil, text, spans); !bytes.Equal(first, second) || len(first) > len(text)/4 {
		t.Errorf("%d bytes became %d, and then %d", len(text), len(first), len(second))
	}
}
