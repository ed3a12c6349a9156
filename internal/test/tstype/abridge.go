package tstype

import (
	"regexp"
	"strings"
)

var (
	declaration = regexp.MustCompile(
		`(?ms)^export (?:type Q(Params|Row)|const names: Names<Schema>) = (\{\n.*?^\}|readonly \[\n.*?^\]|[^\n]*);$`)
	lineBreak = regexp.MustCompile(`\n *`)
	shorter   = strings.NewReplacer(
		"readonly ", "", "(number | bigint)", "int", "number | bigint", "int", "; }", " }", ", }", " }", "[ ", "[", ", ]", "]")
)

// Abridge returns the types in a module that has one name, q, for people to read: its parameters, a line for each column, and
// its booleans. It leaves out readonly and whatever is empty, and writes int for number | bigint.
func Abridge(module string) (text string) {
	for _, match := range declaration.FindAllStringSubmatch(module, -1) {
		typ := shorter.Replace(lineBreak.ReplaceAllString(match[2], " "))
		switch {
		case typ == "Record<string, never>" || typ == "{ booleans: {} }":
		case match[1] == "Params":
			text += "params " + typ + "\n"
		case match[1] == "Row":
			text += memberLines(typ)
		default:
			text += "booleans " + strings.TrimSuffix(strings.TrimPrefix(typ, "{ booleans: { q: "), " } }") + "\n"
		}
	}
	return text
}

// memberLines puts each member of an object on a line. No string in it may have a brace.
func memberLines(object string) (lines string) {
	depth := 0
	for part := range strings.SplitSeq(object[len("{ "):len(object)-len(" }")], "; ") {
		depth += strings.Count(part, "{") - strings.Count(part, "}")
		lines += part + map[bool]string{true: "\n", false: "; "}[depth == 0]
	}
	return lines
}
