package sqlite

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Tokenizer is an instance of one of FTS5's built-in tokenizers. It belongs to no connection, and is not safe for
// concurrent use.
type Tokenizer struct {
	tls      *libc.TLS
	self     uintptr // the argument of the callback
	methods  lib.Tfts5_tokenizer
	instance uintptr
	tokens   []string
}

// The signatures of FTS5's function pointers.
type (
	findTokenizer   = func(tls *libc.TLS, api, name, userData, methods uintptr) int32
	createTokenizer = func(tls *libc.TLS, userData, arguments uintptr, count int32, instance uintptr) int32
	deleteTokenizer = func(tls *libc.TLS, instance uintptr)
	tokenize        = func(tls *libc.TLS, instance, self uintptr, flags int32, text uintptr, size int32, onToken uintptr) int32
)

// NewTokenizer makes the tokenizer that the words of a tokenize= option describe. The caller closes it.
func NewTokenizer(words []string) (*Tokenizer, error) {
	api, err := fullTextAPI()
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{tls: libc.NewTLS()}
	t.self = retain(t)
	if err := t.create(api, words); err != nil {
		t.Close()
		return nil, fmt.Errorf("tokenizer %q: %w", words, err)
	}
	return t, nil
}

func (t *Tokenizer) create(api uintptr, words []string) error {
	type results struct {
		userData, instance uintptr
		methods            lib.Tfts5_tokenizer
	}
	// One block holds the results, the pointers to the words, and the words.
	var out results
	text := strings.Join(words, "\x00")
	headerSize := unsafe.Sizeof(out) + uintptr(len(words)+1)*pointerSize
	block := allocate(t.tls, int(headerSize)+len(text)+1)
	if block == 0 {
		return errNoMemory
	}
	defer lib.Xsqlite3_free(t.tls, block)
	pointers, name := block+unsafe.Sizeof(out), block+headerSize
	putString(name, text)
	next := name
	for i, word := range words {
		*at[uintptr](pointers + uintptr(i)*pointerSize) = next
		next += uintptr(len(word) + 1)
	}

	find := function[findTokenizer](at[lib.Tfts5_api](api).FxFindTokenizer)
	code := find(t.tls, api, name, block+unsafe.Offsetof(out.userData), block+unsafe.Offsetof(out.methods))
	if code != lib.SQLITE_OK {
		return codeError(t.tls, code)
	}
	out = *at[results](block)
	create := function[createTokenizer](out.methods.FxCreate)
	code = create(t.tls, out.userData, pointers+pointerSize, int32(len(words)-1), block+unsafe.Offsetof(out.instance))
	if code != lib.SQLITE_OK {
		return codeError(t.tls, code)
	}
	t.methods, t.instance = out.methods, at[results](block).instance
	return nil
}

// Tokens returns the terms that a string of a query stands for. The slice is valid until the next call.
func (t *Tokenizer) Tokens(text string) ([]string, error) {
	if len(text) > math.MaxInt32/2 {
		return nil, codeError(t.tls, CodeTooBig)
	}
	copied, err := cString(t.tls, text)
	if err != nil {
		return nil, err
	}
	defer lib.Xsqlite3_free(t.tls, copied)
	t.tokens = t.tokens[:0]
	run := function[tokenize](t.methods.FxTokenize)
	code := run(t.tls, t.instance, t.self, lib.FTS5_TOKENIZE_QUERY, copied, int32(len(text)), callback(onToken))
	if code != lib.SQLITE_OK {
		return nil, codeError(t.tls, code)
	}
	return t.tokens, nil
}

// onToken ignores the flags, since no built-in tokenizer gives synonyms. FTS5 cuts a long token short in the same way.
func onToken(_ *libc.TLS, self uintptr, _ int32, token uintptr, size, _, _ int32) int32 {
	t := at[Tokenizer](self)
	t.tokens = append(t.tokens, string(bytesAt(token, int(min(size, lib.FTS5_MAX_TOKEN_SIZE)))))
	return lib.SQLITE_OK
}

// Close frees the tokenizer. Call it once.
func (t *Tokenizer) Close() {
	if t.instance != 0 {
		function[deleteTokenizer](t.methods.FxDelete)(t.tls, t.instance)
	}
	t.tls.Close()
	unretain(t)
}

// fullText is the fts5_api of a private connection, which stays open once it is needed. Making a tokenizer only reads it.
var fullText struct {
	sync.Mutex
	api uintptr
}

func fullTextAPI() (uintptr, error) {
	fullText.Lock()
	defer fullText.Unlock()
	if fullText.api != 0 {
		return fullText.api, nil
	}
	c, err := Open(":memory:", Config{})
	if err != nil {
		return 0, err
	}
	if fullText.api, err = c.findFullTextAPI(); err != nil {
		c.Close()
	}
	return fullText.api, err
}

func (c *Conn) findFullTextAPI() (uintptr, error) {
	const pointerType = "fts5_api_ptr"
	result := allocate(c.tls, int(pointerSize)+len(pointerType)+1)
	if result == 0 {
		return 0, errNoMemory
	}
	defer lib.Xsqlite3_free(c.tls, result)
	putString(result+pointerSize, pointerType)
	s, _, err := c.Prepare("SELECT fts5(?1)")
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if err := c.check(lib.Xsqlite3_bind_pointer(c.tls, s.handle, 1, result, result+pointerSize, 0)); err != nil {
		return 0, err
	}
	if err := s.Run(); err != nil {
		return 0, err
	}
	return *at[uintptr](result), nil
}
