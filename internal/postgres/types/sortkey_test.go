package types

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/collate"
)

func TestSortKeysKeepTheCollatorsOrder(t *testing.T) {
	alphabets := [][]string{
		strings.Split("aAbB -_1.\t", ""),
		strings.Split("aAcChHdzsSlLy", ""),
		{"a", "A", "á", "a\u0301", "ä", "Å", "\x01", "\u200b", "ß", "ss", "æ", "e", "ª", "ａ"},
		{"я", "Я", "中", "か", "カ", "😀", "한", "z", "\u0301", "\U0010ffff", strings.Repeat("a", 253), "a", "A"},
	}
	for _, locale := range []string{"und", "en-US", "sv", "de", "cs", "da", "hu", "es", "fr-CA", "pl", "ja", "zh", "ko", "ru", "vi"} {
		order, collator := orderOf(locale), collate.New(collatorTag(locale))
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 4000 {
			var pair [2]string
			for side := range pair {
				for range random.IntN(4) {
					alphabet := alphabets[i%len(alphabets)]
					pair[side] += alphabet[random.IntN(len(alphabet))]
				}
			}
			var buffer collate.Buffer
			a, b := order.appendKey(nil, pair[0]), order.appendKey(nil, pair[1])
			want := bytes.Compare(collator.KeyFromString(&buffer, pair[0]), collator.KeyFromString(&buffer, pair[1]))
			want = cmp.Or(want, strings.Compare(pair[0], pair[1]))
			if got := bytes.Compare(a, b); got != want || want != 0 && bytes.HasPrefix(a, b) {
				t.Fatalf("%s: the keys of %+q are %x and %x, but should compare as %d", locale, pair, a, b, want)
			}
			if weighed := order.appendWeighed(nil, pair[0]); !bytes.Equal(a, weighed) {
				t.Fatalf("%s: %+q has the key %x by table and %x by collator", locale, pair[0], a, weighed)
			}
		}
	}
}
