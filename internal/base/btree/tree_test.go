package btree

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

type pair struct {
	key   string
	value int
}

// model is the sorted slice that a tree must match.
type model []pair

func (m model) find(key string) (int, bool) {
	return slices.BinarySearchFunc(m, key, func(p pair, key string) int { return strings.Compare(p.key, key) })
}

// keyOf is increasing in i. Its keys tie on the inline prefix, end in NULs and are prefixes of each other.
func keyOf(i int) string {
	zeros := strings.Repeat("\x00", inline-2)
	tails := [...]string{"", "\x00", zeros[:11], zeros[:12], zeros, zeros + "a", zeros[:12] + "b", zeros[:5] + "b", "z", "\xff"}
	return string(binary.BigEndian.AppendUint32(nil, uint32(i/len(tails)))[1:]) + tails[i%len(tails)]
}

func ascending(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

func descending(n int) []int {
	order := ascending(n)
	slices.Reverse(order)
	return order
}

func shuffled(n int) []int { return rand.New(rand.NewPCG(1, 2)).Perm(n) }

// build sets the even keys, which leaves a gap beside each.
func build(order []int) *Tree[int] {
	tree := new(Tree[int])
	for _, i := range order {
		tree.Set(keyOf(2*i+2), i)
	}
	return tree
}

// checkNode verifies the invariants under n, and returns its height and its number of leaves.
func checkNode(t rapid.TB, n *node[int], e edges) (height, leaves int) {
	if n.width() > maxSlots || n.width() < 1 || e == 0 && n.width() < minSlots {
		t.Fatalf("a node on edges %b has %d slots", e, n.width())
	}
	if n.branch == nil && &n.leafSlots()[0] != &n.entries[0] || n.branch != nil && &n.childSlots()[0] != &n.branch.children[0] {
		t.Fatalf("a node's slots have left its block")
	}
	if n.branch == nil {
		checkSlots(t, n.entries)
		return 0, 1
	}
	children := n.branch.children
	checkSlots(t, children)
	if len(children) < 2 || n.branch.size != n.branch.sizeBefore(len(children)) {
		t.Fatalf("a branch of %d children has size %d", len(children), n.branch.size)
	}
	for i, child := range children {
		h, l := checkNode(t, child.value.node, e.ofChild(i, len(children)))
		if child != child.value.node.asChild() || i > 0 && h+1 != height {
			t.Fatalf("child %q has the wrong key, size or height", child.key)
		}
		height, leaves = h+1, leaves+l
	}
	return height, leaves
}

func checkSlots[T comparable](t rapid.TB, slots []slot[T]) {
	if cap(slots) > maxSlots {
		t.Fatalf("a node outgrew its block")
	}
	for i, s := range slots[:cap(slots)] {
		if compareKeys(s.key, makeProbe(s.key.String()).keep()) != 0 || i >= len(slots) && s != (slot[T]{}) {
			t.Fatalf("slot %d of %d holds %v", i, len(slots), s)
		}
	}
}

func checkContent(t rapid.TB, s Snapshot[int], want model) {
	if s.root != nil {
		checkNode(t, s.root, leftEdge|rightEdge)
	}
	got := make(model, 0, len(want))
	for key, value := range s.All() {
		got = append(got, pair{key, value})
	}
	if s.Len() != len(want) || !slices.Equal(got, want) {
		t.Fatalf("the tree has length %d and yields %d entries that differ from the model's %d", s.Len(), len(got), len(want))
	}
}

// machine applies one random history to a tree and to its model.
type machine struct {
	tree    Tree[int]
	model   model
	domain  int
	writes  int
	past    []version
	cursors []*trackedCursor
}

type version struct {
	snapshot Snapshot[int]
	model    model
}

type trackedCursor struct {
	Cursor[int]
	model model
	at    int // outside the model when on no entry
}

func (m *machine) drawKey(t *rapid.T) string {
	return keyOf(rapid.IntRange(0, m.domain).Draw(t, "key"))
}

// drawRun returns keys in ascending, descending or scattered order.
func (m *machine) drawRun(t *rapid.T) []string {
	at := rapid.IntRange(0, m.domain-1).Draw(t, "start")
	step := rapid.SampledFrom([]int{1, m.domain - 1, 2, 617}).Draw(t, "step")
	keys := make([]string, rapid.SampledFrom([]int{1, 3, 20, m.domain / 3, m.domain - 2}).Draw(t, "count"))
	for i := range keys {
		keys[i] = keyOf((at + i*step) % m.domain)
	}
	return keys
}

func (m *machine) checkLookup(t *rapid.T, key string, got int, gotFound bool) (int, bool) {
	i, found := m.model.find(key)
	if found != gotFound || found && got != m.model[i].value || !found && got != 0 {
		t.Fatalf("key %q gave %d, %v", key, got, gotFound)
	}
	return i, found
}

func (m *machine) set(t *rapid.T) {
	for _, key := range m.drawRun(t) {
		m.writes++
		old, replaced := m.tree.Set(key, m.writes%3)
		if i, found := m.checkLookup(t, key, old, replaced); found {
			m.model[i].value = m.writes % 3
		} else {
			m.model = slices.Insert(m.model, i, pair{key, m.writes % 3})
		}
	}
}

func (m *machine) delete(t *rapid.T) {
	for _, key := range m.drawRun(t) {
		old, deleted := m.tree.Delete(key)
		if i, found := m.checkLookup(t, key, old, deleted); found {
			m.model = slices.Delete(m.model, i, i+1)
		}
	}
}

func (m *machine) read(t *rapid.T) {
	key := m.drawKey(t)
	got, found := m.tree.Get(key)
	i, _ := m.checkLookup(t, key, got, found)
	if rank := m.tree.Rank(key); rank != i {
		t.Fatalf("Rank(%q) = %d, want %d", key, rank, i)
	}
	if i < m.tree.Len() {
		if key, value := m.tree.KeyAt(i), m.tree.At(i); (pair{key, value}) != m.model[i] {
			t.Fatalf("At(%d) = %q, %d", i, key, value)
		}
	}
}

func (m *machine) snapshot(t *rapid.T) {
	now := version{m.tree.Snapshot(), slices.Clone(m.model)}
	checkDiff(t, m.past[len(m.past)-1], now)
	checkDiff(t, now, m.drawVersion(t))
	m.past = append(m.past, now)
}

func (m *machine) drawVersion(t *rapid.T) version {
	return m.past[rapid.IntRange(0, len(m.past)-1).Draw(t, "version")]
}

func (m *machine) fork(t *rapid.T) {
	v := m.drawVersion(t)
	m.tree, m.model = v.snapshot.Edit(), slices.Clone(v.model)
}

func (m *machine) open(*rapid.T) {
	m.cursors = append(m.cursors, &trackedCursor{m.tree.Cursor(), slices.Clone(m.model), -1})
}

func (m *machine) drawCursor(t *rapid.T) int {
	if len(m.cursors) == 0 {
		m.open(t)
	}
	return rapid.IntRange(0, len(m.cursors)-1).Draw(t, "cursor")
}

func (m *machine) close(t *rapid.T) {
	i := m.drawCursor(t)
	m.cursors[i].Close()
	m.cursors[i].Close()
	m.cursors = slices.Delete(m.cursors, i, i+1)
}

func (m *machine) move(t *rapid.T) {
	c, key := m.cursors[m.drawCursor(t)], m.drawKey(t)
	rank, _ := c.model.find(key)
	expect := func(valid bool, at int) {
		c.at = at
		if valid != (0 <= at && at < len(c.model)) || valid != (c.leaf != nil) || valid && (pair{c.Key(), c.Value()}) != c.model[at] {
			t.Fatalf("the cursor is not at rank %d of %d", at, len(c.model))
		}
	}
	switch rapid.SampledFrom([]string{"stay", "first", "last", "ge", "lt", "rank"}).Draw(t, "seek") {
	case "first":
		expect(c.SeekRank(0), 0)
	case "last":
		expect(c.SeekRank(len(c.model)-1), len(c.model)-1)
	case "ge":
		expect(c.SeekGE(key), rank)
	case "lt":
		expect(c.SeekLT(key), rank-1)
	case "rank":
		expect(c.SeekRank(rank), rank)
	}
	move, step := c.Next, 1
	if rapid.Bool().Draw(t, "backward") {
		move, step = c.Prev, -1
	}
	for range rapid.IntRange(0, 300).Draw(t, "steps") {
		at := -1
		if c.leaf != nil {
			at = c.at + step
		}
		expect(move(), at)
	}
}

func TestTreeMatchesSortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{domain: rapid.SampledFrom([]int{6, 60, 600, 5000}).Draw(t, "domain"), past: []version{{}}}
		t.Repeat(map[string]func(*rapid.T){
			"set": m.set, "set more": m.set, "delete": m.delete, "read": m.read,
			"snapshot": m.snapshot, "fork": m.fork, "open": m.open, "close": m.close, "move": m.move,
			"": func(t *rapid.T) { checkContent(t, Snapshot[int]{m.tree.root}, m.model) },
		})
		for _, v := range m.past {
			checkContent(t, v.snapshot, v.model)
		}
		for _, c := range m.cursors {
			checkContent(t, Snapshot[int]{c.root}, c.model)
		}
	})
}

