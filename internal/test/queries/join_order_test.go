package queries_test

import (
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func joinOrderFixture(t *testing.T) *fixture.Fixture {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + "CREATE INDEX t_a ON t (a);" + fixture.Counting + "INSERT INTO t SELECT x, x, '' FROM c LIMIT 300")
	return f
}

// wantKeyedJoins checks that each of the tables x, y and z but the first is found by a key.
func wantKeyedJoins(f *fixture.Fixture, from string) {
	f.T.Helper()
	query := "SELECT x.id, y.id, z.id FROM " + from + " ORDER BY 1, 2, 3"
	if plan := f.PlanText(query); strings.Contains(plan, "no equality") {
		f.T.Errorf("it has a join with no key:\n%s", plan)
	}
	f.WantExact(f.MustRead(query), query)
}

func TestATableThatIsTiedToTwoOthersAtOnceComesAfterThem(t *testing.T) {
	f := joinOrderFixture(t)
	for _, first := range []string{
		"t", "(SELECT * FROM t WHERE s = '')", "(SELECT * FROM t WHERE id > 3)",
		"(SELECT id FROM t GROUP BY a)", "(SELECT t.id FROM t LEFT JOIN t u ON u.id = t.a)",
	} {
		for _, tie := range []string{"x.id = y.a + z.a", "(x.id = y.a OR x.id = z.id)"} {
			wantKeyedJoins(f, first+" x, t y, t z WHERE y.id = z.a AND "+tie)
		}
	}
}

func TestATieThatCannotLookATableUpCountsAsACross(t *testing.T) {
	f := joinOrderFixture(t)
	for _, test := range []string{"x.a - y.a = 5", "x.a <> y.a"} {
		wantKeyedJoins(f, "t x, t y, t z WHERE y.id = z.a AND x.id = y.a + z.a AND "+test)
	}
}

// In any other order, each would hold a join or a table.
func TestAnOrderThatLooksEachTableUpIsKept(t *testing.T) {
	f := joinOrderFixture(t)
	for _, from := range []string{
		"t x JOIN t y ON y.a BETWEEN x.id AND x.a JOIN t z ON z.id = y.a WHERE x.id = y.a + z.a",
		"t x JOIN t y ON y.id = x.a OR y.id = x.id JOIN t z ON z.id = y.a WHERE x.id = y.a + z.a",
	} {
		if plan := f.PlanText("SELECT x.id FROM " + from); strings.Contains(plan, "arrange") {
			t.Errorf("the plan is\n%s", plan)
		}
	}
}

// A join by IS holds both its sides, so it must not come after one that multiplies the rows.
func TestAJoinByIsKeepsItsTurnBeforeAnOr(t *testing.T) {
	f := joinOrderFixture(t)
	plan := f.PlanText("SELECT z.id FROM t x JOIN t y ON y.a IS x.id JOIN t z ON x.id = z.a OR x.id = z.id")
	if or, is := strings.Index(plan, " OR "), strings.Index(plan, "IS NULL"); or < 0 || is < or {
		t.Errorf("the plan is\n%s", plan)
	}
}

// That costs little, and the other order would hold the whole join.
func TestAFewRowsAreCrossedWithATable(t *testing.T) {
	f := joinOrderFixture(t)
	for _, first := range []string{
		"t WHERE id = 6", "t WHERE 6 = a", "t WHERE id IS 6", "t WHERE id IN (6, 8)", "(SELECT max(id) id FROM t)", "t LIMIT 2",
	} {
		query := "SELECT y.id FROM (SELECT * FROM " + first + ") x, t y, t z WHERE y.id = z.a AND x.id = y.a + z.a"
		sub := f.SubscribeAs(freshet.Incremental, query)
		if held := fixture.LiveBytes(sub.Footprint()); held > 10_000 {
			t.Errorf("from %s, it holds %d bytes", first, held)
		}
	}
}

func TestAFullJoinThatIsTestedOnOneSideIsOneSided(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + "INSERT INTO t (id, a) VALUES (1, 2), (2, 7), (3, NULL)")
	query := "SELECT x.id, y.id FROM t x FULL JOIN t y ON y.id = x.a JOIN t z ON z.id = x.id ORDER BY 1"
	if plan := f.PlanText(query); strings.Contains(plan, "full join") || !strings.Contains(plan, "left join") {
		t.Errorf("the plan is\n%s", plan)
	}
	f.WantExact(f.MustRead(query), query)
}

func TestAChainOfLookupsWithExistsHoldsNoTable(t *testing.T) {
	if plan := tiedRows(t).PlanText(fixture.JoinsWithExists("*", 8)); strings.Contains(plan, "arrange") {
		t.Errorf("the plan is\n%s", plan)
	}
}
