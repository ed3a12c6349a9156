package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestOpenFailures(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	if err := os.WriteFile(in("text"), []byte(strings.Repeat("not a database\n", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	outsider(t, in("locked"))(simple + "BEGIN; SELECT * FROM t")
	for _, test := range []struct {
		path    string
		opts    Options
		is      error
		message string
	}{
		{"", Options{}, nil, "path is empty"},
		{dir, Options{}, nil, "is a directory"},
		{in("missing"), Options{ReadOnly: true}, fs.ErrNotExist, ""},
		{in("missing"), Options{Synchronous: "sometimes"}, nil, "SOMETIMES"},
		{in("missing/db"), Options{}, fs.ErrNotExist, "directory " + in("missing")},
		{in("text"), Options{}, ErrNotDatabase, ""},
		{in("text"), Options{ReadOnly: true}, ErrNotDatabase, ""},
		{in("locked"), Options{BusyTimeout: time.Millisecond}, ErrLocked, "another connection"},
		{Memory, Options{ReadOnly: true}, nil, "read-only"},
	} {
		_, err := Open(t.Context(), test.path, test.opts)
		if err == nil || test.is != nil && !errors.Is(err, test.is) ||
			!strings.Contains(err.Error(), test.message) || !strings.Contains(err.Error(), test.path) {
			t.Errorf("%q with %+v: %v", test.path, test.opts, err)
		}
	}
	if files := must(os.ReadDir(dir)); len(files) != 2 {
		t.Errorf("failures left %v", files)
	}
}

func TestOpenWithoutPermission(t *testing.T) {
	if os.Getuid() <= 0 {
		t.Skip("needs a Unix user other than root")
	}
	path := tempPath(t)
	outsider(t, path)(simple)
	dir := filepath.Dir(path)
	if err := errors.Join(os.Chmod(path, 0o400), os.Chmod(dir, 0o500)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Chmod(dir, 0o700) })
	for _, path := range []string{path, filepath.Join(dir, "new")} {
		if _, err := Open(t.Context(), path, Options{}); !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", path, err)
		}
	}
	newHarness(t, path, Options{ReadOnly: true}, "SELECT * FROM t")
}

func TestCloseRollsBackAndLeavesOneFile(t *testing.T) {
	path := tempPath(t)
	h := newHarness(t, path, Options{}, simple+insertRow)
	h.snapshot(true).Close()
	lazy := h.snapshot(false)
	h.run("BEGIN; " + insertRow)
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	_, takeErr := h.Take(t.Context(), false)
	_, connErr := lazy.Conn(t.Context())
	_, sessionErr := h.NewSession(t.Context())
	_, _, execErr := h.Exec(t.Context(), "", sqlite.Args{})
	for i, err := range []error{takeErr, connErr, sessionErr, execErr, h.try("COMMIT")} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if files := must(os.ReadDir(filepath.Dir(path))); len(files) != 1 || h.Pending() {
		t.Errorf("left %v, and Pending is %v", files, h.Pending())
	}
	if n := count(t, newHarness(t, path, Options{}, "").snapshot(true)); n != 1 {
		t.Errorf("%d rows", n)
	}
}

func TestCloseRacesWithEverything(t *testing.T) {
	for i := range 12 {
		path := Memory
		if i%2 == 0 {
			path = tempPath(t)
		}
		committed := make(chan struct{})
		h := newHarness(t, path, Options{}, simple)
		signal := sync.OnceFunc(func() { close(committed) })
		var group sync.WaitGroup
		untilClosed := func(f func() error) {
			group.Go(func() {
				var err error
				for err == nil {
					err = f()
				}
				if !errors.Is(err, ErrClosed) {
					t.Error(err)
				}
			})
		}
		untilClosed(func() error {
			defer signal()
			_, _, err := h.Exec(t.Context(), insertRow, sqlite.Args{})
			return err
		})
		untilClosed(func() error {
			<-committed
			return h.try(endlessInsert)
		})
		untilClosed(func() error {
			session, err := h.NewSession(t.Context())
			if err != nil {
				return err
			}
			return errors.Join(runOn(t.Context(), session, insertRow), session.Close())
		})
		untilClosed(func() error {
			h.Pending()
			c, err := h.Take(t.Context(), false)
			if err != nil {
				return err
			}
			defer c.Close()
			conn, err := c.Conn(t.Context())
			if err != nil {
				return err
			}
			return conn.Exec("SELECT count(*) FROM t")
		})
		<-committed
		group.Go(func() { h.Close() })
		h.Close()
		group.Wait()
	}
}
