//go:build unix

package main

import (
	"bufio"
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// unprivileged returns a directory, and a way to run the command there as a user whom permissions bind.
func unprivileged(t *testing.T) (dir string, command func(args ...string) *exec.Cmd) {
	const nobody = 65534
	root := t.TempDir()
	dir = filepath.Join(root, "data")
	check(t, os.Mkdir(dir, 0o755))
	t.Cleanup(func() { check(t, os.Chmod(dir, 0o755)) })
	binary, err := os.Executable()
	check(t, err)
	var as *syscall.SysProcAttr
	if os.Getuid() == 0 {
		as = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		copyFile(t, binary, root+"/freshet")
		binary = root + "/freshet"
		for _, path := range []string{filepath.Dir(root), root, dir, binary} {
			check(t, os.Chmod(path, 0o755))
		}
	}
	command = func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Dir, cmd.SysProcAttr = dir, as
		return cmd
	}
	if err := command("help").Run(); err != nil {
		t.Skip("cannot run the command as another user: ", err)
	}
	return dir, command
}

func TestReadOnlyFilesAndDirectories(t *testing.T) {
	const query = "SELECT count(*) AS n FROM issue"
	dir, command := unprivileged(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	rollback, wal := makeFile(t, issues), makeFile(t, "PRAGMA journal_mode = WAL;"+issues)
	for name, from := range map[string]string{
		"rollback.db": rollback, "writable.db": rollback, "secret.db": rollback, "bare.db": wal, "idle.db": wal,
	} {
		copyFile(t, from, in(name))
	}
	stdoutOf(t, "", "explain", in("idle.db"), query) // leaves the -wal and -shm files
	write := otherProgram(t, in("busy.db"))
	write("PRAGMA journal_mode = WAL; INSERT INTO issue VALUES (2, 'b')")
	files, _ := filepath.Glob(in("*"))
	for _, path := range files {
		check(t, os.Chmod(path, 0o444))
	}
	check(t, errors.Join(os.Chmod(in("writable.db"), 0o666), os.Chmod(in("secret.db"), 0), os.Chmod(dir, 0o555)))

	for _, test := range []struct {
		args []string
		ok   bool
		want string
	}{
		{[]string{"explain", "rollback.db", query}, true, "mode: incremental"},
		{[]string{"verify", "--writes", "5", "rollback.db", query}, true, "ok: "},
		{[]string{"verify", "--writes", "5", "idle.db", query}, true, "ok: "},
		{[]string{"watch", "bare.db", query}, false, "permission denied: even to read a file in WAL mode"},
		{[]string{"watch", "secret.db", query}, false, "permission denied"},
		{[]string{"shell", "rollback.db"}, false, "the file is not writable"},
		{[]string{"serve", "--stdio", "busy.db"}, false, "the file is not writable"},
		{[]string{"shell", "writable.db"}, false, "create files in its directory"},
		{[]string{"serve", "--stdio", "new.db"}, false, "create files in its directory"},
	} {
		if out, err := command(test.args...).CombinedOutput(); (err == nil) != test.ok || !strings.Contains(string(out), test.want) {
			t.Errorf("%q: %v, and printed %s", test.args, err, out)
		}
	}

	for _, name := range []string{"busy.db", "idle.db", "rollback.db"} {
		watch := command("watch", "--json", name, query)
		out, err := watch.StdoutPipe()
		check(t, err)
		watch.Stderr = watch.Stdout
		check(t, watch.Start())
		lines := bufio.NewScanner(out)
		expect := func(want string) {
			t.Helper()
			if !lines.Scan() || !strings.Contains(lines.Text(), want) {
				t.Errorf("%s: got %q, want %s", name, lines.Text(), want)
			}
		}
		expect(`"rows":[{"n":2}]`)
		if name == "busy.db" {
			write("DELETE FROM issue")
			expect(`"rows":[{"n":0}]`)
		} else if os.Getuid() == 0 { // the owner comes later
			owner, err := sql.Open("sqlite", in(name)+"?_pragma=busy_timeout(10000)")
			check(t, err)
			_, err = owner.Exec("DELETE FROM issue WHERE id = 1")
			check(t, errors.Join(err, owner.Close()))
			expect(`"rows":[{"n":1}]`)
		}
		check(t, watch.Process.Kill())
		_ = watch.Wait() // it was killed
	}
}
