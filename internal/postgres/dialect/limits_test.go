package dialect

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/query"
)

// anyTable describes a database in which every name is a table with the same columns.
func anyTable(view string) string {
	if view == pgschema.DatabaseView {
		return pgschema.CreateView(view, pgschema.Database{SearchPath: []string{"public"}})
	} else if !strings.HasPrefix(view, pgschema.Prefix+"relation") {
		return ""
	}
	table := pgschema.Relation{Table: "t", Primary: []int{0}}
	for _, c := range []types.Field{
		{Name: "id", Type: int4Type}, {Name: "author", Type: int4Type}, {Name: "votes", Type: exactType}, {Name: "name", Type: textType},
		{Name: "title", Type: textType}, {Name: "tags", Type: types.ArrayOf(textType)}, {Name: "prefs", Type: types.Of(types.JSONB)},
	} {
		table.Columns = append(table.Columns, pgschema.Column{Name: c.Name, Stored: c.Name, Type: c.Type})
	}
	return pgschema.CreateView(view, table)
}

func TestAQueryPastTheLimitsIsRefused(t *testing.T) {
	nest := func(before, inner, after string, n int) string {
		return strings.Repeat(before, n) + inner + strings.Repeat(after, n)
	}
	for name, expression := range map[string]string{
		"prefixes":          nest("NOT ", "true", "", 100_000),
		"brackets":          nest("ARRAY[", "1", "]", 100_000),
		"a chain":           nest("", "id", " + id", 10_000),
		"repeated operands": nest("(", "(id > 1)", " BETWEEN false AND true)", 60),
		"subqueries":        nest("(SELECT ", "id", " FROM t)", 900),
	} {
		if _, err := (Postgres{}).Translate("SELECT "+expression+" FROM t", anyTable, false); !errors.Is(err, query.ErrTooLarge) {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}

func TestALongListIsTranslated(t *testing.T) {
	for _, condition := range []string{"id IN (0" + strings.Repeat(", 7", 30_000) + ")", "id = 0" + strings.Repeat(" OR id = 7", 5000)} {
		if _, err := (Postgres{}).Translate("SELECT id FROM t WHERE "+condition, anyTable, false); err != nil {
			t.Errorf("%.20s: %v", condition, err)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, file := range []string{"expressions", "relations", "refusals"} {
		text, err := os.ReadFile("testdata/" + file + ".txt")
		if err != nil {
			f.Fatal(err)
		}
		for sql := range strings.SplitSeq(string(text), ";") {
			if start := strings.Index(sql, "SELECT"); start >= 0 {
				f.Add(sql[start:])
			}
		}
	}
	f.Add("SELECT \x99 A 0")
	f.Fuzz(func(t *testing.T, sql string) {
		_, err := (Postgres{}).Translate(sql, anyTable, true)
		if fault, ok := errors.AsType[*query.Error](err); err != nil && (!ok || fault.Cause == nil || fault.Offset > len(sql)) {
			t.Errorf("%q: %v", sql, err)
		}
	})
}
