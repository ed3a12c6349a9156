package dialect

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// A node has text in UTF-8. A database in another encoding has other bytes, and one in SQL_ASCII takes each byte for a character.
// The functions that would show that are answered only for ASCII.
var (
	readBytes        = strings.Fields("octet_length bit_length md5 ascii convert_to")
	ignoreCharacters = strings.Fields("concat concat_ws format lower upper replace split_part starts_with ^@ octet_length bit_length md5")
)

// guardEncoding returns an argument of a function, which fails for text on which the function would differ from the database's.
func (t *translator) guardEncoding(function string, arg *expr, at int32) *expr {
	encoding := t.database.Encoding
	differs := slices.Contains(readBytes, function)
	if encoding == "SQL_ASCII" {
		differs = !slices.Contains(ignoreCharacters, function)
	}
	switch {
	case encoding == "" || encoding == "UTF8":
	case function == "chr":
		t.refuse(at, "chr in a database whose encoding is %s", encoding)
	case differs && arg.typ.Kind.IsString():
		return t.computed(callSQL(requireASCII, arg.sql), arg.typ, arg, func(v value.Value) (value.Value, error) {
			return checkASCII(value.Row{v})
		})
	}
	return arg
}

func checkASCII(args value.Row) (value.Value, error) {
	if strings.ContainsFunc(args[0].Bytes(), func(r rune) bool { return r >= utf8.RuneSelf }) {
		return null, types.Unsupported("counting or matching text other than ASCII, in a database that is not in UTF8,")
	}
	return args[0], nil
}
