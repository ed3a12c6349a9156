package pagetest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Copy is a page, or one of its rows, as a browser has it. It changes only by patches.
type Copy struct {
	id      string
	parts   []string // before, between and after the regions
	regions [][]*Copy
}

var marker = regexp.MustCompile(`<!--(\[\d+|\]|:[\w-]{16})-->`)

// Load reads a whole page, or the HTML of a row.
func Load(html string) *Copy {
	texts := marker.Split(html, -1)
	root := &Copy{parts: texts[:1:1]}
	var open []*Copy // those whose last region has yet to end
	current := root
	for i, match := range marker.FindAllStringSubmatch(html, -1) {
		switch text := texts[i+1]; match[1][0] {
		case '[':
			current.regions, open = append(current.regions, nil), append(open, current)
		case ':':
			parent := open[len(open)-1]
			current = &Copy{id: match[1][1:], parts: []string{text}}
			parent.regions[len(parent.regions)-1] = append(parent.regions[len(parent.regions)-1], current)
		default:
			current, open = open[len(open)-1], open[:len(open)-1]
			current.parts = append(current.parts, text)
		}
	}
	return root
}

func loadRow(row Row) *Copy {
	c := Load(row[1])
	c.id = row[0]
	return c
}

func (c *Copy) String() string {
	var b strings.Builder
	for i, part := range c.parts {
		if b.WriteString(part); i == len(c.regions) {
			break
		}
		var rows []Row
		for _, r := range c.regions[i] {
			rows = append(rows, Row{r.id, r.String()})
		}
		writeRegion(&b, i, rows)
	}
	return b.String()
}

type operation struct {
	Op, ID, Before, HTML string
	Region               int
	In                   [][2]any
	Keep                 bool
	Rows                 []Row
}

// Apply applies a patch, and returns the names of its operations. Those on an inner list start with "inner", and one that keeps a
// row's inner lists is "keep".
func (c *Copy) Apply(patch []byte) (names []string, err error) {
	var ops []operation
	if err := json.Unmarshal(patch, &ops); err != nil {
		return nil, err
	}
	for _, op := range ops {
		rows := &c.regions[op.Region]
		for _, step := range op.In {
			at := find(*rows, step[0].(string))
			if at < 0 {
				return nil, fmt.Errorf("there is no row %s to go into", step[0])
			}
			rows = &(*rows)[at].regions[int(step[1].(float64))]
		}
		if *rows, err = op.apply(*rows); err != nil {
			return nil, err
		}
		if op.Keep {
			op.Op = "keep"
		}
		if len(op.In) > 0 {
			op.Op = "inner " + op.Op
		}
		names = append(names, op.Op)
	}
	return names, nil
}

func find(rows []*Copy, id string) int {
	return slices.IndexFunc(rows, func(r *Copy) bool { return r.id == id })
}

func (op operation) apply(rows []*Copy) ([]*Copy, error) {
	row, at := loadRow(Row{op.ID, op.HTML}), find(rows, op.ID)
	if (at < 0) != (op.Op == "insert" || op.Op == "reset") {
		return nil, fmt.Errorf("cannot %s the row %s", op.Op, op.ID)
	}
	switch op.Op {
	case "reset":
		rows = nil
		for _, r := range op.Rows {
			rows = append(rows, loadRow(r))
		}
	case "replace":
		if op.Keep {
			row.regions = rows[at].regions
		}
		rows[at] = row
	case "remove", "move":
		row, rows = rows[at], slices.Concat(rows[:at], rows[at+1:])
	}
	if op.Op != "insert" && op.Op != "move" {
		return rows, nil
	} else if at = len(rows); op.Before != "" {
		at = find(rows, op.Before)
	}
	if at < 0 {
		return nil, fmt.Errorf("there is no row %s to go before", op.Before)
	}
	return slices.Insert(rows, at, row), nil
}
