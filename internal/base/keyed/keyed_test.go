package keyed

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

type item struct{ key string }

func (i *item) HashKey() string { return i.key }

func TestSetMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set Set[*item]
		model := map[string]*item{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(-60, 60), 0, 600).Draw(t, "steps") {
			key := strconv.Itoa(max(n, -n))
			if n >= 0 {
				added := &item{key}
				if old := set.Put(added); old != model[key] {
					t.Fatalf("Put(%s) replaced %v, want %v", key, old, model[key])
				}
				model[key] = added
			} else if model[key] != nil {
				set.Delete(model[key])
				delete(model, key)
			}
			for k := range 61 {
				if key := strconv.Itoa(k); set.Get([]byte(key)) != model[key] || set.Len() != len(model) {
					t.Fatalf("the set and the map disagree on %s", key)
				}
			}
		}
	})
}

func TestSetShrinks(t *testing.T) {
	var set Set[*item]
	var items []*item
	for i := range 10_000 {
		items = append(items, &item{strconv.Itoa(i)})
		set.Put(items[i])
	}
	for _, i := range items {
		set.Delete(i)
	}
	if len(set.slots) != fewestSlots {
		t.Errorf("an empty set has %d slots", len(set.slots))
	}
}
