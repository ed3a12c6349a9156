package jsonscan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
)

// operand returns a right side for -> and ->>.
func (g *generator) operand() value.Value {
	switch key := g.pick(usualKeys...); {
	case g.rarely(10):
		return value.NewText(g.pick(oddSteps...) + g.pick("", "]", g.characters()))
	case g.rarely(10):
		return value.Row{value.NewReal(1), value.NewBlob("a"), value.NewInt(int64(g.Uint64())), value.NewInt(-1 << 63)}[g.IntN(4)]
	case g.IntN(3) == 0:
		return value.NewInt(g.Int64N(9) - 4)
	case g.IntN(3) == 0 && key != "":
		return value.NewText(g.pick(key, key, "[0]", "[#-1]", "[0].a[1]"))
	}
	return g.path()
}

func TestNodesMatchSQLite(t *testing.T) {
	eachSeed(t, func(g *generator) error {
		doc, path, operand := g.document(), g.path(), g.operand()
		root := jsonscan.Parse(doc)
		for _, c := range []struct {
			sql    string
			arg    value.Value
			answer func() (value.Value, bool)
		}{
			{"json_extract(?1, ?2)", path, root.Find(path).Value},
			{"jsonb_extract(?1, ?2)", path, root.Find(path).BinaryValue},
			{"json_type(?1, ?2)", path, root.Find(path).Type},
			{"json_array_length(?1, ?2)", path, root.Find(path).ArrayLength},
			{"?1 -> ?2", operand, root.Arrow(operand).JSON},
			{sql: "json(?1)", answer: root.JSON},
			{sql: "jsonb(?1)", answer: root.JSONB},
			{sql: "json_valid(?1)", answer: root.Valid},
		} {
			args := value.Row{doc, c.arg}[:strings.Count(c.sql, "?")]
			got, ok := c.answer()
			if !ok {
				if !g.odd {
					return fmt.Errorf("%s of %v was declined", c.sql, args)
				}
				continue
			}
			want, err := g.conn.Eval("SELECT "+c.sql, args)
			if err != nil {
				return fmt.Errorf("%s of %v fails in SQLite: %w", c.sql, args, err)
			}
			if !same(got, want) {
				return fmt.Errorf("%s of %v is %v (JSON %v), want %v (JSON %v)", c.sql, args, got, got.IsJSON(), want, want.IsJSON())
			}
		}
		return nil
	})
}

func TestValidRejectsWithoutSQLite(t *testing.T) {
	for _, text := range []string{"", " ", "some words", "[1,", `{"a":1}x`, "{a:1}", "[1,]"} {
		if got, ok := jsonscan.Parse(value.NewText(text)).Valid(); !ok || !same(got, value.NewInt(0)) {
			t.Errorf("%q: got %v and %v", text, got, ok)
		}
	}
}
