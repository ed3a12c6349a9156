package types

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/freshet/freshet/internal/data/value"
)

// localeOrder makes the keys of one locale by the Unicode Collation Algorithm. Indexes store them, so they are part of the format.
//
// A key has the collator's three levels of weights, each with its end marked, and then what settles ties. The collator's own keys take
// five bytes a letter and leave ties open. These take about one:
//
//   - The primary weight of an ASCII character is an odd byte. Any other is the even byte between its neighbors, and then itself.
//   - The other levels have only the weights that are not the common one, each after a count of the common ones before it.
//   - A tie is settled by one byte if the text is the ASCII that its weights spell, and otherwise by the text's own bytes.
type localeOrder struct {
	weighers sync.Pool
	// primaries are those of the ASCII characters, in order.
	primaries []int
	// plain has the characters that have one weight at each level, whatever is around them. Text of only those needs no collator.
	plain [256]struct{ primary, tertiary byte }
	// spelling finds one of those by its two bytes.
	spelling map[[2]byte]byte
}

// The weights of a letter with no accent and in lower case.
const (
	commonSecondary = 0x20
	commonTertiary  = 0x02
)

// Bytes in the second and third levels. A level ends as if common weights went on for ever.
const (
	belowCommon = iota // starts a lesser weight, such as that of a tone in Chinese
	endOfLevel
	longRun
	longRunLength = 255 - longRun
)

// How a text compares with what its weights spell.
const (
	beforeSpelling = 1 + iota
	asSpelled
	afterSpelling
)

// localeOrders has the *localeOrder of each locale that has been used.
var localeOrders sync.Map

func orderOf(locale string) *localeOrder {
	order, found := localeOrders.Load(locale)
	if !found {
		order, _ = localeOrders.LoadOrStore(strings.Clone(locale), newLocaleOrder(collatorTag(locale)))
	}
	return order.(*localeOrder)
}

// collatorTag returns the tag under which x/text has the rules of a locale.
func collatorTag(locale string) language.Tag {
	switch first, _, _ := strings.Cut(locale, "-"); {
	case first == "nb" || first == "no":
		return language.Make("nn")
	case locale == "fr-CA": // which compares accents from the end
		return language.Make("fr-CA-u-kb-true")
	}
	return language.Make(locale)
}

func newLocaleOrder(tag language.Tag) *localeOrder {
	o := &localeOrder{spelling: map[[2]byte]byte{}}
	o.weighers.New = func() any { return &weigher{collator: collate.New(tag)} }
	w := o.weighers.Get().(*weigher)
	defer o.weighers.Put(w)

	type weights struct{ primary, tertiary int }
	alone := map[rune]weights{}
	for c := range rune(utf8.RuneSelf) {
		w.weigh(string(c))
		if len(w.primary) == 1 && len(w.tertiary) == 1 && w.tertiary[0] >= commonTertiary &&
			slices.Equal(w.secondary, []int{commonSecondary}) {
			alone[c] = weights{w.primary[0], w.tertiary[0]}
			o.primaries = append(o.primaries, w.primary[0])
		}
	}
	slices.Sort(o.primaries)
	o.primaries = slices.Compact(o.primaries)

	startsContraction := func(first rune) bool { // as c does in Czech, where ch is one letter
		for second, next := range alone {
			w.weigh(string([]rune{first, second}))
			if !slices.Equal(w.primary, []int{alone[first].primary, next.primary}) ||
				!slices.Equal(w.tertiary, []int{alone[first].tertiary, next.tertiary}) {
				return true
			}
		}
		return false
	}
	for c := range rune(utf8.RuneSelf) {
		own, found := alone[c]
		if !found {
			continue
		}
		code, _ := o.primaryCode(own.primary)
		pair := [2]byte{code, byte(own.tertiary)}
		if _, taken := o.spelling[pair]; !taken && !startsContraction(c) {
			o.plain[c].primary, o.plain[c].tertiary = pair[0], pair[1]
			o.spelling[pair] = byte(c)
		}
	}
	return o
}

// primaryCode returns the first byte of a primary weight, and whether that is all of it.
func (o *localeOrder) primaryCode(weight int) (code byte, whole bool) {
	rank, found := slices.BinarySearch(o.primaries, weight)
	if found {
		return byte(2*rank + 3), true
	}
	return byte(2*rank + 2), false
}

