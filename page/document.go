package page

import (
	"strconv"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/base/footprint"
)

// Document is one session's page at one version. It is immutable, and shares its rows with other versions and other sessions.
// It comes from [Handler.Program], which has an example.
type Document struct {
	layout  *layout `footprint:"-"`
	regions []flow.Items[row]
}

// AppendHTML appends the whole page, without its script.
//
// Region n lies between the comments [n and ], and each row follows a comment with a colon and its ID. A row's inner lists are
// written as regions too, numbered from 0 within that row.
func (d Document) AppendHTML(dst []byte) []byte {
	if d.layout == nil {
		return dst
	}
	for n, rows := range d.regions {
		dst = appendRegionStart(append(dst, d.layout.parts[n]...), n)
		for id, r := range rows.All() {
			dst = r.appendHTML(appendRowStart(dst, id), true)
		}
		dst = append(dst, regionEnd...)
	}
	return append(dst, d.layout.parts[len(d.regions)]...)
}

// Footprint returns the bytes that the rendered page takes, as though it shared them with no other. To keep one for each session is the
// least that a server which sends patches needs, so it is the baseline for what [flow.Program.Footprint] counts in its Views.
// It takes time that follows the bytes.
func (d Document) Footprint() int64 {
	var m footprint.Meter
	m.Walk(d)
	return m.Bytes
}

const regionEnd = "<!--]-->"

func appendRegionStart(dst []byte, n int) []byte {
	return append(strconv.AppendInt(append(dst, "<!--["...), int64(n), 10), "-->"...)
}

func appendRowStart(dst []byte, id flow.ID) []byte {
	return append(append(append(dst, "<!--:"...), id...), "-->"...)
}

// appendHTML appends the row, with its inner lists filled or left empty.
func (r row) appendHTML(dst []byte, filled bool) []byte {
	written := 0
	for n, l := range r.lists() {
		dst = appendRegionStart(append(dst, r.html[written:l.at]...), n)
		for i := 0; filled && i < len(l.rows); i++ {
			dst = l.rows[i].appendHTML(appendRowStart(dst, l.rows[i].id), true)
		}
		dst, written = append(dst, regionEnd...), l.at
	}
	return append(dst, r.html[written:]...)
}
