package patch

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

// The rows far from the writes have no cells, so reading one of them panics.
func TestKeyedDiffReadsOnlyWhatChanged(t *testing.T) {
	const size = 20_000
	var rows tree
	for id := range size {
		put(&rows, id, id, nil)
	}
	for _, id := range []int{100, 101, 102, 15_000} {
		put(&rows, id, id, row(id))
	}
	before := rows.Snapshot()
	rows.Delete(key(100, 100))
	put(&rows, 15_000, 100, row(-1))
	after := rows.Snapshot()

	nest := func(l value.List) Result { return keyed("j*", list(item{row: row(listDoc(value.ArrayList, l))})) }
	for want, pair := range map[string][2]Result{
		`move /100 /14999; replace /14999/v -1`:           {keyed("v", before), keyed("v", after)},
		`move /0/j/100 /0/j/14999; replace /0/j/14999 -1`: {nest(before), nest(after)},
	} {
		if got := describe(Diff(pair[0], pair[1])); got != want || Equal(pair[0], pair[1]) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// scenario is a large rerun, in which each number stands for a row.
type scenario struct {
	name          string
	before, after []int32
	maxOps        int
}

func scenarios(size int) []scenario {
	random := rand.New(rand.NewPCG(1, 2))
	fill := func(f func(i int) int) []int32 {
		s := make([]int32, size)
		for i := range s {
			s[i] = int32(f(i))
		}
		return s
	}
	shuffle := func(s []int32) []int32 {
		s = slices.Clone(s)
		random.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
		return s
	}
	without := func(s []int32, every int) (rest []int32) {
		for chunk := range slices.Chunk(s, every) {
			rest = append(rest, chunk[1:]...)
		}
		return rest
	}
	distinct := fill(func(i int) int { return i })
	few := fill(func(int) int { return random.IntN(3) })
	mixed := fill(func(i int) int { return i * min(i%4, 1) })
	sparse := fill(func(int) int { return random.IntN(200) / 199 })
	return []scenario{
		{"distinct rows reshuffled", distinct, shuffle(distinct), size},
		{"duplicates reshuffled", few, shuffle(few), size / 3},
		{"long runs reshuffled", sparse, shuffle(sparse), size / 50},
		{"scattered deletes among duplicates", few, without(few, 20), size / 19},
		{"a block deleted among duplicates", few, few[300 : size-1], 301},
		{"one row moves through duplicates", append([]int32{9}, few...), append(slices.Clone(few), 9), 1},
		{"a block moves", mixed, slices.Concat(mixed[size/10:], mixed[:size/10]), size / 10},
	}
}

func numbered(numbers []int32) Result {
	rows := make([]value.Row, len(numbers))
	for i, n := range numbers {
		rows[i] = row(int(n), "title")
	}
	return rerun("n title", rows...)
}

func TestLargeRerunsGiveSmallPatches(t *testing.T) {
	for _, s := range scenarios(100_000) {
		if ops := Diff(numbered(s.before), numbered(s.after)); len(ops) > s.maxOps {
			t.Errorf("%s: %d operations, want at most %d", s.name, len(ops), s.maxOps)
		}
	}
}

func TestSearchesThatAreCutShortStayCorrect(t *testing.T) {
	for _, s := range scenarios(2000) {
		before, after := numbered(s.before), numbered(s.after)
		if describe(check(t, before, after)) != describe(Diff(before, after)) {
			t.Errorf("%s: two runs gave two patches", s.name)
		}
	}
}

func BenchmarkRerun(b *testing.B) {
	for _, s := range scenarios(100_000) {
		b.Run(s.name, func(b *testing.B) {
			before, after := numbered(s.before), numbered(s.after)
			var ops []Op
			for b.Loop() {
				ops = Diff(before, after)
			}
			b.ReportMetric(float64(len(ops)), "operations")
		})
	}
}

func BenchmarkKeyed(b *testing.B) {
	const size = 100_000
	var rows tree
	for id := range size {
		put(&rows, id, id, row(id, "title"))
	}
	before := keyed("id title", rows.Snapshot())
	run := func(name string, write func(*tree)) {
		b.Run(name, func(b *testing.B) {
			rows := before.Rows.Edit()
			write(&rows)
			after := keyed("id title", rows.Snapshot())
			for b.Loop() {
				Diff(before, after)
			}
		})
	}
	move := func(t *tree, id, order int) {
		it, _ := t.Delete(key(id, id))
		put(t, order, id, it.Row())
	}
	run("one cell", func(t *tree) { put(t, 500, 500, row(500, "other")) })
	run("one move", func(t *tree) { move(t, 500, 90_000) })
	run("every row moves", func(t *tree) {
		for id := range size {
			move(t, id, id*7919%size)
		}
	})
}
