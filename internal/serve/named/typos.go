package named

import (
	"regexp"
	"slices"
	"strings"
)

// A header that is taken for a comment gives its statement to the name above, and so to whoever may call that.
// These functions tell which lines of a comment may be meant as a header. They lean towards yes, since
// a comment is easily reworded.

const (
	// Any dashes, stars and other signs may come first, as in "--- @name" or " * name".
	opening = `(?i)^[^\pL\pN]*`
	word    = `([\pL_][\pL\pN\p{Cf}_]*)`
	space   = `[\s\pZ]+`
	anyName = `["'\x60]?[\pL_][\pL\pN_./-]*["'\x60]?`
	option  = space + `(:\S+|public|refresh=\S+)`
	known   = space + `(:one|:many|:exec\w*|:?public|refresh=\S+)`
	closing = `[\s\pZ;*/]*(--.*)?$`
)

var (
	// firstWord gives what comes just before it, and any colon after it.
	firstWord = regexp.MustCompile(opening + `?([:@$]?)` + word + `[\s\pZ]*([:：]?)`)
	// labelledName is a word, a colon and a name, with nothing more than options.
	labelledName = regexp.MustCompile(opening + word + `(:|[\s\pZ]*[:：][\s\pZ]+)` + anyName + `(` + option + `)*` + closing)
	// nameWithOptions is a header without its "name:".
	nameWithOptions = regexp.MustCompile(opening + anyName + `(` + known + `)+` + closing)

	// twoWords is a label and a name, with any signs between and around them.
	twoWords = regexp.MustCompile(opening + word + `[^\pL\pN]+` + identifier + `[^\pL\pN]*$`)

	// defineSynonyms are labels that stand for "define", if only a name follows them.
	defineSynonyms = []string{"def", "definition", "fragment", "macro"}
	// synonyms are labels that stand for "name", whatever follows them.
	synonyms = []string{"query", "mutation", "exec", "statement", "sql", "func", "function", "procedure"}
	// remarks start ordinary comments, as does any other label with a capital.
	remarks = []string{
		"todo", "fixme", "xxx", "hack", "note", "nb", "warning", "important", "see", "step", "first", "then", "next",
		"finally", "returns",
	}
)

// misspellsHeader reports whether a line has "name:" or "define:" in some other spelling. One that describes the parameter :name has not.
func misspellsHeader(line string) bool {
	match := firstWord.FindStringSubmatch(line)
	return match != nil && match[1] == "" && match[3] != "" && (nearlyName(match[2]) || nearlyDefine(match[2]))
}

// resemblesHeader reports whether a line has the shape of a header, as "query: wipe", "name wipe" and "wipe :exec" do.
func resemblesHeader(line string) bool {
	first := firstWord.FindStringSubmatch(line)
	if first == nil {
		return false
	}
	label, colon := first[2], first[3] != ""
	if nearlyName(label) || colon && slices.Contains(synonyms, strings.ToLower(label)) || nameWithOptions.MatchString(line) {
		return true
	}
	isDefine := nearlyDefine(label)
	if isDefine && colon || (isDefine || slices.Contains(defineSynonyms, strings.ToLower(label))) && twoWords.MatchString(line) {
		return true
	}
	return labelledName.MatchString(line) && label == strings.ToLower(label) && !slices.Contains(remarks, label)
}

// nearlyName reports whether a word is nearly "name". Words such as "same", "game" and "mean" are not.
func nearlyName(word string) bool {
	a := []rune(strings.ToLower(word))
	if len(a) == len("name") && (string(a[1:]) == "ame" || string(slices.Sorted(slices.Values(a))) == "aemn" && a[0] == 'm') {
		return a[0] == 'n'
	}
	return nearly(word, "name")
}

func nearlyDefine(word string) bool {
	return nearly(word, "define") && !strings.EqualFold(word, "refine")
}

// nearly reports whether a word is another, which is in lower case, with its letters in any order, or with one added, lost or changed.
func nearly(word, other string) bool {
	a, b := []rune(strings.ToLower(word)), []rune(other)
	if slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b))) {
		return true
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1
}
