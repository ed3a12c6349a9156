package types

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// MaxDimensions is how many an array may have.
const MaxDimensions = 6

var (
	errArrayLiteral = errors.New("malformed array literal")
	errDimensions   = errors.New("number of array dimensions exceeds the maximum allowed (6)")
	// Postgres 18 calls these malformed, and 15 makes something of a few.
	errUnevenArray = Unsupported("an array literal with elements at different depths")
)

func (t *Type) delimiter() byte {
	if t.Delimiter == "" {
		return ','
	}
	return t.Delimiter[0]
}

func isLiteralSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func trimLiteralSpace(s string) string {
	for s != "" && isLiteralSpace(s[0]) {
		s = s[1:]
	}
	return s
}

// cutBounds reads any bounds, such as [0:2][3], from the start of a text.
func cutBounds(text string) (shape Shape, rest string, err error) {
	for text = trimLiteralSpace(text); strings.HasPrefix(text, "["); text = trimLiteralSpace(rest) {
		var inside string
		var closed bool
		inside, rest, closed = strings.Cut(text[1:], "]")
		first, last, hasLower := strings.Cut(inside, ":")
		if !hasLower {
			first, last = "1", inside
		}
		lower, lowerErr := strconv.ParseInt(first, 10, 32)
		upper, upperErr := strconv.ParseInt(last, 10, 32)
		switch {
		case !closed || first == "" || last == "" || strings.Trim(first+last, "+-0123456789") != "":
			return nil, "", errArrayLiteral
		case lowerErr != nil || upperErr != nil: // such as [1:2-], of which Postgres 15 reads what it can
			return nil, "", Unsupported("a bound of an array that is no integer")
		case upper < lower:
			return nil, "", errors.New("upper bound cannot be less than lower bound")
		case upper == math.MaxInt32:
			return nil, "", errors.New("array upper bound is too large")
		case len(shape) == MaxDimensions:
			return nil, "", errDimensions
		}
		shape = append(shape, Dimension{Lower: int(lower), Length: int(upper - lower + 1)})
	}
	return shape, text, nil
}

// arrayReader turns a literal into the stored form.
type arrayReader struct {
	element   *Type
	delimiter byte
	source    int // the length of the literal
	rest      string
	out       []byte
	// lengths has that of each level of braces so far, or -1 until the first at that level has closed.
	lengths []int
	// leaves is the depth of the elements, or 0 until there is one.
	leaves int
}

func (t *Type) parseArray(text string) (value.Value, error) {
	declared, rest, err := cutBounds(text)
	if err != nil {
		return value.Value{}, err
	}
	r := arrayReader{element: t.Element, delimiter: t.delimiter(), source: len(text), rest: rest}
	r.out = append(make([]byte, 0, len(text)+len(text)/2), '[')
	if declared != nil && !r.take('=') || !r.take('{') {
		return value.Value{}, errArrayLiteral
	} else if err := r.level(1); err != nil {
		return value.Value{}, err
	}
	fits := slices.EqualFunc(declared, r.lengths, func(d Dimension, length int) bool { return d.Length == length })
	if r.rest != "" || declared != nil && !fits {
		return value.Value{}, errArrayLiteral
	}
	if declared == nil && len(r.lengths) > 1 {
		for _, length := range r.lengths {
			declared = append(declared, Dimension{Lower: 1, Length: length})
		}
	}
	return closeArray(r.out, declared), nil
}

// take passes over a mark and any space after it, if that is next.
func (r *arrayReader) take(mark byte) bool {
	if r.rest == "" || r.rest[0] != mark {
		return false
	}
	r.rest = trimLiteralSpace(r.rest[1:])
	return true
}

// level reads what follows an opening brace.
func (r *arrayReader) level(depth int) (err error) {
	if depth > MaxDimensions {
		return errDimensions
	} else if r.leaves > 0 && depth > r.leaves {
		return errUnevenArray
	} else if depth > len(r.lengths) {
		r.lengths = append(r.lengths, -1)
	}
	length := 0
	for ; !r.take('}'); length++ {
		switch {
		case length > 0 && !r.take(r.delimiter):
			err = errArrayLiteral
		case r.take('{'):
			err = r.level(depth + 1)
		case depth < len(r.lengths):
			err = errUnevenArray
		default:
			r.leaves = depth
			err = r.leaf()
		}
		if err != nil {
			return err
		}
	}
	if known := r.lengths[depth-1]; known >= 0 && known != length {
		return errArrayLiteral
	}
	r.lengths[depth-1] = length
	return nil
}

func (r *arrayReader) leaf() (err error) {
	written := r.cutElement()
	if written == "" {
		return errArrayLiteral
	}
	var v value.Value
	if !strings.EqualFold(written, "NULL") {
		if written[0] == '"' {
			written = written[1 : len(written)-1]
		}
		if v, err = r.element.Parse(dropBackslashes(written)); err != nil {
			return err
		}
	}
	r.out = r.element.appendElement(r.out, v)
	return checkExpansion(len(r.out), r.source)
}

// cutElement returns the next element as it is written, or "" if that is malformed.
func (r *arrayReader) cutElement() string {
	s := r.rest
	quoted := strings.HasPrefix(s, `"`)
	end := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
			end = i + 1
		case quoted:
			if c == '"' && i > 0 {
				r.rest = trimLiteralSpace(s[i+1:])
				return s[:i+1]
			}
		case c == r.delimiter || c == '}':
			r.rest = s[i:]
			return s[:end]
		case c == '"' || c == '{':
			return ""
		case !isLiteralSpace(c):
			end = i + 1
		}
	}
	return ""
}

// dropBackslashes keeps what each escapes.
func dropBackslashes(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	kept := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		kept = append(kept, s[i])
	}
	return string(kept)
}

func (t *Type) formatArray(array value.Value) (string, error) {
	values, shape, err := t.Element.ShapedElements(array)
	if err != nil {
		return "", err
	}
	var dst []byte
	if slices.ContainsFunc(shape, func(d Dimension) bool { return d.Lower != 1 }) {
		dst = append(shape.appendBounds(dst), '=')
	}
	special := `"\{}` + literalSpace + string(t.delimiter())
	n := nesting{opener: '{', separator: t.delimiter(), closer: '}', source: len(array.AsText())}
	n.element = func(dst []byte, v value.Value) ([]byte, error) {
		if v.IsNull() {
			return append(dst, "NULL"...), nil
		}
		text, err := t.Element.Format(v)
		if text != "" && !strings.EqualFold(text, "NULL") && !strings.ContainsAny(text, special) {
			return append(dst, text...), err
		}
		return append(append(append(dst, '"'), elementEscaper.Replace(text)...), '"'), err
	}
	dst, err = n.append(dst, values, shape)
	return string(dst), err
}

var elementEscaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
