package value

import (
	"strconv"
	"strings"
)

// appendText writes the text that SQLite's JSON functions would have made.
func (d *Doc) appendText(dst []byte) []byte {
	brackets := "[]"
	if d.Form == Object || d.Form == ObjectList {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	switch d.Form {
	case Object:
		for i, member := range d.Members() {
			dst = append(appendPair(dst, d.Keys[i], member), ',')
		}
	case Array:
		for _, member := range d.Members() {
			dst = append(appendMember(dst, member), ',')
		}
	case ArrayList, ObjectList:
		dst = d.appendItems(dst)
	}
	if len(dst) > start {
		dst = dst[:len(dst)-1]
	}
	return append(dst, brackets[1])
}

// appendItems ends each item with a comma. json_group_object skips a NULL key and cuts one at a NUL.
func (d *Doc) appendItems(dst []byte) []byte {
	for item := range d.List.Values() {
		switch first := item.Row()[0]; {
		case d.Form == ArrayList:
			dst = append(appendMember(dst, d.Element(item.Row())), ',')
		case !first.IsNull():
			key, _, _ := strings.Cut(first.AsText(), "\x00")
			dst = append(appendPair(dst, key, item.Row()[1]), ',')
		}
	}
	return dst
}

func appendPair(dst []byte, key string, member Value) []byte {
	return appendMember(append(AppendQuoted(dst, key), ':'), member)
}

func appendMember(dst []byte, v Value) []byte {
	switch kind := v.Kind(); {
	case kind == Null:
		return append(dst, "null"...)
	case kind == Integer:
		return strconv.AppendInt(dst, v.Int(), 10)
	case kind == Real:
		return appendRealText(dst, v.Real(), "9.0e+999")
	case !v.IsJSON():
		return AppendQuoted(dst, v.Bytes())
	case v.Doc() != nil:
		return v.Doc().appendText(dst)
	}
	return append(dst, v.Bytes()...)
}

// AppendQuoted appends s as a JSON string, escaping only what JSON requires. Invalid UTF-8 passes through.
func AppendQuoted(dst []byte, s string) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	done := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(append(dst, s[done:i]...), '\\')
		done = i + 1
		if short := strings.IndexByte("\"\\\b\f\n\r\t", c); short >= 0 {
			dst = append(dst, `"\bfnrt`[short])
		} else {
			dst = append(dst, 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		}
	}
	return append(append(dst, s[done:]...), '"')
}
