package page

import (
	"strconv"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/codec/wire"
)

// Document is one session's page at one version. It is immutable, and shares its rows with other versions and other sessions.
// It comes from [Handler.Program], which has an example.
type Document struct {
	layout  *layout `footprint:"-"`
	regions []flow.Items[string]
}

// AppendHTML appends the whole page, without its script. Its length is what it would cost to keep a rendered page for each session.
//
// Region n lies between the comments [n and ], and each row follows a comment with a colon and its ID.
func (d Document) AppendHTML(dst []byte) []byte {
	if d.layout == nil {
		return dst
	}
	for n, rows := range d.regions {
		dst = append(strconv.AppendInt(append(append(dst, d.layout.parts[n]...), "<!--["...), int64(n), 10), "-->"...)
		for id, html := range rows.All() {
			dst = append(append(append(append(dst, "<!--:"...), id...), "-->"...), html...)
		}
		dst = append(dst, "<!--]-->"...)
	}
	return append(dst, d.layout.parts[len(d.regions)]...)
}

// AppendPatch appends, as a JSON array, the operations that turn the page of since into that of d. Its cost follows their difference.
//
// Each has an op and the number of a region. An insert, remove, move or replace has the id of a row, and as need be its html and
// the row to put it before, which is absent for the end. If since is zero, each region has a reset, whose rows are pairs of id and html.
func (d Document) AppendPatch(dst []byte, since Document) []byte {
	dst = append(dst, '[')
	begin := func(op flow.Op, region int) {
		if dst[len(dst)-1] != '[' {
			dst = append(dst, ',')
		}
		dst = strconv.AppendInt(append(append(append(dst, `{"op":"`...), op...), `","region":`...), int64(region), 10)
	}
	for n, rows := range d.regions {
		if since.layout != d.layout {
			begin("reset", n)
			dst = append(appendRows(append(dst, `,"rows":`...), rows), '}')
			continue
		}
		for _, c := range rows.Changes(since.regions[n]) {
			begin(c.Op, n)
			dst = wire.AppendString(append(dst, `,"id":`...), string(c.ID))
			if c.Before != "" {
				dst = wire.AppendString(append(dst, `,"before":`...), string(c.Before))
			}
			if c.Op == flow.Insert || c.Op == flow.Replace {
				dst = wire.AppendString(append(dst, `,"html":`...), c.Value)
			}
			dst = append(dst, '}')
		}
	}
	return append(dst, ']')
}

func appendRows(dst []byte, rows flow.Items[string]) []byte {
	dst = append(dst, '[')
	for id, html := range rows.All() {
		if dst[len(dst)-1] != '[' {
			dst = append(dst, ',')
		}
		dst = append(wire.AppendString(append(wire.AppendString(append(dst, '['), string(id)), ','), html), ']')
	}
	return append(dst, ']')
}
