// Package pagetest is the reference against which tests compare a live page. It shares no code with the operators, or
// with the code that makes pages and patches.
package pagetest

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"regexp"
	"slices"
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
	var b strings.Builder
	for i, part := range strings.Split(render(layout(slots)), "\x01") {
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

// Copy is a page as a browser has it, which changes only by patches.
type Copy struct {
	parts   []string
	regions [][]Row
}

var regionPattern = regexp.MustCompile(`(?s)<!--\[\d+-->(.*?)<!--\]-->`)

// Load reads a whole page.
func Load(html string) *Copy {
	c := &Copy{parts: regionPattern.Split(html, -1)}
	for _, match := range regionPattern.FindAllStringSubmatch(html, -1) {
		var rows []Row
		for _, text := range strings.Split(match[1], "<!--:")[1:] {
			id, html, _ := strings.Cut(text, "-->")
			rows = append(rows, Row{id, html})
		}
		c.regions = append(c.regions, rows)
	}
	return c
}

func (c *Copy) String() string {
	var b strings.Builder
	for i, part := range c.parts {
		b.WriteString(part)
		if i < len(c.regions) {
			writeRegion(&b, i, c.regions[i])
		}
	}
	return b.String()
}

// Apply applies a patch, and returns the names of its operations.
func (c *Copy) Apply(patch []byte) (names []string, err error) {
	var ops []struct {
		Op, ID, Before, HTML string
		Region               int
		Rows                 []Row
	}
	if err := json.Unmarshal(patch, &ops); err != nil {
		return nil, err
	}
	for _, op := range ops {
		rows, row := c.regions[op.Region], Row{op.ID, op.HTML}
		find := func(id string) int { return slices.IndexFunc(rows, func(r Row) bool { return r[0] == id }) }
		at := find(op.ID)
		if (at < 0) != (op.Op == "insert" || op.Op == "reset") {
			return nil, fmt.Errorf("cannot %s the row %s", op.Op, op.ID)
		}
		switch op.Op {
		case "reset":
			rows = op.Rows
		case "replace":
			rows[at] = row
		case "remove", "move":
			row, rows = rows[at], slices.Concat(rows[:at], rows[at+1:])
		}
		if op.Op == "insert" || op.Op == "move" {
			at = len(rows)
			if op.Before != "" {
				at = find(op.Before)
			}
			if at < 0 {
				return nil, fmt.Errorf("there is no row %s to go before", op.Before)
			}
			rows = slices.Insert(rows, at, row)
		}
		c.regions[op.Region], names = rows, append(names, op.Op)
	}
	return names, nil
}
