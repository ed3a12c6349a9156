// Package pagetest is the reference against which tests compare a live page. It shares no code with the operators, or
// with the code that makes pages and patches.
package pagetest

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"

	"github.com/freshet/freshet/internal/base/shape"
	"github.com/freshet/freshet/page"
)

// Row is a row's ID and its HTML.
type Row = [2]string

// Identity returns that of the entry of a map under a key, or of a group. Others are made by joining these end to end.
func Identity[K any](key K) string { return string(shape.Key[K]()(nil, key)) }

// NewRow renders the item that has an identity.
func NewRow(identity string, c page.Component) Row {
	sum := sha256.Sum256([]byte(identity))
	return Row{base64.RawURLEncoding.EncodeToString(sum[:12]), render(c)}
}

// Shown returns the rows of a region that shows one value.
func Shown(c page.Component) []Row { return []Row{NewRow(Identity(0), c)} }

func render(c page.Component) string {
	var b strings.Builder
	if err := c.Render(context.Background(), &b); err != nil {
		panic(err)
	}
	return b.String()
}

// Fresh returns a whole page, from its layout and the rows of its regions.
func Fresh(layout func(page.Slots) page.Component, regions map[string][]Row) string {
	slots := page.Slots{}
	for name := range regions {
		slots[name] = template.HTML("\x01" + name + "\x01")
	}
	return fill(render(layout(slots)), regions)
}

// fill writes regions into a text that has the name of each between two \x01.
func fill(text string, regions map[string][]Row) string {
	var b strings.Builder
	for i, part := range strings.Split(text, "\x01") {
		if i%2 == 0 {
			b.WriteString(part)
		} else {
			writeRegion(&b, i/2, regions[part])
		}
	}
	return b.String()
}

func writeRegion(b *strings.Builder, number int, rows []Row) {
	fmt.Fprintf(b, "<!--[%d-->", number)
	for _, row := range rows {
		b.WriteString("<!--:" + row[0] + "-->" + row[1])
	}
	b.WriteString("<!--]-->")
}

// Fill returns a row with the rows of its inner lists in place of their slots.
func Fill(row Row, lists map[string][]Row) Row {
	html := row[1]
	for name := range lists {
		html = strings.ReplaceAll(html, string(page.Slot(name)), "\x01"+name+"\x01")
	}
	return Row{row[0], fill(html, lists)}
}
