package samples

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/postgres/types/pgjson"
)

func (s *Source) containerValue(t *types.Type) string {
	switch t.Kind {
	case types.Array:
		pool := []string{s.member(t.Element, "NULL"), s.member(t.Element, "null"), s.member(t.Element, "NULL")}
		return s.array(func() string { return s.Pick(pool...) })
	case types.Record:
		var fields []string
		for _, field := range t.Fields {
			fields = append(fields, s.member(field.Type, ""))
		}
		return "(" + strings.Join(fields, ",") + ")"
	}
	doc := s.document(s.Between(1, 3))
	if s.OneIn(3) {
		canonical, _ := pgjson.Node(doc).AppendCanonical(nil)
		return string(canonical)
	}
	return s.gap() + doc + s.gap()
}

// array returns a literal that now and then has bounds, or several dimensions.
func (s *Source) array(element func() string) string {
	lengths := []int{s.IntN(5)}
	for lengths[0] > 0 && len(lengths) < 3 && !s.Flat && s.OneIn(5) {
		lengths = append(lengths, s.Between(1, 2))
	}
	literal := braces(lengths, element)
	if lengths[0] == 0 || !s.OneIn(5) {
		return literal
	}
	bounds := ""
	for _, length := range lengths {
		lower := s.Between(-1, 2)
		bounds += fmt.Sprintf("[%d:%d]", lower, lower+length-1)
	}
	return bounds + "=" + literal
}

