package page

import (
	"encoding/hex"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/base/shape"
)

// InnerList is a list inside each row that shows a T. It comes from [Inner].
type InnerList[T any] struct {
	name string
	// rows renders the list of an item, and reuses what it can of the last rows.
	rows func(of T, last []innerRow) []innerRow
}

// Inner is a list inside a row, such as a post's comments, which goes where the row writes its [Slot]. key tells its items apart, and
// they may have inner lists too, and this very one if I is T. When the row's item changes, they are compared, deeply, with those
// that it had. Only the ones that differ are rendered and sent.
func Inner[T, I any, K comparable, C Component](
	name string, items func(T) []I, key func(I) K, render func(I) C, inner ...InnerList[I],
) InnerList[T] {
	var renderRow func(I, row) row
	appendKey := shape.Key[K]()
	prefix := string(shape.Key[string]()(nil, name)) // of IDs, so that no row is taken for one of another list
	list := InnerList[T]{name, func(of T, last []innerRow) []innerRow {
		places := make(map[string]int, len(last)) // in last, or -1 once a key is taken
		for i, r := range last {
			places[r.key] = i
		}
		given := items(of)
		rows, same := make([]innerRow, len(given)), len(given) == len(last)
		var buffer []byte
		for i := range given {
			buffer = appendKey(buffer[:0], key(given[i]))
			place, found := places[string(buffer)]
			r := &rows[i]
			if !found {
				r.key = string(buffer)
				r.id = flow.ID(shape.ID(prefix + r.key))
			} else if place < 0 {
				flow.Fail(fmt.Errorf("two items of the list %q have the key %v", name, key(given[i])))
			} else {
				*r = last[place]
			}
			places[r.key] = -1
			if found && shape.Equal((*r.item).(*I), &given[i]) {
				*r.item = &given[i]
				for _, l := range r.lists() {
					rowsOf(l.name, given[i], r.row, inner) // which finds the same rows, and does this for theirs
				}
			} else {
				r.item, r.row, same = new(any(&given[i])), renderRow(given[i], r.row), false
			}
			same = same && place == i
		}
		if same {
			return last
		}
		return rows
	}}
	if itself, recursive := any(list).(InnerList[I]); recursive {
		inner = append(slices.Clip(inner), itself)
	}
	renderRow = rowRenderer(render, inner)
	return list
}

const slotStart, slotEnd = "<!--freshet-list-", "-->"

// Slot returns what a row writes where its inner list of some name goes. In [HTML] that is {{slot "name"}}.
func Slot(name string) template.HTML {
	return template.HTML(slotStart + hex.EncodeToString([]byte(name)) + slotEnd)
}

// row is a rendered item. Equal rows, by ==, are the same on the page.
type row struct {
	html string // without its inner lists
	// inner is nil if it has none.
	inner *[]innerRows
}

// innerRows is an inner list as one row shows it.
type innerRows struct {
	name string
	at   int // in the row's html
	rows []innerRow
}

type innerRow struct {
	key string
	id  flow.ID
	// item has a pointer to what was rendered. Only the operator that made the row uses it, and keeps it pointing into the newest version
	// of the list. Otherwise each row could keep another version alive, as the strings of nested JSON do their whole text.
	item *any `footprint:"-"`
	row
}

func (r row) lists() []innerRows {
	if r.inner == nil {
		return nil
	}
	return *r.inner
}

// rowRenderer returns what renders an item, given the row that it had last or the zero row.
func rowRenderer[T any, C Component](render func(T) C, inner []InnerList[T]) func(item T, last row) row {
	return func(item T, last row) row {
		text, err := toString(render(item))
		if err != nil {
			flow.Fail(err)
		}
		html, lists := takeSlots(text)
		for i, l := range lists {
			lists[i].rows = rowsOf(l.name, item, last, inner)
		}
		if len(lists) == 0 {
			return row{html: html}
		} else if slices.EqualFunc(lists, last.lists(), sameRows) {
			return row{html, last.inner}
		}
		return row{html, &lists}
	}
}

// rowsOf returns the rows of one of an item's inner lists.
func rowsOf[T any](name string, item T, last row, inner []InnerList[T]) []innerRow {
	declared := slices.IndexFunc(inner, func(l InnerList[T]) bool { return l.name == name })
	if declared < 0 {
		flow.Fail(fmt.Errorf("a row writes the slot %q, but was given no Inner of that name", name))
	}
	var lastRows []innerRow
	if before := slices.IndexFunc(last.lists(), func(l innerRows) bool { return l.name == name }); before >= 0 {
		lastRows = last.lists()[before].rows
	}
	return inner[declared].rows(item, lastRows)
}

func sameRows(a, b innerRows) bool { return shape.Same[innerRows]()(&a, &b) }

// takeSlots returns a row's text without its slots, and the names and places of those.
func takeSlots(text string) (html string, lists []innerRows) {
	for {
		before, rest, found := strings.Cut(text, slotStart)
		if html += before; !found {
			return html, lists
		}
		var spelled string
		spelled, text, _ = strings.Cut(rest, slotEnd)
		name, _ := hex.DecodeString(spelled) // Slot wrote it
		if misplaced.MatchString(before[max(0, strings.LastIndexByte(before, '<')):]) {
			flow.Fail(fmt.Errorf("a row must write the slot %q where an element could stand: "+slotRule, name))
		}
		lists = append(lists, innerRows{name: string(name), at: len(html)})
	}
}
