package jsonscan

import (
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
)

// Column is a column of json_each and json_tree.
type Column uint8

// The columns, in SQLite's order.
const (
	Key Column = iota
	Value
	Type
	Atom
	ID
	Parent
	FullKey
	Path
)

// Walk yields the rows of json_each(doc, path), or those of json_tree if tree is set, until yield returns false. A call
// with no path is one with '$'. A row has a value for each of columns, and is overwritten by the next. Its TEXT values
// stay valid, and may share the memory of doc.
//
// Walk returns false, having yielded nothing, if only SQLite can tell what the rows are or that the call fails.
func Walk(doc, path value.Value, tree bool, columns []Column, yield func(row value.Row) bool) (handled bool) {
	root := Parse(doc)
	if root.kind.exists() && (slices.Contains(columns, ID) || tree && slices.Contains(columns, Parent)) {
		root = root.toBinary() // an ID is an offset in JSONB
	}
	top := root.locate(path)
	if !top.node.readable() {
		return top.node.kind == kindMissing
	}
	w := walker{
		columns: columns, row: make(value.Row, len(columns)), tree: tree,
		wantsKey:   slices.Contains(columns, Key),
		wantsPaths: slices.Contains(columns, FullKey) || slices.Contains(columns, Path),
	}
	e := entry{node: top.node, id: top.offset, fullKey: path.Bytes(), path: path.Bytes()}
	switch {
	case tree:
		e.path, e.key = splitRoot(e.fullKey, top)
		w.visit(&e, yield)
	case top.node.kind.isContainer():
		w.visitChildren(&e, yield)
	default:
		w.visit(&e, yield)
	}
	return true
}

// splitRoot returns the path and the key of the first row of json_tree. SQLite cuts the last step off the path only if
// that leads to a first child. Otherwise it cuts after the $, and reads all the rest as if it were one step.
func splitRoot(fullKey string, top place) (path string, key value.Value) {
	cut := len("$")
	if top.first {
		cut = len(fullKey) - top.lastStep
	}
	switch step := fullKey[cut:]; {
	case step == "":
	case step[0] == '[':
		key = value.NewInt(value.NewText(step[1:]).AsInt())
	case step[1] == '"':
		key = value.NewText(step[2 : len(step)-1])
	default:
		key = value.NewText(step[1:])
	}
	return fullKey[:cut], key
}

// walker does not keep the yield function, which would then escape to the heap with the row.
type walker struct {
	columns              []Column
	row                  value.Row
	tree                 bool
	wantsKey, wantsPaths bool
}

// entry is what a row is made from.
type entry struct {
	node          Node
	key, parent   value.Value
	id            int
	fullKey, path string
}

// visit yields the row of e, and in a tree those of its descendants. It reports whether to go on.
func (w *walker) visit(e *entry, yield func(value.Row) bool) bool {
	for i, column := range w.columns {
		w.row[i] = e.column(column)
	}
	return yield(w.row) && (!w.tree || !e.node.kind.isContainer() || w.visitChildren(e, yield))
}

func (w *walker) visitChildren(parent *entry, yield func(value.Row) bool) bool {
	e := entry{path: parent.fullKey}
	if w.tree {
		e.parent = value.NewInt(int64(parent.id))
	}
	for c := parent.node.children(); c.next(); {
		e.node, e.id = c.node, c.offset
		if w.wantsKey {
			e.key = c.key()
		}
		if w.wantsPaths {
			e.fullKey = c.fullKey(e.path)
		}
		if !w.visit(&e, yield) {
			return false
		}
	}
	return true
}

func (e *entry) column(column Column) value.Value {
	switch column {
	case Key:
		return e.key
	case Type:
		return value.NewText(typeNames[e.node.kind])
	case ID:
		return value.NewInt(int64(e.id))
	case Parent:
		return e.parent
	case FullKey:
		return value.NewText(e.fullKey)
	case Path:
		return value.NewText(e.path)
	}
	if column == Atom && e.node.kind.isContainer() {
		return value.Value{}
	}
	return e.node.value()
}

func (c *cursor) key() value.Value {
	if c.parent.kind == kindArray {
		return value.NewInt(int64(c.index))
	}
	return c.label.value()
}

// fullKey returns the path of the current child, given its parent's. A label keeps its escapes.
func (c *cursor) fullKey(path string) string {
	if c.parent.kind == kindArray {
		return path + "[" + strconv.Itoa(c.index) + "]"
	}
	label := c.label.payload()
	if needsQuotes(label) {
		return path + `."` + label + `"`
	}
	return path + "." + label
}

// needsQuotes reports whether a label is anything but an ASCII letter followed by letters and digits.
func needsQuotes(label string) bool {
	for i, c := range []byte(label) {
		isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !isLetter && (i == 0 || !isDigit(c)) {
			return true
		}
	}
	return label == ""
}
