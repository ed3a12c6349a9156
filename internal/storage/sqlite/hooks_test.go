package sqlite

import (
	"slices"
	"strings"
	"testing"

	lib "modernc.org/sqlite/lib"
)

type reliability struct {
	Hooks
	events []bool
}

func (r *reliability) Row(e *RowEvent) { r.events = append(r.events, e.Reliable()) }
func (r *reliability) Commit()         {}

// No SQL reaches sqlite3_blob_write, so the test calls it.
func TestBlobWriteIsNotReliable(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(t)")
	hooks := &reliability{}
	if err := c.SetHooks(hooks); err != nil {
		t.Fatal(err)
	}
	exec(t, c, "INSERT INTO t VALUES (x'00')")
	name, _ := cString(c.tls, "t")
	defer lib.Xsqlite3_free(c.tls, name)
	if err := c.check(lib.Xsqlite3_blob_open(c.tls, c.db, c.main, name, name, 1, 1, c.out)); err != nil {
		t.Fatal(err)
	}
	blob := *at[uintptr](c.out)
	lib.Xsqlite3_blob_write(c.tls, blob, name, 1, 0)
	lib.Xsqlite3_blob_close(c.tls, blob)
	if !slices.Equal(hooks.events, []bool{true, false}) {
		t.Errorf("an insert and a blob write were reliable: %v", hooks.events)
	}
}

func TestNoTableCanHideTheSentinel(t *testing.T) {
	c := open(t, ":memory:", Config{})
	if err := c.Exec(`CREATE TABLE "` + sentinelName + `"(a)`); err == nil || !strings.Contains(err.Error(), "reserved") {
		t.Errorf("got %v", err)
	}
}
