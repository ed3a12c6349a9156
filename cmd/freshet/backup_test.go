package main

import (
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestBackup(t *testing.T) {
	f := fixture.EmptyWith(t, freshet.Options{Collations: map[string]func(string) string{"own": func(s string) string { return s }}})
	f.Exec("CREATE TABLE t (x COLLATE own UNIQUE); INSERT INTO t (rowid, x) VALUES (7, 'a')")
	to := filepath.Join(t.TempDir(), "copy.db")
	backUp := func(ctx context.Context, from string) error {
		return run(ctx, []string{"backup", from, to}, nil, io.Discard, io.Discard)
	}
	interrupted, cancel := f.Cancellable()
	cancel()
	fixture.WantMessage(t, backUp(interrupted, f.Path), "no backup")
	fixture.WantIs(t, backUp(f.Ctx, f.Path+".missing"), fs.ErrNotExist)
	fixture.Must(t, backUp(f.Ctx, f.Path))
	fixture.WantIs(t, backUp(f.Ctx, f.Path), fs.ErrExist)
	fixture.WantAnswer(t, fixture.Plain(t, to), "SELECT rowid || x FROM t NOT INDEXED", "7a")
}
