package patch

import (
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
)

// builder yields a patch while it walks two results. Each of its diff methods
// emits nothing if its arguments are equal.
type builder struct {
	keyed bool   // lists are keyed alike
	path  []byte // JSON Pointer to the values in hand
	yield func(Op)
}

func (b *builder) diff(before, after datum) {
	if value.Unchanged(before.Value, after.Value) {
		return
	}
	if before.IsJSON() && after.IsJSON() {
		x, y := before.resolve(), after.resolve()
		switch shape := x.shape(); {
		case shape == arrayShape && y.shape() == shape:
			b.diffArrays(docArray(x.Doc()), docArray(y.Doc()))
			return
		case shape == objectShape && y.shape() == shape:
			b.diffObjects(x.Doc(), y.Doc())
			return
		}
	}
	if !equal(before, after) {
		b.emit("replace", after.appendJSON(nil))
	}
}

func (b *builder) diffArrays(before, after array) {
	if b.keyed && before.isList() && after.isList() && before.alike(after) {
		b.diffLists(before, after)
	} else {
		b.diffSequences(before, after)
	}
}

// diffElements edits the element at an index of the current array.
func (b *builder) diffElements(index int, before, after element) {
	defer b.leave(b.enterIndex(index))
	if after.columns == nil {
		b.diff(before.cell(0), after.cell(0))
		return
	}
	for i, column := range after.columns {
		if x, y := before.cell(i), after.cell(i); !value.Unchanged(x.Value, y.Value) {
			row := b.enterName(column.Name)
			b.diff(x, y)
			b.leave(row)
		}
	}
}

func (b *builder) emit(op string, json []byte) {
	b.yield(Op{Op: op, Path: string(b.path), Value: json})
}

// pathTo returns the path to an index of the current array.
func (b *builder) pathTo(index int) string {
	defer b.leave(b.enterIndex(index))
	return string(b.path)
}

// enterIndex extends the path, and returns what leave needs to undo that.
func (b *builder) enterIndex(index int) (parent int) {
	parent = len(b.path)
	b.path = strconv.AppendInt(append(b.path, '/'), int64(index), 10)
	return parent
}

// enterName is enterIndex for a member of an object.
func (b *builder) enterName(name string) (parent int) {
	parent = len(b.path)
	b.path = append(b.path, '/')
	for i := range len(name) {
		switch name[i] {
		case '~':
			b.path = append(b.path, "~0"...)
		case '/':
			b.path = append(b.path, "~1"...)
		default:
			b.path = append(b.path, name[i])
		}
	}
	return parent
}

func (b *builder) leave(parent int) { b.path = b.path[:parent] }
