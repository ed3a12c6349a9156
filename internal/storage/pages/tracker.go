// Package pages finds the rows that some commits changed, from the pages that they wrote to the WAL. It reads SQLite's
// file format, and needs no help from the writer.
//
// A Tracker keeps a map of the pages of some b-trees. The frames between two positions of the WAL say which pages are
// dirty, and the map says whose they were. The cells of their old and new images are then compared, so that a row which
// has only moved to another page is no change.
//
// An old image is in an earlier frame or in the database file, where a checkpoint may overwrite it at any moment. So it
// is used only if it is proved: by its hash in the map, or else by the checkpoints' progress. Without that proof, the
// tree is reported as lost.
package pages

import (
	"errors"
	"maps"
	"slices"
)

// Position is the end of the WAL after some commit, as the header of the wal-index gives it.
type Position struct {
	Salt     [8]byte // differs each time that the WAL starts over
	Frames   uint32
	Checksum [2]uint32 // of those frames, if there are any
	// Commits goes on counting when the WAL starts over, but begins again at 0 after a recovery.
	Commits   uint32
	BigEndian bool // how the checksums read words

	Pages uint32 // the database's length
	// Usable is the PageSize less the bytes that are reserved at the end of each page.
	PageSize, Usable int
}

// Files is a database and its WAL. A read that cannot fill its buffer fails.
type Files interface {
	ReadFile(into []byte, offset int64) error
	ReadWAL(into []byte, offset int64) error
	// Checkpoints returns the WAL's salt as it is now, and how many of its frames a checkpoint has set out to copy.
	Checkpoints() (salt [8]byte, attempted uint32)
}

// Tree is the b-tree of a table.
type Tree struct {
	Root uint32
	// WithoutRowid means that it is stored as an index is, with rows in its interior pages too.
	WithoutRowid bool
}

// Change is what some commits did to one tree. A row that was updated is both removed and added, and one that was not
// may be too.
type Change struct {
	Root uint32
	// Lost means that it may have changed, and that its rows are not known.
	Lost           bool
	Removed, Added []Record
}

var (
	errUnproved = errors.New("a page may have been overwritten")
	errCorrupt  = errors.New("a page is malformed")
	errTooLarge = errors.New("too many pages have changed")
)

// mostBytes bounds what one call reads of the trees for each of three purposes: to compare them, to finish their maps, and
// to look for changes without the WAL. Each takes tens of milliseconds at that size, and other commits wait meanwhile.
const mostBytes = 64 << 20

// mostCells bounds the cells that differ in one tree, where several commits have gathered. Their writer is then ahead, and each
// span would otherwise be longer than the last.
const mostCells = 20_000

// Tracker follows some trees from one position to the next. The zero value follows none. It is for one goroutine at a time.
type Tracker struct {
	at        Position
	frames    frameIndex
	pages     pageMap
	preserved preserved
}

// Position returns how far it has followed.
func (t *Tracker) Position() Position { return t.at }

func (t *Tracker) moveTo(to Position) { t.at, t.preserved = to, preserved{} }

// Reset moves to a position without following what lies between, and so forgets the map.
func (t *Tracker) Reset(to Position) {
	t.moveTo(to)
	t.frames = frameIndex{}
	t.pages.forgetAll()
}

// Track replaces the trees that it follows. They must exist at its position.
func (t *Tracker) Track(trees []Tree) { t.pages.track(trees) }

// Bytes returns the size of the map.
func (t *Tracker) Bytes() int64 { return t.pages.bytes() }

// Advance moves to a later position, and returns the changes on the way. The caller must hold a read transaction at that
// position.
func (t *Tracker) Advance(files Files, to Position) []Change {
	if len(t.pages.trees) == 0 {
		t.moveTo(to)
		return nil
	}
	s, err := t.readSpan(files, to)
	if err != nil {
		return t.advanceWithoutFrames(files, to)
	}
	s.pinned, s.wantsRows = true, true
	lost := map[uint32]bool{}
	for _, tr := range t.pages.unmapped() {
		if t.pages.mapTree(tr, s.before, s.from) != nil {
			lost[tr.Root] = true
		}
	}
	if t.pages.unscanned > 0 && s.hasStrayOverflow() {
		t.pages.scan(s.before, s.from, mostBytes)
		for _, tr := range t.pages.trees {
			if !tr.complete() {
				lost[tr.Root] = true
			}
		}
	}
	return t.apply(s, lost)
}

