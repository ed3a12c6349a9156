package wire

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// blobName names the only member of the object that stands for a BLOB.
const blobName = "$blob"

// AppendValue appends v. If nested is set, TEXT that holds valid JSON is written
// as that JSON and not as a string.
func AppendValue(dst []byte, v value.Value, nested bool) []byte {
	switch kind := v.Kind(); {
	case kind == value.Null:
		return append(dst, "null"...)
	case kind == value.Integer:
		return strconv.AppendInt(dst, v.Int(), 10)
	case kind == value.Real:
		return appendReal(dst, v.Real())
	case kind == value.Blob:
		dst = append(dst, `{"`+blobName+`":"`...)
		return append(base64.StdEncoding.AppendEncode(dst, []byte(v.Bytes())), `"}`...)
	case !nested:
		return AppendString(dst, v.Bytes())
	case v.Doc() != nil:
		return appendDoc(dst, v.Doc())
	}
	return appendNested(dst, v.Bytes())
}

// appendReal writes the shortest text that reads back as f, and as a REAL.
func appendReal(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "9e999"...)
	case math.IsInf(f, -1):
		return append(dst, "-9e999"...)
	case size != 0 && size < 1e-4 || size >= 1e17:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendDoc(dst []byte, d *value.Doc) []byte {
	brackets := "[]"
	if d.Form == value.Object || d.Form == value.ObjectList {
		brackets = "{}"
	}
	start := len(dst)
	dst = append(dst, brackets[0])
	switch d.Form {
	case value.Object:
		for i, member := range d.Members() {
			dst = appendMember(appendName(dst, d.Keys[i]), member)
		}
	case value.Array:
		for _, member := range d.Members() {
			dst = appendMember(dst, member)
		}
	case value.ArrayList:
		for item := range d.List.Values() {
			dst = appendMember(dst, d.Element(item.Row()))
		}
	case value.ObjectList:
		for item := range d.List.Values() {
			if name, ok := MemberName(item); ok {
				dst = appendMember(appendName(dst, name), item.Row()[1])
			}
		}
	}
	dst = appendEnd(dst, brackets[1])
	if d.Form == value.ObjectList || !PlainNames(d.Keys) {
		dst = dst[:start+dropRepeats(dst[start:])]
	}
	return dst
}

func appendMember(dst []byte, v value.Value) []byte {
	return append(AppendValue(dst, Member(v), v.IsJSON()), ',')
}

// Member returns v as it appears inside a Doc, where SQLite drops the sign of a zero.
func Member(v value.Value) value.Value {
	if v.Kind() == value.Real && v.Real() == 0 {
		return value.NewReal(0)
	}
	return v
}

// MemberName returns the name of an ObjectList's item, or false if it is left
// out. json_group_object skips a NULL name, and cuts a name at a NUL.
func MemberName(item value.Item) (string, bool) {
	if item.Row()[0].IsNull() {
		return "", false
	}
	name, _, _ := strings.Cut(item.Row()[0].AsText(), "\x00")
	return name, true
}
