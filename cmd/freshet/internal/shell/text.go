package shell

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"
)

var (
	errUTF16 = errors.New("the input is UTF-16: save it as UTF-8")
	// SQLite would take the bytes as they are, and so store or look for text that no program writes.
	errNotUTF8 = errors.New("this is not UTF-8 text: save it as UTF-8")
)

// lines yields the lines of typed or saved SQL, without their newlines or a byte order mark. An error ends it.
func lines(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		in := bufio.NewReader(r)
		for first := true; ; first = false {
			text, err := in.ReadString('\n')
			ended := errors.Is(err, io.EOF)
			if first && (strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")) {
				err, ended = errUTF16, false
			}
			if err != nil && !ended {
				yield("", err)
				return
			}
			if first {
				text = strings.TrimPrefix(text, "\ufeff")
			}
			// SQLite ends a comment only at a newline. Where there are any, a lone CR is data.
			if first && ended {
				text = strings.ReplaceAll(text, "\r", "\n")
			}
			for line := range strings.Lines(text) {
				if !yield(strings.TrimSuffix(line, "\n"), nil) {
					return
				}
			}
			if ended {
				return
			}
		}
	}
}

// ReadQuery reads all of r, by the rules of a script.
func ReadQuery(r io.Reader) (string, error) {
	var all []string
	for line, err := range lines(r) {
		if err != nil {
			return "", err
		}
		all = append(all, line)
		if !utf8.ValidString(line) {
			return "", inScript(errNotUTF8, len(all))
		}
	}
	return strings.Join(all, "\n"), nil
}
