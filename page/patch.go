package page

import (
	"slices"
	"strconv"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/base/align"
	"github.com/freshet/freshet/internal/codec/wire"
)

// AppendPatch appends, as a JSON array, the operations that turn the page of since into that of d. Its cost follows their difference,
// and the length of any inner list that differs.
//
// Each has an op and the number of a region. An insert, remove, move or replace has the id of a row, and as need be its html and
// the row to put it before, which is absent for the end. If since is zero, each region has a reset, whose rows are pairs of id and html.
//
// An operation on an inner list has in: from the outside, a pair for each row around it, of its id and the number of the list there.
// A replace that has keep gives a row's inner lists empty, and those that the row has stay as they are.
func (d Document) AppendPatch(dst []byte, since Document) []byte {
	p := patcher{dst: append(dst, '[')}
	for n, rows := range d.regions {
		if p.region = n; since.layout != d.layout {
			p.reset(rows)
			continue
		}
		for _, c := range rows.Changes(since.regions[n]) {
			p.change(c)
		}
	}
	return append(p.dst, ']')
}

// patcher writes the operations of one region after another.
type patcher struct {
	dst    []byte
	region int
	in     []byte // the pairs that lead to the inner list at hand, each followed by a comma
}

// separate starts an element of an array.
func (p *patcher) separate() {
	if p.dst[len(p.dst)-1] != '[' {
		p.dst = append(p.dst, ',')
	}
}

func (p *patcher) begin(op flow.Op) {
	p.separate()
	p.dst = strconv.AppendInt(append(append(append(p.dst, `{"op":"`...), op...), `","region":`...), int64(p.region), 10)
	if len(p.in) > 0 {
		p.dst = append(append(append(p.dst, `,"in":[`...), p.in[:len(p.in)-1]...), ']')
	}
}

func (p *patcher) reset(rows flow.Items[row]) {
	p.begin("reset")
	p.dst = append(p.dst, `,"rows":[`...)
	for id, r := range rows.All() {
		p.separate()
		p.dst = append(appendQuoted(append(wire.AppendString(append(p.dst, '['), string(id)), ','), r, true), ']')
	}
	p.dst = append(p.dst, "]}"...)
}

func appendQuoted(dst []byte, r row, filled bool) []byte {
	if r.inner == nil {
		return wire.AppendString(dst, r.html)
	}
	return wire.AppendString(dst, string(r.appendHTML(nil, filled)))
}

// change writes a change. A row that has the same inner lists as before is patched apart from them.
func (p *patcher) change(c flow.Change[row]) {
	lists, old := c.Value.lists(), c.Old.lists()
	if c.Op != flow.Replace || len(lists) == 0 || !slices.EqualFunc(lists, old, func(a, b innerRows) bool { return a.name == b.name }) {
		p.write(c, false)
		return
	}
	if c.Value.html != c.Old.html || !slices.EqualFunc(lists, old, func(a, b innerRows) bool { return a.at == b.at }) {
		p.write(c, true)
	}
	outside := len(p.in)
	for n := range lists {
		p.in = append(strconv.AppendInt(append(wire.AppendString(append(p.in[:outside], '['), string(c.ID)), ','), int64(n), 10), "],"...)
		if !sameRows(lists[n], old[n]) {
			p.changeInner(old[n].rows, lists[n].rows)
		}
	}
	p.in = p.in[:outside]
}

func (p *patcher) write(c flow.Change[row], keep bool) {
	p.begin(c.Op)
	p.dst = wire.AppendString(append(p.dst, `,"id":`...), string(c.ID))
	if c.Before != "" {
		p.dst = wire.AppendString(append(p.dst, `,"before":`...), string(c.Before))
	}
	if keep {
		p.dst = append(p.dst, `,"keep":true`...)
	}
	if c.Op == flow.Insert || c.Op == flow.Replace {
		p.dst = appendQuoted(append(p.dst, `,"html":`...), c.Value, !keep)
	}
	p.dst = append(p.dst, '}')
}

// changeInner writes what turns one inner list into another, with as few moves as can be.
func (p *patcher) changeInner(old, rows []innerRow) {
	places := make(map[flow.ID]int, len(rows))
	for i, r := range rows {
		places[r.id] = i
	}
	var kept []align.Match
	was := make([]*innerRow, len(rows))
	for i := range old {
		if place, found := places[old[i].id]; found {
			kept, was[place] = append(kept, align.Match{X: i, Y: place}), &old[i]
		} else {
			p.change(flow.Change[row]{Op: flow.Remove, ID: old[i].id})
		}
	}
	stays := make([]bool, len(rows))
	for _, m := range align.LongestRising(kept) {
		stays[m.Y] = true
	}
	// From the end, so that the row after each is already in its place.
	var before flow.ID
	for i, r := range slices.Backward(rows) {
		if was[i] == nil {
			p.change(flow.Change[row]{Op: flow.Insert, ID: r.id, Before: before, Value: r.row})
		} else if !stays[i] {
			p.change(flow.Change[row]{Op: flow.Move, ID: r.id, Before: before})
		}
		if was[i] != nil && was[i].row != r.row {
			p.change(flow.Change[row]{Op: flow.Replace, ID: r.id, Value: r.row, Old: was[i].row})
		}
		before = r.id
	}
}
