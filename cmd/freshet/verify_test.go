package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/verify"
)

func TestVerify(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	conn, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Exec(`CREATE TABLE issue (id INTEGER PRIMARY KEY, owner TEXT, rank INTEGER);
		INSERT INTO issue VALUES (1, 'ann', 1), (2, 'bo', 1), (3, 'ann', 1), (4, 'cy', 2)`); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		args  []string
		want  string
		fails bool
	}{
		{[]string{"SELECT id FROM issue WHERE owner = :who ORDER BY id", "-p", "who=ann"}, "ok: the result equalled SQLite's", false},
		{[]string{"-", "--seed", "9"}, "mode:     incremental\nwrites:   40 with seed 9: ", false},
		{[]string{"SELECT id FROM issue ORDER BY rank DESC LIMIT 2"}, "the query has several right answers", false},
		{[]string{"SELECT id FROM issue WHERE id <> id"}, "no write changed the result", false},
		{[]string{"SELECT 1"}, "reads no table", true},
		{[]string{"SELECT * FROM isue"}, "the database has issue", true},
		{[]string{"SELECT id FROM issue WHERE id = ?"}, "give --param", true},
		{[]string{"SELECT id FROM issue", "--writes", "0"}, "--writes must be above zero", true},
	} {
		var out strings.Builder
		cmd := newVerifyCommand()
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		cmd.SetArgs(append([]string{"--writes", "40", path}, test.args...))
		cmd.SetIn(strings.NewReader("SELECT owner, count(*) FROM issue GROUP BY owner"))
		cmd.SetOut(&out)
		err := cmd.ExecuteContext(t.Context())
		if err != nil {
			out.WriteString(diagnose.Report(err))
		}
		if (err != nil) != test.fails || !strings.Contains(out.String(), test.want) {
			t.Errorf("%q: want %q and failure %t, got:\n%s", test.args, test.want, test.fails, &out)
		}
	}
}

func TestVerifyReportsMismatch(t *testing.T) {
	var out strings.Builder
	err := printVerdict(&out, verify.Report{
		Writes: 12, Write: "DELETE FROM issue;",
		Mismatch: &verify.Mismatch{Kind: verify.WrongRows, Extra: []value.Row{{value.NewText("ann")}}},
	}, verify.Options{Seed: 7})
	if err == nil {
		t.Fatal("a mismatch is no failure")
	}
	got := out.String() + diagnose.Report(err)
	for _, want := range []string{"DELETE FROM issue;", "extra:   ('ann')", "several right answers", "--seed 7 --writes 12"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
