package generate

import (
	"slices"
	"strings"
	"sync"

	"github.com/freshet/freshet/internal/codec/gofunc"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Library returns the functions and the collation of the program's own that scenarios use.
var Library = sync.OnceValue(func() *sqlite.Library {
	var functions []sqlite.Function
	for name, f := range map[string]any{
		"mirror": mirror,
		"weight": func() *weight { return new(weight) },
		"chain":  func() *chained { return new(chained) },
	} {
		wrapped, err := gofunc.Wrap(name, f, gotype.DefaultTime)
		if err != nil {
			panic(err)
		}
		wrapped.Deterministic = true
		functions = append(functions, wrapped)
	}
	library, err := sqlite.NewLibrary(functions, map[string]func(string) string{"backward": backward})
	if err != nil {
		panic(err)
	}
	return library
})

func mirror(text string) string {
	letters := []rune(text)
	slices.Reverse(letters)
	return string(letters)
}

// backward folds as NOCASE and RTRIM do together, and sorts the other way. So the empty text is last.
func backward(text string) string {
	key := []byte(value.Fold(strings.TrimRight(text, " ")) + "\x00")
	for i := range key {
		key[i] = ^key[i]
	}
	return string(key)
}

// weight is an aggregate that can take a row back. It counts each text by its bytes, and any other value as 1.
type weight struct{ total int }

func weigh(v any) int {
	if text, ok := v.(string); ok {
		return len(text)
	}
	return 1
}

func (w *weight) Step(v any)   { w.total += weigh(v) }
func (w *weight) Remove(v any) { w.total -= weigh(v) }
func (w *weight) Done() int    { return w.total }

// chained is an aggregate that depends on the order of its rows.
type chained struct{ text string }

func (c *chained) Step(text string) { c.text += text + ";" }
func (c *chained) Done() string     { return c.text }