func TestAllKeepsItsViewUnderWrites(t *testing.T) {
	tree, seen := build(shuffled(500)), 0
	for key := range tree.All() {
		tree.Delete(key)
		tree.Set(key+"\xff", 0)
		seen++
	}
	if seen != 500 {
		t.Errorf("saw %d of 500 entries", seen)
	}
}

func TestSnapshotsAreReadWhileTheTreeChanges(t *testing.T) {
	tree := build(shuffled(1000))
	var readers sync.WaitGroup
	for round := range 10 {
		snapshot := tree.Snapshot()
		readers.Go(func() {
			for key, value := range snapshot.All() {
				if round > 0 && value != round {
					t.Errorf("snapshot %d has %d under %q", round, value, key)
				}
			}
		})
		for key := range tree.All() {
			tree.Set(key, round+1)
		}
	}
	readers.Wait()
}

func TestOrderedInsertsFillLeaves(t *testing.T) {
	for _, order := range [][]int{ascending(8192), descending(8192)} {
		if _, leaves := checkNode(t, build(order).root, leftEdge|rightEdge); leaves != 8192/maxSlots {
			t.Errorf("starting at %d made %d leaves", order[0], leaves)
		}
	}
}

func TestAllocations(t *testing.T) {
	tree := build(ascending(2000)) // three levels
	present, absent := keyOf(1000), []byte(keyOf(1001))
	for _, test := range []struct {
		name string
		want float64
		run  func()
	}{
		{"lookups", 0, func() {
			tree.Get(string(absent))
			tree.Rank(string(absent))
			c := tree.Cursor()
			c.SeekGE(string(absent))
			c.SeekLT(string(absent))
			c.Close()
		}},
		{"delete of an absent key", 0, func() { tree.Snapshot(); tree.Delete(string(absent)) }},
		{"write after a closed cursor", 0, func() { c := tree.Cursor(); c.Close(); tree.Set(present, 1) }},
		{"write after a broken loop", 0, func() {
			for range tree.Values() {
				break
			}
			tree.Set(present, 1)
		}},
		{"writes under a cursor", 3, func() { c := tree.Cursor(); tree.Set(present, 1); tree.Set(present, 2); c.Close() }},
		{"writes after a snapshot", 3, func() { tree.Snapshot(); tree.Set(present, 1); tree.Set(present, 2) }},
	} {
		if got := testing.AllocsPerRun(20, test.run); got != test.want {
			t.Errorf("%s: %v allocations, want %v", test.name, got, test.want)
		}
	}
}

func TestTinyTreesAreSmall(t *testing.T) {
	keys := []string{"a", "b", "c"}
	for n, limit := range []int64{0, 80, 112, 176} {
		trees := make([]Tree[int], 10_000)
		start := liveBytes()
		for i := range trees {
			for _, key := range keys[:n] {
				trees[i].Set(key, 0)
			}
		}
		if each := (liveBytes() - start) / int64(len(trees)); each > limit {
			t.Errorf("a tree of %d entries takes %d bytes, want at most %d", n, each, limit)
		}
		runtime.KeepAlive(trees)
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func Example() {
	var tree Tree[int]
	tree.Set("ant", 1)
	tree.Set("bee", 2)
	before := tree.Snapshot()
	tree.Delete("ant")
	tree.Set("cow", 3)
	for edit := range Diff(before, tree.Snapshot(), func(a, b int) bool { return a == b }) {
		fmt.Println(edit.Key(), edit.InOld, edit.InNew)
	}
	// Output:
	// ant true false
	// cow false true
}
