package patch

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet/freshet/internal/data/value"
)

// The domains are tiny, and full of different spellings of one value.
var (
	scalars = row(nil, 0, 1, 1.0, 0.0, math.Copysign(0, -1), math.Inf(1), "1", "\xff", "\ufffd", "true", "[1, 0]",
		value.NewJSON("1"), value.NewJSON("1e0"), value.NewJSON("-0.0"), value.NewJSON("null"), value.NewJSON("true"),
		value.NewJSON("9.0e+999"), value.NewJSON("99999999999999999999"), value.NewJSON(`"1"`), value.NewJSON(`{"a":0,"a":1}`))
	memberNames = []string{"a", "b", "~/", "\xfe", "\xff"}
)

// mutator makes new versions of values, which share structure with the old ones.
type mutator struct {
	*rand.Rand
	scalars value.Row
}

func (m mutator) name() string { return memberNames[m.IntN(len(memberNames))] }

func (m mutator) value(v value.Value, depth int) value.Value {
	var doc struct {
		value.Layout
		Members value.Row
		List    value.List
	}
	switch {
	case v.Doc() != nil && m.IntN(8) == 0:
		return value.NewJSON(v.Bytes())
	case v.Doc() != nil && m.IntN(8) > 0:
		doc.Layout, doc.Members, doc.List = *v.Doc().Layout, v.Doc().Members(), v.Doc().List
	case depth == 0 || m.IntN(3) == 0:
		return m.scalars[m.IntN(len(m.scalars))]
	default:
		doc.Form = value.Form(m.IntN(4))
	}
	member := func(v value.Value) value.Value { return m.value(v, depth-1) }
	switch doc.Form {
	case value.ArrayList:
		doc.List = m.list(doc.List, row(nil), func(r value.Row) value.Row { return row(member(r[0])) })
	case value.ObjectList:
		doc.List = m.list(doc.List, row(nil, nil), func(r value.Row) value.Row {
			return row([]any{r[0], r[0], m.name(), m.name(), nil}[m.IntN(5)], member(r[1]))
		})
	default:
		doc.Keys, doc.Members = slices.Clone(doc.Keys), slices.Clone(doc.Members)
		for range 2 {
			i := m.IntN(len(doc.Members) + 1)
			if i == len(doc.Members) {
				doc.Members = append(doc.Members, value.Value{})
				if doc.Form == value.Object {
					doc.Keys = append(doc.Keys, m.name())
				}
			}
			doc.Members[i] = member(doc.Members[i])
		}
	}
	made := doc.Of(doc.Members)
	if made.List = doc.List; m.IntN(16) == 0 {
		return value.NewDoc(made).Plain()
	}
	return value.NewDoc(made)
}

func (m mutator) list(l value.List, blank value.Row, change func(value.Row) value.Row) value.List {
	t := l.Edit()
	for range 1 + m.IntN(4) {
		order, id := m.IntN(4), m.IntN(12)
		if t.Len() == 0 || m.IntN(3) == 0 {
			put(&t, order, id, change(blank))
			continue
		}
		rank := m.IntN(t.Len())
		k, it := t.KeyAt(rank), t.At(rank)
		if m.IntN(3) == 0 {
			t.Set(k, value.NewItem(change(it.Row()), it.Identity()))
			continue
		}
		t.Delete(k)
		switch m.IntN(4) {
		case 0:
			put(&t, order, id, it.Row())
		case 1:
			put(&t, order, int(k[7]), it.Row())
		case 2:
			put(&t, order, int(k[7]), change(it.Row()))
		}
	}
	return t.Snapshot()
}

func TestPatchesRebuildTheResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.IntRange(0, len(scalars)-1).Draw(t, "first scalar")
		last := rapid.IntRange(first, len(scalars)-1).Draw(t, "last scalar")
		m := mutator{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), scalars[first : last+1]}
		depth := rapid.IntRange(0, 3).Draw(t, "depth")
		layouts := rapid.SampledFrom([][]string{{"a"}, {"a*"}, {"a b*"}, {"a* b", "a b*"}}).Draw(t, "columns")
		versions := []Result{keyed(layouts[0], value.List{})}
		for range rapid.IntRange(1, 40).Draw(t, "versions") {
			rows := m.list(versions[len(versions)-1].Rows, row(nil, nil), func(r value.Row) value.Row {
				r, i := slices.Clone(r), m.IntN(len(r))
				r[i] = m.value(r[i], depth)
				return r
			})
			after := keyed(layouts[m.IntN(len(layouts))], rows)
			for _, before := range []Result{versions[len(versions)-1], versions[m.IntN(len(versions))]} {
				check(t, before, after)
				before.Keys = nil
				check(t, before, after)
			}
			versions = append(versions, after)
		}
	})
}

// Each write inserts, deletes, moves or changes one row, or moves and changes it.
func TestPatchSizeFollowsTheWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 200).Draw(t, "size")
		distinct := rapid.SampledFrom([]int{1, 2, 10, 1000}).Draw(t, "distinct rows")
		items := make([]item, size)
		for id := range items {
			items[id] = item{10 * id, id, row(id*id%distinct, 0)}
		}
		before, budget := keyed("a b", list(items...)), 0
		rows := before.Rows.Edit()
		for range rapid.IntRange(1, 8).Draw(t, "writes") {
			it := &items[rapid.IntRange(0, size-1).Draw(t, "row")]
			rows.Delete(key(it.order, it.id))
			switch rapid.IntRange(0, 3).Draw(t, "write") {
			case 0:
				budget++
				continue
			case 1:
				it.row = row(it.row[0], 1)
			case 2:
				it.row = row(it.row[0], 1)
				budget++
				fallthrough
			case 3:
				it.order = rapid.IntRange(0, 10*size).Draw(t, "order")
			}
			budget++
			put(&rows, it.order, it.id, it.row)
		}
		after := keyed("a b", rows.Snapshot())
		if ops := check(t, before, after); len(ops) > budget {
			t.Fatalf("keyed: more than %d operations: %s", budget, describe(ops))
		}
		after.Keys = nil
		if ops := check(t, before, after); len(ops) > 2*budget {
			t.Fatalf("rerun: more than %d operations: %s", 2*budget, describe(ops))
		}
	})
}
