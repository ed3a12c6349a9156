package builtin

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func byteaOverloads() []*Overload {
	digest := mapText(func(text string) string {
		sum := md5.Sum([]byte(text))
		return hex.EncodeToString(sum[:])
	})
	return []*Overload{
		define("||(bytea, bytea) bytea", func(_ *types.Type, args value.Row) (value.Value, error) {
			joined, err := joinTexts(args, "")
			return value.NewBlob(joined.AsText()), err
		}),
		define("length(bytea) int4", measureText(inBytes.count)),
		define("octet_length(bytea) int4", measureText(inBytes.count)),
		define("bit_length(bytea) int4", measureText(func(s string) int { return 8 * len(s) })),
		define("substr(bytea, int4) bytea", inBytes.substring),
		define("substr(bytea, int4, int4) bytea", inBytes.substring),
		define("substring(bytea, int4) bytea", inBytes.substring),
		define("substring(bytea, int4, int4) bytea", inBytes.substring),
		define("overlay(bytea, bytea, int4) bytea", inBytes.overlay),
		define("overlay(bytea, bytea, int4, int4) bytea", inBytes.overlay),
		define("position(bytea, bytea) int4", inBytes.position),
		define("md5(text) text", digest),
		define("md5(bytea) text", digest),
		define("sha256(bytea) bytea", func(_ *types.Type, args value.Row) (value.Value, error) {
			sum := sha256.Sum256([]byte(args[0].AsText()))
			return value.NewBlob(string(sum[:])), nil
		}),
		define("encode(bytea, text) text", encodeBytea),
		define("decode(text, text) bytea", decodeBytea),
		// Postgres's take a name, to which text is cast implicitly.
		define("convert_to(text, text) bytea", convertUTF8(value.NewBlob)),
		define("convert_from(bytea, text) text", convertUTF8(value.NewText)),
	}
}

var errByteaEncoding = errors.New("unrecognized encoding: the choices are base64, escape and hex")

func encodeBytea(_ *types.Type, args value.Row) (value.Value, error) {
	data := args[0].AsText()
	var b textBuilder
	switch value.Fold(args[1].AsText()) {
	case "hex":
		b.add(hex.EncodeToString([]byte(data)))
	case "base64":
		const bytesPerLine = 57
		for ; len(data) >= bytesPerLine; data = data[bytesPerLine:] {
			b.add(base64.StdEncoding.EncodeToString([]byte(data[:bytesPerLine])) + "\n")
		}
		b.add(base64.StdEncoding.EncodeToString([]byte(data)))
	case "escape":
		for i := 0; i < len(data) && !b.full; i++ {
			switch c := data[i]; {
			case c == 0 || c >= utf8.RuneSelf:
				b.add(fmt.Sprintf(`\%03o`, c))
			case c == '\\':
				b.add(`\\`)
			default:
				b.add(data[i : i+1])
			}
		}
	default:
		return value.Value{}, errByteaEncoding
	}
	return b.result()
}

var base64Spaces = strings.NewReplacer(" ", "", "\t", "", "\n", "", "\r", "")

func decodeBytea(_ *types.Type, args value.Row) (value.Value, error) {
	text := args[0].AsText()
	switch value.Fold(args[1].AsText()) {
	case "hex":
		return types.DecodeHex(text)
	case "base64":
		data, err := base64.StdEncoding.DecodeString(base64Spaces.Replace(text))
		if err == nil {
			return value.NewBlob(string(data)), nil
		}
		if strings.Contains(text, "=") { // Postgres reads on after padding
			return value.Value{}, types.Unsupported("base64 that is not well formed")
		}
		return value.Value{}, errors.New("invalid base64 sequence")
	case "escape":
		if strings.HasPrefix(text, `\x`) {
			return value.Value{}, errors.New("invalid input syntax for type bytea")
		}
		return types.Of(types.Bytea).Parse(text)
	}
	return value.Value{}, errByteaEncoding
}

func convertUTF8(wrap func(string) value.Value) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		text, encoding := args[0].AsText(), value.Fold(args[1].AsText())
		if encoding != "utf8" && encoding != "utf-8" && encoding != "unicode" {
			return value.Value{}, types.Unsupported("an encoding other than UTF8")
		}
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return value.Value{}, errors.New(`invalid byte sequence for encoding "UTF8"`)
		}
		return wrap(text), nil
	}
}
