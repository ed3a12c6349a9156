package pgfuzz

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// decode gives numbers one spelling for each value and scale.
func decode(text []byte) (document any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return nil, fmt.Errorf("%w, in %s", err, text)
	}
	return respell(document), nil
}

func respell(document any) any {
	switch d := document.(type) {
	case []any:
		for i, element := range d {
			d[i] = respell(element)
		}
	case map[string]any:
		for name, member := range d {
			d[name] = respell(member)
		}
	case json.Number:
		if !strings.ContainsAny(string(d), "eE-") {
			return d
		}
		digits, power, _ := strings.Cut(strings.ToLower(string(d)), "e")
		_, fraction, _ := strings.Cut(digits, ".")
		exponent, _ := strconv.Atoi(power) // 0 if there is none
		if exact, ok := new(big.Rat).SetString(string(d)); ok {
			return json.Number(exact.FloatString(max(len(fraction)-exponent, 0)))
		}
	}
	return document
}

// rowsOf returns one spelling of each row of a result, sorted unless the query has an order.
func rowsOf(result any, ordered bool) (rows []string) {
	objects, _ := result.([]any)
	for _, object := range objects {
		row, _ := json.Marshal(object) // it has been decoded
		rows = append(rows, string(row))
	}
	if !ordered {
		slices.Sort(rows)
	}
	return rows
}

// rows returns those of an answer of Postgres, as a node should spell them.
func (s *statement) rows(text []byte) ([]string, error) {
	result, err := decode(text)
	if err != nil {
		return nil, err
	}
	for _, row := range result.([]any) {
		for _, name := range s.blobs {
			object := row.(map[string]any)
			if digits, ok := object[name].(string); ok {
				blob, _ := hex.DecodeString(strings.TrimPrefix(digits, `\x`)) // Postgres wrote it
				object[name] = map[string]string{"$blob": base64.StdEncoding.EncodeToString(blob)}
			}
		}
	}
	return rowsOf(result, s.ordered), nil
}

func commonPrefix[T comparable](a, b []T) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// difference describes two results from the first row in which they differ. It is empty if they do not.
func difference(got, want []string) string {
	if slices.Equal(got, want) {
		return ""
	}
	first := commonPrefix(got, want)
	a, b := []rune(strings.Join(got[first:], " ")), []rune(strings.Join(want[first:], " "))
	skip := max(commonPrefix(a, b)-*width/2, 0)
	return fmt.Sprintf("from row %d:\n  got %d rows:  %.*s\n  want %d rows: %.*s", first+1,
		len(got), *width, string(a[skip:]), len(want), *width, string(b[skip:]))
}
