package pages

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
)

// comparison finds the rows in which two versions of a tree differ. It goes down both from the tops, and passes over any
// subtree that is unchanged and in both, wherever it has moved. What is in only one has joined or left the tree, and is read
// whole, dirty or not.
type comparison struct {
	span     *span
	tree     *tree
	marked   map[uint32]bool
	old, new version
	kept     []cell // that are in both versions and have overflow pages, as they are in the new
	edits    mapEdits
}

// version is one side of a comparison.
type version struct {
	read     readPage
	at       Position
	unopened map[uint32]uint32 // the parent of each page that has been reached
	cells    []cell
	image    []byte
}

// mapEdits is what comparisons do to the map. It is applied after them all, since a page may pass from one tree to another.
type mapEdits struct {
	released       []uint32
	moved, claimed []placed
}

// apply reports false if a page is in two places, which leaves the map unfit for use.
func (e *mapEdits) apply(m *pageMap) bool {
	for _, page := range e.released {
		m.set(page, entry{})
	}
	for _, p := range e.moved {
		if m.get(p.page).root == 0 {
			return false
		}
		m.set(p.page, p.entry)
	}
	return !slices.ContainsFunc(e.claimed, func(p placed) bool { return !m.claim(p.page, p.entry) })
}

// compare returns a tree's change, and adds to edits unless it fails.
func compare(s *span, t *tree, tops []uint32, marked map[uint32]bool, edits *mapEdits) (Change, error) {
	c := comparison{
		span: s, tree: t, marked: marked, edits: *edits,
		old: version{read: s.before, at: s.from, image: make([]byte, s.to.PageSize), unopened: map[uint32]uint32{}},
		new: version{read: s.after, at: s.to, image: make([]byte, s.to.PageSize), unopened: map[uint32]uint32{}},
	}
	for _, page := range tops {
		c.old.unopened[page] = s.pages.get(page).parent
		c.new.unopened[page] = s.pages.get(page).parent
	}
	if err := c.descend(); err != nil {
		return Change{}, err
	}
	change, err := c.compareCells()
	if err == nil {
		*edits = c.edits
	}
	return change, err
}

// descend opens the pages that differ. Those that may yet be met on the other side, under a page that is still to be
// opened, wait as long as they can.
func (c *comparison) descend() error {
	const changed, cleanInterior, cleanLeaf = 0, 1, 2
	turnOf := func(page uint32) int {
		if _, dirty := c.span.dirty[page]; dirty || c.marked[page] {
			return changed
		} else if c.span.pages.get(page).kind == interior {
			return cleanInterior
		}
		return cleanLeaf
	}
	for len(c.old.unopened)+len(c.new.unopened) > 0 {
		for page, parent := range c.new.unopened {
			if _, both := c.old.unopened[page]; both && turnOf(page) != changed {
				delete(c.old.unopened, page)
				delete(c.new.unopened, page)
				c.move(page, parent)
			}
		}
		pages := slices.AppendSeq(slices.Collect(maps.Keys(c.old.unopened)), maps.Keys(c.new.unopened))
		slices.Sort(pages)
		pages = slices.Compact(pages)
		turn := cleanLeaf
		for _, page := range pages {
			turn = min(turn, turnOf(page))
		}
		for _, page := range slices.DeleteFunc(pages, func(page uint32) bool { return turnOf(page) != turn }) {
			if err := c.openBoth(page); err != nil {
				return err
			}
		}
	}
	return nil
}

// openBoth opens a page in each version that has reached it. Most of its cells are the same in both, and are dropped at once.
func (c *comparison) openBoth(page uint32) error {
	oldStart, newStart := len(c.old.cells), len(c.new.cells)
	if err := cmp.Or(c.open(&c.old, page), c.open(&c.new, page)); err != nil {
		return err
	}
	old, now := c.old.cells[oldStart:], c.new.cells[newStart:]
	for ; len(old) > 0 && len(now) > 0 && c.same(&old[0], &now[0]); old, now = old[1:], now[1:] {
		c.keep(&now[0])
	}
	for i, j := len(old)-1, len(now)-1; i >= 0 && j >= 0 && c.same(&old[i], &now[j]); i, j = i-1, j-1 {
		c.keep(&now[j])
		old, now = old[:i], now[:j]
	}
	c.old.cells, c.new.cells = appendCopies(c.old.cells[:oldStart], old), appendCopies(c.new.cells[:newStart], now)
	if s := c.span; len(c.old.cells)+len(c.new.cells) > mostCells && s.to.Commits-s.from.Commits > 1 {
		return errTooLarge
	}
	return nil
}

