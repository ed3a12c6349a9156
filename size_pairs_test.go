package freshet_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
)

var pairStride = flag.Int("stride", 17, "test only one in this many pairs of levels")

// levelKinds each make the columns id and a from the level below, which % stands for. None adds or drops many rows.
func levelKinds() (kinds []string) {
	for _, join := range []string{"JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"} {
		for _, on := range []string{"t.id = v.id", "t.id = v.id + 0", "t.a = v.a AND t.id BETWEEN v.id AND v.id"} {
			kinds = append(kinds, "SELECT v.id, t.a FROM % v "+join+" t ON "+on)
		}
	}
	return append(kinds,
		"SELECT t.id, v.a FROM t LEFT JOIN % v ON t.id = v.id",
		"SELECT t.id, v.a FROM t JOIN % v ON t.id = v.id OR t.id = -v.a",
		"SELECT v.id, v.a FROM % v JOIN t ON t.id BETWEEN v.id AND v.id",
		"SELECT * FROM % v WHERE a IN (SELECT id FROM t)",
		"SELECT * FROM % v WHERE a + 0 IN (SELECT id FROM t WHERE id > 0)",
		"SELECT * FROM % v WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.id = -v.a)",
		"SELECT * FROM % v WHERE id = 3 OR EXISTS (SELECT 1 FROM t WHERE t.id = v.id)",
		"SELECT * FROM % v WHERE (SELECT count(*) FROM t WHERE t.a = v.a) >= 0",
		"SELECT * FROM % v WHERE a <= (SELECT max(id) FROM t)",
		"SELECT id, (SELECT a FROM t WHERE t.id = v.id AND t.a <= v.a + 5) a FROM % v",
		"SELECT id, a FROM t WHERE id IN (SELECT id FROM %)",
		"SELECT id, a FROM t WHERE id > 0 AND EXISTS (SELECT 1 FROM % v WHERE v.id = t.id AND v.a <= t.a + 5)",
		"SELECT id, a FROM t WHERE NOT EXISTS (SELECT 1 FROM % v WHERE v.id = -t.id)",
		"SELECT id, a FROM t WHERE id <= (SELECT max(id) FROM %)",
		"SELECT id, max(a) a FROM % GROUP BY id",
		"SELECT DISTINCT id, a FROM %",
		"SELECT * FROM % ORDER BY id LIMIT 1000",
		"SELECT * FROM % ORDER BY a DESC LIMIT 1000",
		"SELECT id, max(a) OVER (PARTITION BY id) a FROM %",
		"SELECT * FROM % UNION ALL SELECT id, a FROM t WHERE id = -1",
		"SELECT * FROM % UNION SELECT id, a FROM t WHERE id = -1",
		"SELECT * FROM % v WHERE ifnull(a, 0) <= (SELECT max(id) FROM t)",
		"SELECT id, id * EXISTS (SELECT 1 FROM t WHERE t.id = v.a + 0) a FROM % v",
		"SELECT id, id - 1 + row_number() OVER (PARTITION BY id + 0 ORDER BY a) a FROM %",
		"SELECT * FROM % v WHERE id < 60",
		"SELECT * FROM % LIMIT 1000 OFFSET 0",
	)
}

// Two kinds of level take turns, 7, 14 and 28 times. If each costs the same, the last 14 turns add twice what the 7 before them did.
func TestLevelsInTurnsEachCostTheSame(t *testing.T) {
	kinds, pair := levelKinds(), 0
	for i, lower := range kinds {
		for j, upper := range kinds[i:] {
			if pair++; pair%*pairStride == 0 {
				t.Run(fmt.Sprint(i, ",", i+j), func(t *testing.T) { wantLinearTurns(t, lower, upper) })
			}
		}
	}
}

// Each of these pairs needs a rule of its own to stay linear, so it is tested whatever the stride.
func TestLevelsInTurnsWithRulesOfTheirOwn(t *testing.T) {
	kinds := levelKinds()
	for _, pair := range [][2]int{{1, 9}, {13, 13}, {19, 22}, {13, 22}, {29, 31}, {15, 21}, {15, 34}, {12, 34}, {13, 34}, {23, 36}, {27, 35}, {35, 37}} {
		t.Run(fmt.Sprint(pair), func(t *testing.T) { wantLinearTurns(t, kinds[pair[0]], kinds[pair[1]]) })
	}
}

func wantLinearTurns(t *testing.T, lower, upper string) {
	job := largeJob{prepare: func(w *workshop, turns int) func() {
		query := "(SELECT id, a FROM t)"
		for range turns {
			query = "(" + strings.Replace(upper, "%", "("+strings.Replace(lower, "%", query, 1)+")", 1) + ")"
		}
		w.fill(70)
		return func() {
			w.watch("SELECT * FROM " + query)
			w.commit("UPDATE t SET a = 0 WHERE id = 1")
			w.commit("UPDATE t SET a = 1 WHERE id = 1")
		}
	}}
	var work, held [3]int64
	for i := range work {
		work[i], held[i] = job.cost(t, 7<<i, false)
	}
	growth := func(c [3]int64) float64 { return float64(c[2]-c[1]) / 2 / float64(max(c[1]-c[0], c[0]/10)) }
	const mostLinear = 1.4 // since the first levels may be cheaper
	if growth(work) > mostLinear || growth(held) > mostLinear {
		t.Errorf("with %s\nunder %s\nthe work came to %v, and the bytes to %v", lower, upper, work, held)
	}
}
