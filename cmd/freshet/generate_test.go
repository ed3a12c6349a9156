package main

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
)

const titles = "-- name: issues\nSELECT * FROM issue;\n"

// generateIn makes a directory with app.db and queries.sql the current one, and returns a way to write to the database.
func generateIn(t *testing.T) (exec func(string)) {
	t.Chdir(t.TempDir())
	putFile(t, "queries.sql", titles)
	return otherProgram(t, "app.db")
}

func putFile(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

func textOf(path string) string {
	text, _ := os.ReadFile(path) // one that is missing is empty
	return string(text)
}

// generateReport returns what generate says of its failure, or "".
func generateReport(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	err := run(t.Context(), append([]string{"generate", "--queries", "queries.sql"}, args...), nil, &out, &out)
	if out.Len() > 0 {
		t.Errorf("%v printed %q", args, out.String())
	}
	if err != nil {
		return diagnose.Report(err)
	}
	return ""
}

func TestGenerateWritesOnlyWhatHasChanged(t *testing.T) {
	exec := generateIn(t)
	database := textOf("app.db")
	printed := stdoutOf(t, "", "generate", "--queries", "queries.sql", "app.db")
	expect := func(want string, args ...string) {
		t.Helper()
		got := generateReport(t, append(args, "--out", "src/names.ts", "app.db")...)
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Fatalf("%v: got %q, want %q", args, got, want)
		}
	}
	expect("has not been generated\nhint: run this command without --check", "--check")
	expect("")
	expect("", "--check")
	if got := textOf("src/names.ts"); got != printed || !strings.Contains(got, "readonly title: string | null") {
		t.Errorf("wrote\n%s\nand printed\n%s", got, printed)
	} else if textOf("app.db") != database {
		t.Error("the database was changed")
	}

	checkedOut := "\ufeff" + strings.ReplaceAll(printed, "\n", "\r\n")
	putFile(t, "src/names.ts", checkedOut)
	expect("", "--check")
	expect("")
	expect("out of date, from line 5", "--check", "--integers=number")
	exec("ALTER TABLE issue ADD done BOOLEAN")
	expect("out of date", "--check")
	if textOf("src/names.ts") != checkedOut {
		t.Error("the file was written")
	}
	expect("")
	if left, _ := os.ReadDir("src"); len(left) != 1 || !strings.Contains(textOf("src/names.ts"), "{ issues: { done: true } }") {
		t.Errorf("src has %v, with\n%s", left, textOf("src/names.ts"))
	}
}

func TestGenerateReplacesNoOtherFile(t *testing.T) {
	generateIn(t)
	for _, path := range []string{"queries.sql", "app.db"} {
		before := textOf(path)
		for _, flag := range []string{"--watch=false", "--watch"} {
			if got := generateReport(t, flag, "--out", path, "app.db"); !strings.Contains(got, "not written by") || textOf(path) != before {
				t.Errorf("%s --out %s: %s", flag, path, got)
			}
		}
	}
}

func TestGenerateReadsADatabaseThatIsBeingWritten(t *testing.T) {
	generateIn(t)("PRAGMA journal_mode = WAL; CREATE TABLE late (n INT); BEGIN IMMEDIATE; DROP TABLE issue")
	putFile(t, "queries.sql", titles+"-- name: add\nINSERT INTO late VALUES (:n)")
	got := stdoutOf(t, "", "generate", "--queries", "queries.sql", "app.db")
	if !strings.Contains(got, "AddParams = { n: number | bigint | null }") {
		t.Error(got)
	}
}

// reports hands on each write.
type reports chan string

func (r reports) Write(p []byte) (int, error) {
	r <- string(p)
	return len(p), nil
}

func TestGenerateWatch(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "queries.sql", titles)
	ctx, cancel := context.WithCancel(t.Context())
	said, done := make(reports, 100), make(chan error)
	go func() {
		done <- run(ctx, []string{"generate", "--watch", "--queries", "queries.sql", "--out", "names.ts", "app.db"}, nil, said, said)
	}()
	expect := func(report, inModule string) {
		t.Helper()
		for last := ""; !strings.Contains(last, report) || !strings.Contains(textOf("names.ts"), inModule); {
			select {
			case last = <-said:
			case <-time.After(time.Minute): // only to turn a hang into a failure
				t.Fatalf("waited for %q and %q, and got %q and\n%s", report, inModule, last, textOf("names.ts"))
			}
		}
	}
	migrate := func(script string) { stdoutOf(t, script, "shell", "app.db") }

	expect("app.db", "")
	migrate("CREATE TABLE issue (title TEXT);")
	expect("names.ts is current", "title: string")
	migrate("ALTER TABLE issue ADD votes SMALLINT;")
	expect("is current", "votes: number")
	putFile(t, "queries.sql", titles+"-- name: broken\nSELECT body FROM issue;")
	expect("queries.sql, line 4: in broken: no such column: body\nnames.ts stays as it is", "votes: number")
	migrate("ALTER TABLE issue ADD body BLOB;")
	expect("is current", "BrokenRow")
	check(t, os.Remove("names.ts"))
	expect("is current", "BrokenRow")

	cancel()
	check(t, <-done)
}

func TestGenerateOnANode(t *testing.T) {
	n := newTestNode(t, "CREATE TABLE issue (id int PRIMARY KEY, title text)")
	check(t, n.serve())
	t.Chdir(t.TempDir())
	putFile(t, "queries.sql", titles)
	n.has(stdoutOf(t, "", "generate", "--queries", "queries.sql", n.replica), "{ readonly id: number; readonly title: string | null }")

	putFile(t, "queries.sql", titles+"-- name: add\nINSERT INTO issue VALUES (:id, :title) RETURNING id")
	n.has(generateReport(t, n.replica), "queries.sql, line 3: add is a mutation", "--write-to")
	t.Setenv("FRESHET_WRITE_TO", n.pg.URL("postgres"))
	n.has(stdoutOf(t, "", "generate", "--queries", "queries.sql", n.replica),
		"AddParams = { id: number; title: string | null }", "AddRow = { readonly id: number }")
	n.has(generateReport(t, "--write-to", n.pg.URL("template1"), n.replica), "--write-to: cannot write to")

	putFile(t, "queries.sql", "-- name: add\nINSERT INTO issue (body) VALUES (:body)")
	n.has(generateReport(t, n.replica), `queries.sql, line 2: in add: column "body"`)
	n.stop()
	check(t, n.pg.Stop("fast"))
	n.has(generateReport(t, n.replica), "--write-to: cannot reach")
}
