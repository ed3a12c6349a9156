package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// fullTextOptions is in the order that FTS5 tries them. An abbreviation means the first one that starts with it.
var fullTextOptions = []string{
	"prefix", "tokenize", "content", "contentless_delete", "contentless_unindexed", "content_rowid",
	"columnsize", "locale", "detail", "tokendata",
}

// details is indexed by schema.Detail.
var details = []string{schema.DetailFull: "full", schema.DetailColumn: "columns", schema.DetailNone: "none"}

// describeFullText reads the arguments of an FTS5 table. It returns nil if it does not understand one, which a later
// version of SQLite may have accepted.
func describeFullText(arguments []string) *schema.FullText {
	f := &schema.FullText{ContentRowid: "rowid", ColumnSize: true}
	for _, argument := range arguments {
		name, rest := cutWord(argument)
		rest, isOption := strings.CutPrefix(rest, "=")
		setting, rest := cutWord(rest)
		switch {
		case rest != "":
			return nil
		case !isOption:
			f.Columns = append(f.Columns, schema.FullTextColumn{Name: name, Unindexed: value.Fold(setting) == "unindexed"})
		case !setOption(f, name, setting):
			return nil
		}
	}
	if len(f.Tokenizer) == 0 {
		f.Tokenizer = []string{"unicode61"}
	}
	return f
}

// setOption reports whether it understood the option.
func setOption(f *schema.FullText, name, setting string) bool {
	option := findAbbreviated(fullTextOptions, name)
	if option < 0 {
		return false
	}
	switch fullTextOptions[option] {
	case "prefix":
		for _, field := range strings.Fields(strings.ReplaceAll(setting, ",", " ")) {
			length, err := strconv.Atoi(field)
			if err != nil {
				return false
			}
			f.Prefixes = append(f.Prefixes, length)
		}
	case "tokenize":
		for setting != "" {
			word, rest := cutWord(setting)
			if rest == setting {
				return false
			}
			f.Tokenizer = append(f.Tokenizer, word)
			setting = rest
		}
	case "content":
		f.Content, f.ContentTable = schema.ExternalContent, setting
		if setting == "" {
			f.Content = schema.NoContent
		}
	case "content_rowid":
		f.ContentRowid = setting
	case "detail":
		detail := findAbbreviated(details, setting)
		if detail < 0 {
			return false
		}
		f.Detail = schema.Detail(detail)
	case "contentless_delete":
		f.ContentlessDelete = setting == "1"
	case "contentless_unindexed":
		f.ContentlessUnindexed = setting == "1"
	case "columnsize":
		f.ColumnSize = setting == "1"
	case "locale":
		f.Locale = setting == "1"
	case "tokendata":
		f.TokenData = setting == "1"
	}
	return true
}

func findAbbreviated(names []string, abbreviation string) int {
	abbreviation = value.Fold(abbreviation)
	return slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, abbreviation) })
}

// cutWord returns the bare or quoted word that text starts with, unquoted, and what follows the spaces after it.
func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " ")
	end := schema.FullTextWord(text)
	return schema.Unquote(text[:end]), strings.TrimLeft(text[end:], " ")
}
