package flow_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/flow"
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, part string) {
	if t.Helper(); err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one with %q", err, part)
	}
}

func TestEveryVersionOfAMapStaysAndDiffs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	versions, models := []flow.Map[int, string]{{}}, []map[int]string{{}}
	for range 2000 {
		from := max(0, len(versions)-1-random.IntN(2)*random.IntN(3)) // history may fork
		m, model, key := versions[from], maps.Clone(models[from]), random.IntN(400)-200
		if random.IntN(3) == 0 {
			m = m.Delete(key)
			delete(model, key)
		} else {
			model[key] = fmt.Sprint("v", random.IntN(2))
			m = m.Set(key, model[key])
		}
		versions, models = append(versions, m), append(models, model)
	}
	for i, m := range versions {
		keys := slices.Sorted(maps.Keys(models[i]))
		for at, key := range keys {
			k, v := m.At(at)
			if got, found := m.Get(key); k != key || v != models[i][key] || got != v || !found || m.Len() != len(keys) {
				t.Fatalf("version %d has %d: %s at %d", i, k, v, at)
			}
		}
		other := random.IntN(len(versions))
		patched := maps.Clone(models[other])
		for e := range m.Diff(versions[other]) {
			if old, had := patched[e.Key]; old != e.Old || had != e.InOld || e.Old == e.New {
				t.Fatalf("got %+v", e)
			} else if patched[e.Key] = e.New; !e.InNew {
				delete(patched, e.Key)
			}
		}
		if !maps.Equal(patched, models[i]) || !maps.Equal(maps.Collect(m.All()), patched) {
			t.Fatalf("the diff from %d to %d is wrong", other, i)
		}
	}
}

// wantOrder takes distinct keys in order.
func wantOrder[K comparable](t *testing.T, keys ...K) {
	t.Helper()
	var m flow.Map[K, int]
	for i, key := range slices.Backward(keys) {
		m = m.Set(key, i)
	}
	for i := range keys {
		if m.Len() != len(keys) {
			t.Fatalf("%v has only %d keys", keys, m.Len())
		} else if key, at := m.At(i); at != i {
			t.Errorf("%v is at %d in %v", key, i, keys)
		}
	}
}

func TestKeysSortAsTheirValues(t *testing.T) {
	type pair struct {
		name string
		n    flow.Desc[int8]
	}
	type stamp struct{ at time.Time }
	wantOrder(t, math.MinInt64, -1, 0, 255, 256, int64(math.MaxInt64))
	wantOrder(t, 0, 1, 1<<63-1, 1<<63, uint64(math.MaxUint64))
	wantOrder(t, math.Inf(-1), -1.5, 0, 1e-300, 1, 1e300)
	wantOrder(t, "", "\x00", "\x00\x00", "a", "a\x00", "ab", "\xff")
	wantOrder(t, flow.Descending("ab"), flow.Descending("a"), flow.Descending(""))
	wantOrder(t, false, true)
	wantOrder(t, [2]byte{0, 255}, [2]byte{1, 0})
	wantOrder(t, pair{"a", flow.Descending[int8](9)}, pair{"a", flow.Descending[int8](-9)}, pair{"ab", flow.Descending[int8](100)})
	wantOrder(t, stamp{}, stamp{time.Unix(5, 0).In(time.FixedZone("", 3600))}, stamp{time.Unix(5, 1).UTC()},
		stamp{time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)})

	defer func() { wantError(t, fmt.Errorf("%v", recover()), "*int has no order") }()
	flow.Map[*int, int]{}.Set(nil, 1)
}

func TestChangedIsNeverDeep(t *testing.T) {
	type value struct {
		on    bool
		text  string
		f     float64
		list  []int
		inner flow.Map[int, int]
	}
	base := value{true, "text", math.NaN(), []int{1}, flow.Map[int, int]{}.Set(1, 1)}
	old := flow.Map[int, value]{}.Set(0, base)
	for i, c := range []struct {
		change  func(*value)
		changed bool
	}{
		{func(*value) {}, false},
		{func(v *value) { v.text = strings.Clone(v.text) }, false},
		{func(v *value) { v.inner = v.inner.Delete(2) }, false},
		{func(v *value) { v.on = false }, true},
		{func(v *value) { v.list = v.list[:0] }, true},
		{func(v *value) { v.list = []int{1} }, true},
		{func(v *value) { v.inner = v.inner.Set(1, 1) }, true},
	} {
		next := base
		c.change(&next)
		if edits := slices.Collect(old.Set(0, next).Diff(old)); len(edits) > 0 != c.changed {
			t.Errorf("change %d gave %v", i, edits)
		}
	}
}

func TestMapAsJSON(t *testing.T) {
	const want = `[{"key":[1,2],"value":"b"},{"key":[2,0],"value":"a"}]`
	var m flow.Map[[2]int, string]
	must(t, json.Unmarshal([]byte(`[{"key":[2,0],"value":"a"},{"key":[1,2],"value":"b"}]`), &m))
	text, err := json.Marshal(m)
	empty, other := json.Marshal(flow.Map[int, int]{})
	if must(t, cmp.Or(err, other)); string(text) != want || string(empty) != "[]" {
		t.Errorf("got %s and %s", text, empty)
	}
}