func (o *localeOrder) appendKey(dst []byte, text string) []byte {
	if key, isPlain := o.appendPlain(dst, text); isPlain {
		return key
	}
	return o.appendWeighed(dst, text)
}

// appendPlain is appendWeighed for text that has only plain characters.
func (o *localeOrder) appendPlain(dst []byte, text string) (_ []byte, isPlain bool) {
	dst = slices.Grow(dst, len(text)+8)
	for i := range len(text) {
		code := o.plain[text[i]].primary
		if code == 0 {
			return nil, false
		}
		dst = append(dst, code)
	}
	dst = append(dst, 0, endOfLevel)
	run := 0
	for i := range len(text) {
		if weight := o.plain[text[i]].tertiary; weight == commonTertiary {
			run++
		} else {
			dst, run = append(appendRun(dst, run), weight), 0
		}
	}
	return append(dst, endOfLevel, asSpelled), true
}

func (o *localeOrder) appendWeighed(dst []byte, text string) []byte {
	w := o.weighers.Get().(*weigher)
	w.weigh(text)
	spelled := w.spelled[:0]
	for i, weight := range w.primary {
		code, whole := o.primaryCode(weight)
		dst = append(dst, code)
		switch {
		case whole && i < len(w.tertiary):
			spelled = append(spelled, o.spelling[[2]byte{code, byte(w.tertiary[i])}])
		case !whole && weight < 1<<15:
			dst = append(dst, byte(weight>>8), byte(weight))
		case !whole:
			dst = append(dst, byte(weight>>16)|0x80, byte(weight>>8), byte(weight))
		}
	}
	dst = appendLevel(append(dst, 0), w.secondary, commonSecondary, 2)
	dst = appendLevel(dst, w.tertiary, commonTertiary, 1)
	switch bytes.Compare([]byte(text), spelled) {
	case 0:
		dst = append(dst, asSpelled)
	case -1:
		dst = appendStoredKey(append(dst, beforeSpelling), value.NewText(text), value.Binary)
	default:
		dst = appendStoredKey(append(dst, afterSpelling), value.NewText(text), value.Binary)
	}
	if w.spelled = spelled; len(text) < 1<<16 { // or else the pool would keep its large buffers
		o.weighers.Put(w)
	}
	return dst
}

// appendLevel appends secondary or tertiary weights, which have a width in bytes.
func appendLevel(dst []byte, weights []int, common, width int) []byte {
	run := 0
	for _, weight := range weights {
		if weight == common {
			run++
			continue
		}
		if weight < common {
			dst = binary.BigEndian.AppendUint32(append(dst, belowCommon), uint32(run))
		} else {
			dst = appendRun(dst, run)
		}
		run = 0
		if width == 2 {
			dst = append(dst, byte(weight>>8))
		}
		dst = append(dst, byte(weight))
	}
	return append(dst, endOfLevel)
}

// appendRun appends the length of a run of common weights. A greater weight follows, so a longer run sorts first.
func appendRun(dst []byte, length int) []byte {
	for ; length >= longRunLength; length -= longRunLength {
		dst = append(dst, longRun)
	}
	return append(dst, byte(255-length))
}

// weigher reads the weights of a text out of a collator's key. It is not safe for concurrent use.
type weigher struct {
	collator                     *collate.Collator
	buffer                       collate.Buffer
	primary, secondary, tertiary []int
	spelled                      []byte
}

func (w *weigher) weigh(text string) {
	w.buffer.Reset()
	key := w.collator.KeyFromString(&w.buffer, strings.ToValidUTF8(text, "\uFFFD"))
	w.primary, w.secondary, w.tertiary = w.primary[:0], w.secondary[:0], w.tertiary[:0]
	for key[0]|key[1] != 0 {
		weight := int(key[0]&0x7f)<<8 | int(key[1])
		if key[0] >= 0x80 {
			weight, key = weight<<8|int(key[2]), key[1:]
		}
		w.primary, key = append(w.primary, weight), key[2:]
	}
	for key = key[2:]; key[0]|key[1] != 0; key = key[2:] {
		w.secondary = append(w.secondary, int(key[0])<<8|int(key[1]))
	}
	for _, weight := range key[2:] {
		w.tertiary = append(w.tertiary, int(weight))
	}
}
