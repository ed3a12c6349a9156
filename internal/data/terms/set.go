// Package terms holds the terms of full-text documents and of searches, by which changes to the one are routed to the other.
//
// A term is the bytes that the index has for a token, after the tokenizer has folded or stemmed it.
package terms

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"strings"
)

// Set is distinct terms in byte order, packed so that a blob can hold them. The zero value is empty.
//
// It starts with one 32-bit offset for each term, and the terms follow. So the first offset also gives their number.
type Set string

// Overhead is the bytes that a Set spends on a term, besides the term's own.
const Overhead = 4

// NewSet returns the set of the terms in list, which it reorders and overwrites. They must total less than 4 GB.
func NewSet(list []string) Set {
	slices.Sort(list)
	list = slices.Compact(list)
	offset := Overhead * len(list)
	size := offset
	for _, term := range list {
		size += len(term)
	}
	var packed strings.Builder
	packed.Grow(size)
	for _, term := range list {
		var buf [Overhead]byte
		binary.LittleEndian.PutUint32(buf[:], uint32(offset))
		packed.Write(buf[:])
		offset += len(term)
	}
	for _, term := range list {
		packed.WriteString(term)
	}
	return Set(packed.String())
}

// Len returns the number of terms.
func (s Set) Len() int {
	if s == "" {
		return 0
	}
	return s.offset(0) / Overhead
}

// At returns the term at a position.
func (s Set) At(i int) string {
	if i+1 == s.Len() {
		return string(s[s.offset(i):])
	}
	return string(s[s.offset(i):s.offset(i+1)])
}

// All yields the terms in order.
func (s Set) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range s.Len() {
			if !yield(s.At(i)) {
				return
			}
		}
	}
}

// Has reports whether term is in the set.
func (s Set) Has(term string) bool {
	found, ok := s.seek(term)
	return ok && found == term
}

// HasPrefix reports whether some term starts with prefix.
func (s Set) HasPrefix(prefix string) bool {
	found, ok := s.seek(prefix)
	return ok && strings.HasPrefix(found, prefix)
}

// Matches reports whether some term is one that the token searches for.
func (s Set) Matches(t Token) bool {
	if t.Prefix {
		return s.HasPrefix(t.Term)
	}
	return s.Has(t.Term)
}

// seek returns the first term that is not less than key.
func (s Set) seek(key string) (term string, ok bool) {
	i := sort.Search(s.Len(), func(i int) bool { return s.At(i) >= key })
	if i == s.Len() {
		return "", false
	}
	return s.At(i), true
}

func (s Set) offset(i int) int {
	return int(binary.LittleEndian.Uint32([]byte(s[i*Overhead : (i+1)*Overhead])))
}
