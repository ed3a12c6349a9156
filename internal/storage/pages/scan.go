package pages

import "slices"

// mapTree adds the interior pages and the leaves of a tree that has none here. If it fails, it adds nothing.
func (m *pageMap) mapTree(t *tree, read readPage, at Position) error {
	err := m.mapLevels(t, read, at)
	if err != nil {
		m.remove(map[uint32]bool{t.Root: true})
	}
	return err
}

// mapLevels takes each page for a leaf until it is read. All leaves are equally deep, so it need read only the first of them.
func (m *pageMap) mapLevels(t *tree, read readPage, at Position) error {
	if !m.claim(t.Root, entry{root: t.Root, kind: leaf}) {
		return errCorrupt
	}
	r := scanner{pages: m, read: read, at: at, image: make([]byte, at.PageSize)}
	level := []uint32{t.Root}
	for range deepestTree {
		var below []uint32
		for i, page := range level {
			n, err := r.open(page, t)
			if err != nil || n.leaf && i == 0 {
				return err
			} else if n.leaf {
				return errCorrupt
			}
			first := len(below)
			if below, err = n.appendChildren(below); err != nil {
				return err
			}
			for _, child := range below[first:] {
				if child <= 1 || child > at.Pages || !m.claim(child, entry{root: t.Root, parent: page, kind: leaf}) {
					return errCorrupt
				}
			}
			if err := r.finish(page, &n); err != nil {
				return err
			}
		}
		level = below
	}
	return errCorrupt
}

// scan reads about that many bytes of the leaves that have not been scanned, and reports whether it has finished any.
// It passes over one that cannot be read.
func (m *pageMap) scan(read readPage, at Position, bytes int) bool {
	r := scanner{pages: m, read: read, at: at, image: make([]byte, at.PageSize)}
	unscanned := m.unscanned
	for _, from := range []uint32{m.cursor, 0} {
		for page, e := range m.all(from) {
			if m.unscanned == 0 || r.bytes >= bytes {
				return m.unscanned < unscanned
			} else if e.hash != (hash{}) {
				continue
			}
			m.cursor = page + 1
			if n, err := r.open(page, m.trees[e.root]); err == nil && n.leaf {
				_ = r.finish(page, &n) // it stays unscanned
			}
		}
	}
	return m.unscanned < unscanned
}

// scanner reads pages for the map.
type scanner struct {
	pages *pageMap
	read  readPage
	at    Position
	bytes int // read so far

	image []byte
	cells []cell
}

func (r *scanner) open(page uint32, t *tree) (node, error) {
	r.bytes += len(r.image)
	if err := r.read(page, r.image); err != nil {
		return node{}, err
	}
	return parseNode(r.image[:r.at.Usable], t.WithoutRowid)
}

// finish gives the page that was opened last its hash and its overflow pages. If it fails, it adds nothing.
func (r *scanner) finish(page uint32, n *node) (err error) {
	m := r.pages
	if r.cells, err = n.appendCells(r.cells[:0], page); err != nil {
		return err
	}
	own := m.get(page)
	var claimed []uint32
	for i := 0; i < len(r.cells) && err == nil; i++ {
		if c := &r.cells[i]; c.overflow != 0 {
			err = c.walkOverflow(r.read, r.at, func(page uint32, image, _ []byte) error {
				r.bytes += len(image)
				if !m.claim(page, c.overflowEntry(own.root, page, image)) {
					return errCorrupt
				}
				claimed = append(claimed, page)
				return nil
			})
		}
	}
	if err != nil {
		for _, page := range claimed {
			m.set(page, entry{})
		}
		return err
	}
	m.set(page, n.entry(own.root, own.parent, r.image))
	return nil
}

func (n *node) entry(root, parent uint32, image []byte) entry {
	e := entry{root: root, parent: parent, hash: hashOf(image), kind: interior}
	if n.leaf {
		e.kind = leaf
	}
	return e
}

func (c *cell) overflowEntry(root, page uint32, image []byte) entry {
	if page == c.overflow {
		return entry{root: root, parent: c.page, hash: hashOf(image), kind: firstOverflow}
	}
	return entry{root: root, parent: c.overflow, hash: hashOf(image), kind: laterOverflow}
}

// restore spares the scan of some trees that have been mapped again. It is given their entries from before, and the pages
// that were marked as changed since. What it had of the others still holds.
func (m *pageMap) restore(old []placed, marked map[uint32]bool) {
	slices.SortStableFunc(old, func(a, b placed) int { return int(a.kind) - int(b.kind) })
	for _, p := range old {
		switch now := m.get(p.page); {
		case marked[p.page] || p.kind == interior:
		case p.kind == leaf && now.root == p.root && now.kind == leaf:
			now.hash = p.hash
			m.set(p.page, now)
		case p.kind != leaf && !marked[p.parent]:
			if parent := m.get(p.parent); parent.root == p.root && parent.hash != (hash{}) {
				m.claim(p.page, p.entry)
			}
		}
	}
}