func braces(lengths []int, element func() string) string {
	if len(lengths) == 0 {
		return element()
	}
	parts := make([]string, lengths[0])
	for i := range parts {
		parts[i] = braces(lengths[1:], element)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

var memberEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoteMember(text string) string { return `"` + memberEscaper.Replace(text) + `"` }

// member returns an element of an array or a field of a record.
func (s *Source) member(t *types.Type, null string) string {
	if s.OneIn(6) {
		return null
	}
	return quoteMember(s.Value(t))
}

const (
	jsonStrings = `"a" "a" "b" "b" "B" "aa" "é" "\u00e9" "\u0061" "" "0" "1" "-1" "\"" "\\" "a\/b" ` +
		`"\n\u001f\u007f" "\ud83d\ude00" "]},:" "null"`
	jsonNumbers = `0 -0 -0.0 0e5 0.00e-2 1 1 1.0 1.00 10e-1 2 -1 0.5 -0.5 1.5 -2.50 1e2 100 1E+2 1.25e1 125e-5 0.001e2 32767.5 -32768.4 ` +
		`2147483648 9223372036854775807 12345678901234567890 0.1234567890123456789 1e39 1e309 1e-400`
)

func (s *Source) gap() string { return s.Pick("", "", "", "", " ", " ", "\n\t", "\r ") }

// document returns JSON in a free spelling, whose names often repeat.
func (s *Source) document(depth int) string {
	if depth == 0 || s.OneIn(5) {
		return s.Pick(s.Word("null null true false"), s.Word(jsonNumbers), s.Word(jsonStrings))
	}
	parts, isArray := make([]string, s.IntN(5+4*(depth%2))), s.IntN(5) < 2
	for i := range parts {
		parts[i] = s.gap() + s.document(depth-1) + s.gap()
		if !isArray {
			parts[i] = s.gap() + s.Pick(`"a"`, s.Word(jsonStrings), s.Word(jsonStrings)) + s.gap() + ":" + parts[i]
		}
	}
	if isArray {
		return "[" + strings.Join(parts, ",") + s.gap() + "]"
	}
	return "{" + strings.Join(parts, ",") + s.gap() + "}"
}

func (s *Source) containerOdd(t *types.Type) string {
	switch {
	case t.Kind.IsJSON():
		return s.Pick("", "\f1", "\"\t\"", "1 2",
			s.Word(`01 - 1. .5 +1 1e 1e+ 0x1 NaN TRUE nul nulls [1,] [,1] {a:1} {"a"} {"a":1,} 'a' "\x" "\u12"`),
			s.Word(`"\u0000" {"\u0000":1} "\ud83d" "\ude00" "\ud83d\u0041" "\ud83d\ud83d\ude00" "\uD83D\uDE00" "\u+123" "\uffff"`),
			s.Word(`1e131071 1e131072 0.1e131072 1e-16383 1e-16384 1.0e-16383 0e-16384 0e200000 0e2000000000 1e99999999999999999999`))
	case t.Kind == types.Record:
		return s.Pick("", "(", "()", "(,,,)", " (,,,) ", "(,,,,)", "(,,,)x",
			`( 1 , a"b,""c"d\) ,,{t})`, `(1,"",,"{t,f}")`, `("",,,)`, `(1,\`)
	case s.OneIn(3):
		return s.mangle(s.mangle(s.containerValue(t)))
	}
	literal := s.Pick("", "{ }", " { { } , { } } ", "{ x , nUll }", "{x x}", "{\vx\f}", `{x\ }`, `{"x" }`,
		" [0:1] = {x,x}", "[1] [1]={{x}}",
		s.Word(`{{}} {{},x} {x,{}} {{x},{}} {{{}},{}} {{x},{x,x}} {{x},x} {x,{x}}`),
		s.Word(`{x,} {,x} {x}} {x}x {{x}{x}} {"x"x} {x"x"} {""} {"x""x"}`),
		s.Word(`{\NULL} {"NULL"} {N\ULL} {\x} {x\} {{{{{{x}}}}}} {{{{{{{x}}}}}}}`),
		s.Word(`[2]={x,x} [2]={x} [1:0]={} [1:1]={} [1]{x} [+1:+1]={x} []={x}`),
		s.Word(`[1][1]={x} [1]={{x}} [2147483646:2147483646]={x} [2147483647:2147483647]={x} [-2147483648:-2147483648]={x} [1:]={x} ={x}`))
	return strings.ReplaceAll(literal, "x", s.Pick("1", s.Value(t.Element)))
}

func (s *Source) containerArgument(c Call) (string, bool) {
	first, t := c.Args[0], c.Type()
	switch {
	case c.Position == 0 && t.Kind == types.JSON && s.OneIn(20):
		return `{"a": [1, 2], "b": ` + s.Word(`"\u0000" "\ud83d" 1e999999`) + "}", true
	case c.Position == 0 && t.Kind == types.JSON && s.OneIn(20):
		return `[1, ` + s.Word(`"\u0000" "\ud83d" 1e999999`) + "]", true
	case c.Position == 0 && t.Kind == types.JSONB && c.Name == "::":
		return s.document(s.IntN(2)), true
	case c.Position == 0 || !first.Kind.IsJSON() && first.Kind != types.Array:
		return "", false
	case t.Kind == types.Int4 && (first.Kind.IsJSON() || first.Element.Kind != types.Int4 || s.OneIn(2)):
		return s.Pick(strconv.Itoa(s.Between(-4, 4)), strconv.Itoa(s.Between(0, 2)), s.Word("1 1 -1 2147483647 -2147483648")), true
	case len(c.Earlier) == 0 || c.Earlier[0] == "":
		return "", false
	case first.Kind == types.Array:
		return s.fromArray(first, c.Earlier[0], t)
	}
	doc := pgjson.Root(c.Earlier[0])
	switch {
	case t.Kind == types.Text:
		doc, _ = doc.Search(c.Earlier[1:])
		step, _ := s.step(doc)
		return step, true
	case t.Kind == types.Array:
		return s.path(doc, c.Name == "-" || strings.Contains(c.Name, "?") || strings.Contains(c.Name, "exists")), true
	case t.Kind.IsJSON() && c.Position == 1 && !s.OneIn(4):
		return s.part(doc), true
	}
	return "", false
}

// fromArray returns an element of an earlier array, or an array of them, whichever t is.
func (s *Source) fromArray(array *types.Type, literal string, t *types.Type) (string, bool) {
	v, err := array.Parse(literal)
	if err != nil || !t.Scalar().Same(array.Element) || s.OneIn(4) {
		return "", false
	}
	values, _ := array.Element.Elements(v)
	if len(values) == 0 {
		return "", false
	}
	element := func() string {
		if v := values[s.IntN(len(values))]; !v.IsNull() {
			text, _ := array.Element.Format(v)
			return text
		}
		return s.Value(array.Element)
	}
	if t.Kind == types.Array {
		return s.array(func() string { return quoteMember(element()) }), true
	}
	return element(), true
}

// step returns a name or an index, which mostly leads to a child.
func (s *Source) step(doc pgjson.Node) (string, pgjson.Node) {
	children := doc.Members()
	if len(children) == 0 || s.OneIn(6) {
		return s.Pick("a", "b", "", "0", "-1", "9", "-9", " 1", "1 ", "+0", "-0", "1.0", "2147483648", "-2147483648"), ""
	}
	i := s.IntN(len(children))
	child := children[i].Value
	switch {
	case doc.Kind() == pgjson.Object:
		return storableText(children[i].Name), child
	case child.Kind() == pgjson.String && s.OneIn(3):
		return storableText(child.Unquote()), ""
	}
	return strconv.Itoa(i - s.IntN(2)*len(children)), child
}

func storableText(text string) string { return strings.ReplaceAll(text, "\x00", "") }

// path returns an array of steps. Each starts from the last, or if flat from the top.
func (s *Source) path(doc pgjson.Node, flat bool) string {
	return s.array(func() string {
		step, child := s.step(doc)
		if !flat {
			doc = child
		}
		if s.OneIn(20) {
			return "NULL"
		}
		return quoteMember(step)
	})
}

// part returns a document that another contains, or nearly does.
func (s *Source) part(doc pgjson.Node) string {
	if s.OneIn(12) {
		return s.document(1)
	} else if doc.Kind() < pgjson.Array {
		return string(doc)
	}
	var parts []string
	for name, child := range doc.Children() {
		switch {
		case s.OneIn(2):
		case name != "":
			parts = append(parts, string(name)+":"+s.part(child))
		case s.OneIn(8):
			return s.part(child)
		default:
			parts = append([]string{s.part(child)}, parts...)
		}
	}
	return string(doc[:1]) + strings.Join(parts, ",") + string(doc[len(doc)-1:])
}