// Skip moves past a commit whose rows the caller knows already. It only keeps the map current.
func (t *Tracker) Skip(files Files, to Position) {
	if t.pages.count == 0 {
		t.moveTo(to)
	} else if s, err := t.readSpan(files, to); err == nil {
		t.apply(s, map[uint32]bool{})
	} else {
		t.Reset(to)
	}
}

// apply compares the old and new pages of each dirty tree, other than the lost ones, and brings the map to the end of
// the span.
func (t *Tracker) apply(s *span, lost map[uint32]bool) []Change {
	m := &t.pages
	marked, tops := m.mark(s.dirty)
	var changes []Change
	var edits mapEdits
	for _, root := range slices.Sorted(maps.Keys(tops)) {
		if lost[root] {
			continue
		}
		c, err := compare(s, m.trees[root], tops[root], marked, &edits)
		if err != nil {
			lost[root] = true
		} else if len(c.Removed)+len(c.Added) > 0 {
			changes = append(changes, c)
		}
	}
	t.moveTo(s.to)
	stale := m.remove(lost)
	if !edits.apply(m) {
		return t.loseAll(s.to)
	}
	changes = append(changes, t.remap(s, lost, stale, marked)...)
	t.frames.add(s)
	return changes
}

// remap maps the lost trees at the end of a span, and returns their changes. stale is what they had at its start.
func (t *Tracker) remap(s *span, lost map[uint32]bool, stale []placed, marked map[uint32]bool) (changes []Change) {
	for _, root := range slices.Sorted(maps.Keys(lost)) {
		_ = t.pages.mapTree(t.pages.trees[root], s.after, s.to) // or else it is tried again later
		changes = append(changes, Change{Root: root, Lost: true})
	}
	t.pages.restore(stale, marked)
	return changes
}

// advanceWithoutFrames is for when frames were erased before they were read. A tree is unchanged if each of its pages
// still has its hash.
func (t *Tracker) advanceWithoutFrames(files Files, to Position) []Change {
	resized := to.PageSize != t.at.PageSize || to.Usable != t.at.Usable
	t.moveTo(to)
	s, err := t.readSpan(files, to)
	if err != nil || resized {
		return t.loseAll(to)
	}
	s.pinned = true
	m := &t.pages
	lost, room := map[uint32]bool{}, mostBytes/to.PageSize
	for _, tr := range m.smallestFirst() {
		if tr.complete() && tr.pages <= room {
			room -= tr.pages
		} else {
			lost[tr.Root] = true
		}
	}
	m.remove(lost)
	dirty, image := map[uint32]written{}, make([]byte, to.PageSize)
	for page, e := range m.all(0) {
		if page > to.Pages || s.before(page, image) != nil {
			lost[e.root] = true
			dirty[page] = written{}
		}
	}
	marked, _ := m.mark(dirty)
	return t.remap(s, lost, m.remove(lost), marked)
}

func (t *Tracker) loseAll(to Position) (changes []Change) {
	t.Reset(to)
	for _, root := range slices.Sorted(maps.Keys(t.pages.trees)) {
		changes = append(changes, Change{Root: root, Lost: true})
	}
	return changes
}

// Mapped reports whether Scan has nothing left to do.
func (t *Tracker) Mapped() bool { return t.pages.unscanned == 0 && len(t.pages.unmapped()) == 0 }

// Scan extends the map by about that many bytes of the trees, and reports whether it did. Until a tree's map is complete,
// fewer of its changes can be proved. The caller must hold a read transaction at the tracker's position.
func (t *Tracker) Scan(files Files, bytes int) bool {
	s, err := t.readSpan(files, t.at)
	if err != nil {
		return false
	}
	s.pinned = true
	mapped := false
	for _, tr := range t.pages.unmapped() {
		mapped = t.pages.mapTree(tr, s.before, t.at) == nil || mapped
	}
	return t.pages.scan(s.before, t.at, bytes) || mapped
}