func (c *comparison) same(old, now *cell) bool {
	return bytes.Equal(old.bytes, now.bytes) && !c.marked[old.overflow]
}

func (c *comparison) keep(now *cell) {
	if now.overflow != 0 {
		c.kept = appendCopies(c.kept, []cell{*now})
	}
}

// appendCopies appends cells that no longer refer to their page's image. They may overlap what they are appended to.
func appendCopies(to, cells []cell) []cell {
	for _, c := range cells {
		start := cap(c.bytes) - cap(c.local)
		c.bytes = bytes.Clone(c.bytes)
		c.local = c.bytes[start : start+len(c.local)]
		to = append(to, c)
	}
	return to
}

func (c *comparison) move(page, parent uint32) {
	if e := c.span.pages.get(page); e.parent != parent {
		e.parent = parent
		c.edits.moved = append(c.edits.moved, placed{page, e})
	}
}

// open replaces a page by its children and its cells, if it is unopened. Those last until the next call.
func (c *comparison) open(v *version, page uint32) error {
	parent, reached := v.unopened[page]
	if !reached {
		return nil
	} else if err := v.read(page, v.image); err != nil {
		return err
	}
	n, err := parseNode(v.image[:v.at.Usable], c.tree.WithoutRowid)
	if err != nil {
		return err
	}
	if err := c.record(v, page, n.entry(c.tree.Root, parent, v.image)); err != nil {
		return err
	}
	delete(v.unopened, page)
	if v.cells, err = n.appendCells(slices.Grow(v.cells, len(n.pointers)/2), page); err != nil {
		return err
	}
	children, err := n.appendChildren(nil)
	for _, child := range children {
		if _, twice := v.unopened[child]; twice {
			return errCorrupt
		}
		v.unopened[child] = page
	}
	return err
}

// record notes a page that was read, which leaves the map if it is of the old version, and otherwise enters it.
func (c *comparison) record(v *version, page uint32, e entry) error {
	s := c.span
	s.compared += v.at.PageSize
	switch root := s.pages.get(page).root; {
	case s.compared > mostBytes:
		return errTooLarge
	case v == &c.new:
		c.edits.claimed = append(c.edits.claimed, placed{page, e})
	case root == c.tree.Root:
		c.edits.released = append(c.edits.released, page)
	case root != 0 || e.kind < firstOverflow: // only the overflow pages of a leaf that was never scanned have no entry
		return errCorrupt
	}
	return nil
}

// compareCells pairs off the cells that are the same on both sides, and returns the others' records.
func (c *comparison) compareCells() (change Change, err error) {
	change.Root = c.tree.Root
	old, now := c.old.cells, c.new.cells
	unpaired := make(map[string]bool, len(old))
	for i := range old {
		unpaired[btree.Borrow(old[i].bytes)] = true
	}
	for i := 0; i < len(now) && err == nil; i++ {
		if cell := &now[i]; unpaired[btree.Borrow(cell.bytes)] && !c.marked[cell.overflow] {
			delete(unpaired, btree.Borrow(cell.bytes))
			c.keep(cell)
		} else {
			change.Added, err = c.appendRecord(change.Added, &c.new, cell)
		}
	}
	for i := 0; i < len(old) && err == nil; i++ {
		if unpaired[btree.Borrow(old[i].bytes)] {
			change.Removed, err = c.appendRecord(change.Removed, &c.old, &old[i])
		}
	}
	for i := 0; i < len(c.kept) && err == nil; i++ {
		if cell := &c.kept[i]; c.span.pages.get(cell.overflow).root != 0 {
			c.move(cell.overflow, cell.page)
		} else { // its page counts as scanned from now on
			_, err = c.appendRecord(nil, &c.new, cell)
		}
	}
	return change, err
}

// appendRecord reads a cell's overflow pages. It appends nothing if no rows are wanted.
func (c *comparison) appendRecord(records []Record, v *version, cell *cell) (_ []Record, err error) {
	payload := cell.local
	if cell.overflow != 0 {
		if cell.size > mostBytes {
			return nil, errTooLarge
		}
		payload = append(make([]byte, 0, cell.size), payload...)
		err = cell.walkOverflow(v.read, v.at, func(page uint32, image, part []byte) error {
			payload = append(payload, part...)
			return c.record(v, page, cell.overflowEntry(c.tree.Root, page, image))
		})
	}
	if c.span.wantsRows {
		records = append(records, Record{cell.rowid, payload})
	}
	return records, err
}
