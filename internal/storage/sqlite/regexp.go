package sqlite

import (
	"fmt"
	"regexp"
	"regexp/syntax"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// largestPattern bounds a pattern's bytes and its instructions, since a match cannot be interrupted, and a client may supply one.
const largestPattern = 10_000

// regexpFunction returns the one behind text REGEXP pattern.
func regexpFunction() Function {
	compiled, _ := lru.New[string, *regexp.Regexp](128) // which fails only for a size below 1
	call := func(args value.Row) (_ value.Value, err error) {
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
		return value.NewBool(re.MatchString(args[1].AsText())), nil
	}
	return Function{Function: schema.Function{Name: "regexp", Args: 2, Deterministic: true}, Call: call}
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
