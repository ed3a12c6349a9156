package sqlite

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// largestPattern bounds a pattern's bytes and its instructions, by which a match's time grows. A client may supply one.
const largestPattern = 2000

// longText is the size from which a match can be interrupted, which is slower.
const longText = 4 << 10

// regexpFunction returns the one behind text REGEXP pattern.
func regexpFunction() Function {
	compiled, _ := lru.New[string, *regexp.Regexp](128) // which fails only for a size below 1
	call := func(c *Conn, args value.Row) (_ value.Value, err error) {
		if args[0].IsNull() || args[1].IsNull() {
			return value.Value{}, nil
		}
		pattern := args[0].AsText()
		re, known := compiled.Get(pattern)
		if !known {
			if re, err = compilePattern(pattern); err != nil {
				return value.Value{}, fmt.Errorf("REGEXP: %w", err)
			}
			compiled.Add(pattern, re)
		}
		text := args[1].AsText()
		if _, literal := re.LiteralPrefix(); literal || len(text) < longText {
			return value.NewBool(re.MatchString(text)), nil
		}
		matches := re.MatchReader(&interruptible{Reader: strings.NewReader(text), conn: c})
		return value.NewBool(matches), c.Interrupted()
	}
	return Function{Function: schema.Function{Name: "regexp", Args: 2, Deterministic: true}, callOn: call}
}

// interruptible ends early if its connection is interrupted.
type interruptible struct {
	*strings.Reader
	conn *Conn
	read int
}

func (r *interruptible) ReadRune() (rune, int, error) {
	if r.read++; r.read%1024 == 0 && r.conn.Interrupted() != nil {
		r.Reset("")
	}
	return r.Reader.ReadRune()
}

func compilePattern(pattern string) (*regexp.Regexp, error) {
	if len(pattern) <= largestPattern {
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			return nil, err
		}
		if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) <= largestPattern {
			return regexp.Compile(pattern)
		}
	}
	return nil, fmt.Errorf("the pattern is too large: with its repeats spelled out, it may have about %d characters", largestPattern)
}
