package verify

import (
	"testing"

	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

func TestEachColdCheckBuildsAView(t *testing.T) {
	c, err := Open(t.Context(), store.Memory, 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Exec(t.Context(), "CREATE TABLE t AS SELECT 1 AS x", sqlite.Args{}); err != nil {
		t.Fatal(err)
	}
	w := c.Watch(Query{SQL: "SELECT x FROM t; /* unended"})
	if m, err := w.Check(t.Context()); m != nil || err != nil {
		t.Fatal(m, err)
	}
	for range 2 {
		if m, err := w.CheckCold(t.Context()); m != nil || err != nil {
			t.Fatal(m, err)
		}
	}
	if s := c.Stats(); s.Hydrations != 3 || s.Views != 1 {
		t.Errorf("got %+v", s)
	}
}
