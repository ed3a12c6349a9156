package pages

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"unsafe"
)

// pageMap says which tree each page belongs to, and where in it. A page's own first byte cannot be trusted for that,
// since a page that is freed need not be written.
//
// A tree is mapped in two stages. Its interior pages, which are few, give all the leaves. Each leaf is then scanned, for
// its hash and its overflow pages. That reads the whole tree, so it is done a little at a time, at whatever position is
// current.
type pageMap struct {
	chunks []*[chunkPages]entry // nil where no page has been mapped
	trees  map[uint32]*tree     // by root

	count, unscanned int // pages of all the trees
	mappedTrees      int
	cursor           uint32 // where the scan goes on
}

const chunkPages = 64

type tree struct {
	Tree
	pages, unscanned int
}

func (t *tree) complete() bool { return t.pages > 0 && t.unscanned == 0 }

// entry is one page's place in a tree. It is zero for any other page.
type entry struct {
	root, parent uint32
	hash         hash // zero for a leaf that has not been scanned
	kind         kind
}

type kind uint8

// The kinds of page, each before those that may have it as a parent.
const (
	interior      kind = iota
	leaf               // the parent of the root is 0
	firstOverflow      // its parent holds the cell
	laterOverflow      // its parent is the first, so that a cell can move without it
)

// hash identifies an image of a page, and is never zero. Its seed is secret, so no user can write a page that has another's.
type hash [7]byte

var seed = maphash.MakeSeed()

func hashOf(image []byte) hash {
	var sum [8]byte
	binary.LittleEndian.PutUint64(sum[:], maphash.Bytes(seed, image)|1)
	return hash(sum[:])
}

// placed is a page with its entry.
type placed struct {
	page uint32
	entry
}

func (m *pageMap) get(page uint32) entry {
	if i := int(page / chunkPages); i < len(m.chunks) && m.chunks[i] != nil {
		return m.chunks[i][page%chunkPages]
	}
	return entry{}
}

func (m *pageMap) set(page uint32, e entry) {
	i := int(page / chunkPages)
	if i >= len(m.chunks) {
		m.chunks = append(m.chunks, make([]*[chunkPages]entry, i+1-len(m.chunks))...)
	}
	if m.chunks[i] == nil {
		m.chunks[i] = new([chunkPages]entry)
	}
	slot := &m.chunks[i][page%chunkPages]
	m.tally(*slot, -1)
	m.tally(e, 1)
	*slot = e
}

func (m *pageMap) tally(e entry, n int) {
	if e.root == 0 {
		return
	}
	t := m.trees[e.root]
	t.pages += n
	m.count += n
	if e.hash == (hash{}) {
		t.unscanned += n
		m.unscanned += n
	}
	if e.parent == 0 {
		m.mappedTrees += n
	}
}

// claim adds a page, and reports false if it is in a tree already.
func (m *pageMap) claim(page uint32, e entry) bool {
	free := m.get(page).root == 0
	if free {
		m.set(page, e)
	}
	return free
}

// all yields the entries in the order of their pages, from a page on.
func (m *pageMap) all(from uint32) iter.Seq2[uint32, entry] {
	return func(yield func(uint32, entry) bool) {
		for i := int(from / chunkPages); i < len(m.chunks); i++ {
			for j := 0; j < chunkPages && m.chunks[i] != nil; j++ {
				page, e := uint32(i*chunkPages+j), m.chunks[i][j]
				if page >= from && e.root != 0 && !yield(page, e) {
					return
				}
			}
		}
	}
}

func (m *pageMap) bytes() int64 {
	total := int64(cap(m.chunks)) * int64(unsafe.Sizeof(m.chunks[0]))
	for _, chunk := range m.chunks {
		if chunk != nil {
			total += int64(unsafe.Sizeof(*chunk))
		}
	}
	return total
}

func (m *pageMap) track(trees []Tree) {
	wanted := make(map[uint32]*tree, len(trees))
	for _, t := range trees {
		wanted[t.Root] = &tree{Tree: t}
	}
	gone := map[uint32]bool{}
	for root, t := range m.trees {
		if w := wanted[root]; w != nil && w.Tree == t.Tree {
			wanted[root] = t
		} else if t.pages > 0 {
			gone[root] = true
		}
	}
	m.remove(gone)
	m.trees = wanted
}

// forgetAll leaves every tree unmapped.
func (m *pageMap) forgetAll() {
	*m = pageMap{trees: m.trees}
	for _, t := range m.trees {
		t.pages, t.unscanned = 0, 0
	}
}

// remove leaves the trees with some roots unmapped, and returns their pages.
func (m *pageMap) remove(roots map[uint32]bool) (removed []placed) {
	if len(roots) == 0 {
		return nil
	}
	for page, e := range m.all(0) {
		if roots[e.root] {
			m.set(page, entry{})
			removed = append(removed, placed{page, e})
		}
	}
	if m.count == 0 {
		m.chunks = nil
	}
	return removed
}

// unmapped returns the trees that have no pages here, in the order of their roots.
func (m *pageMap) unmapped() []*tree {
	if m.mappedTrees == len(m.trees) {
		return nil
	}
	return slices.DeleteFunc(m.smallestFirst(), func(t *tree) bool { return t.pages > 0 })
}

func (m *pageMap) smallestFirst() []*tree {
	return slices.SortedFunc(maps.Values(m.trees), func(a, b *tree) int { return cmp.Or(a.pages-b.pages, cmp.Compare(a.Root, b.Root)) })
}

// mark returns the dirty pages that are mapped, and all the pages above them. For each root it also returns the tops:
// the highest of the tree's own pages that are dirty or have a dirty overflow page. Nothing above a top has changed, so it is
// certainly still in the tree.
func (m *pageMap) mark(dirty map[uint32]written) (marked map[uint32]bool, tops map[uint32][]uint32) {
	marked, tops = map[uint32]bool{}, map[uint32][]uint32{}
	changed := map[uint32]bool{}
	for page := range dirty {
		e := m.get(page)
		if e.root == 0 {
			continue
		}
		for ; e.kind >= firstOverflow; e = m.get(page) {
			marked[page] = true
			page = e.parent
		}
		changed[page] = true
	}
	for page := range changed {
		marked[page] = true
		top := true
		for above := m.get(page).parent; above != 0; above = m.get(above).parent {
			marked[above] = true
			top = top && !changed[above]
		}
		if root := m.get(page).root; top {
			tops[root] = append(tops[root], page)
		}
	}
	return marked, tops
}
