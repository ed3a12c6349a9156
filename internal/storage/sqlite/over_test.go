package sqlite

import (
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

// show prints rows with their storage classes, or the error.
func show(rows []value.Row, err error) string {
	if err != nil {
		return err.Error()
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, v := range row {
			cells[j] = v.String()
		}
		lines[i] = strings.Join(cells, " ")
	}
	return strings.Join(lines, "; ")
}

func TestOver(t *testing.T) {
	text, integer := value.NewText, value.NewInt
	doc := value.NewDoc(value.NewOwnDoc(value.Array, nil, value.Row{integer(1)}))
	wide := make(value.Row, rowsWidth)
	wide[rowsWidth-1] = integer(7)
	c := scratch(t, "CREATE TABLE freshet_rows(c0); INSERT INTO freshet_rows VALUES ('stored')")
	for _, test := range []struct {
		columns string
		table   []value.Row
		want    string
	}{
		{"group_concat(c0, c1)", []value.Row{{text("b"), text("-")}, {text("a"), text("+")}}, "'b+a'"},
		{"rowid, rank() OVER (ORDER BY c0 COLLATE NOCASE DESC)", []value.Row{{text("a")}, {text("B")}, {text("A")}}, "1 1; 0 2; 2 2"},
		{"c0, c0 = ?1", []value.Row{{text("1")}, {integer(1)}, {value.NewReal(1)}, {{}}}, "'1' 0; 1 1; 1.0 1; NULL NULL"},
		{"typeof(c0), hex(c0)", []value.Row{{text("")}, {value.NewBlob("")}, {text("a\x00b")}}, "'text' ''; 'blob' ''; 'text' '610062'"},
		{"json_array(c0)", []value.Row{{doc}}, `'["[1]"]'`},
		{"rowid, c0", []value.Row{{}, nil}, "0 NULL; 1 NULL"},
		{"c511", []value.Row{wide}, "7"},
		{"count(*)", nil, "0"},
		{"sum(c0)", []value.Row{{integer(1 << 62)}, {integer(1 << 62)}}, "integer overflow"},
	} {
		sql := "SELECT " + test.columns + ` FROM "sqlite_freshet_rows" WHERE ?1`
		if got := show(c.Over(sql, value.Row{integer(1)}, test.table)); got != test.want {
			t.Errorf("%s: got %s, want %s", sql, got, test.want)
		}
	}
	if c.lent.rows != nil || len(c.tables[0].cursors) != 0 {
		t.Error("the connection keeps rows alive")
	}
}
