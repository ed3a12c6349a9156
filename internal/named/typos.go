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
	opening   = `(?i)^[^\pL\pN]*`
	word      = `([\pL_][\pL\pN\p{Cf}_-]*)`
	separator = `[\s\pZ]*[:：=;.>-]+[\s\pZ]*`
	space     = `[\s\pZ]+`
	anyName   = `["'\x60]?[\pL_][\pL\pN_./-]*["'\x60]?`
	option    = space + `(:\S+|public|refresh=\S+)`
	known     = space + `(:one|:many|:exec\w*|:?public|refresh=\S+)`
	closing   = `[\s\pZ;*/]*(--.*)?$`
)

var (
	// labelled is a word with a colon, and anything after it.
	labelled = regexp.MustCompile(opening + word + `[\s\pZ]*[:：]`)
	// labelledName is a word, a separator and a name, with nothing more than options.
	labelledName = regexp.MustCompile(opening + word + `(` + separator + `|` + space + `)` + anyName + `(` + option + `)*` + closing)
	// nameWithOptions is a header without its "name:".
	nameWithOptions = regexp.MustCompile(opening + anyName + `(` + known + `)+` + closing)

	// remarks are the labels that start ordinary comments.
	remarks = []string{"todo", "fixme", "xxx", "hack", "note", "nb", "warning", "important", "see", "step"}
)

// misspellsHeader reports whether a line has "name:" in some other spelling, such as "nmae:".
func misspellsHeader(line string) bool {
	match := labelled.FindStringSubmatch(line)
	return match != nil && nearlyName(match[1])
}

// resemblesHeader reports whether a line has the shape of a header, as "query: wipe", "name wipe" and "wipe :exec" do.
func resemblesHeader(line string) bool {
	if nameWithOptions.MatchString(line) {
		return true
	}
	match := labelledName.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	label := strings.ToLower(match[1])
	isParameter := match[2] == " :" // as in "uses :title"
	if strings.ContainsAny(match[2], ":：") && !isParameter {
		return !slices.Contains(remarks, label)
	}
	return nearlyName(label)
}

// nearlyName reports whether a word is "name" with at most one letter added, lost, changed or swapped with the next.
// Words such as "same" and "game" are not.
func nearlyName(word string) bool {
	a, b := []rune(strings.ToLower(word)), []rune("name")
	if len(a) == len(b) && string(a[1:]) == "ame" {
		return a[0] == 'n'
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return len(a) <= 1 && len(b) <= 1 || swapped
}
