package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// controls has one of each kind: C0, DEL, C1, and overrides of direction.
const controls = "\x1b[2J\a\r\b\x7f\u009b\u0085\u202e\u2066"

func wantHarmless(t *testing.T, what any, printed string) {
	t.Helper()
	raw := func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	if !utf8.ValidString(printed) || strings.ContainsFunc(printed, raw) || !strings.Contains(printed, `\u202e`) {
		t.Errorf("%q printed %q", what, printed)
	}
}

func TestControlCharactersAreNeverPrintedRaw(t *testing.T) {
	spell := strings.NewReplacer("§", controls, "¤", controls+"\xff\x9b").Replace
	path := makeFile(t, spell(`CREATE TABLE "t¤" (id INTEGER PRIMARY KEY, "c¤" TEXT DEFAULT '¤'); INSERT INTO "t¤" (id) VALUES (1);
		CREATE VIEW v AS SELECT *, json_object('§', '§') FROM "t¤" WHERE "c¤" <> '¤!';
		CREATE TABLE kept (x); INSERT INTO kept VALUES (1);
		CREATE TRIGGER i BEFORE INSERT ON kept BEGIN SELECT raise(ABORT, '¤'); END;
		CREATE TRIGGER u BEFORE UPDATE ON kept BEGIN SELECT raise(ABORT, '¤'); END;
		CREATE TRIGGER d BEFORE DELETE ON kept BEGIN SELECT raise(ABORT, '¤'); END`))
	good, bad := spell(`SELECT *, '§' FROM v ORDER BY 2, 1`), spell(`SELECT [§] FROM v`)
	queries := filepath.Join(t.TempDir(), "queries.sql")
	check(t, os.WriteFile(queries, []byte("-- name: q\n"+bad), 0o600))

	for _, test := range [][]string{ // standard input, then the arguments
		{"", "watch", path, bad},
		{"", "watch", path, "SELECT * FROM absent"},
		{"", "watch", path + spell("¤"), good},
		{"", "watch", path, good, spell("--¤")},
		{"", "watch", path, good, "-p", spell("¤"), "-p", spell(`{"$blob":"\u202e"}`), spell("¤")},
		{"", "explain", path, good},
		{"", "explain", "--json", path, good},
		{"", "verify", "--writes", "2", path, "SELECT * FROM kept"},
		{good + ";", "shell", path},
		{bad + ";", "shell", path},
		{".watch " + good, "shell", path},
		{".explain " + good, "shell", path},
		{".tables", "shell", path},
		{".schema", "shell", path},
		{spell(".unwatch §\n.§"), "shell", path},
		{"DELETE FROM kept;", "shell", path},
		{request("query", good), "serve", "--stdio", path},
		{request("subscribe", good), "serve", "--stdio", path},
		{request("query", bad), "serve", "--stdio", path},
		{request("exec", "DELETE FROM kept"), "serve", "--stdio", path},
		{"", "serve", "--listen", "127.0.0.1:0", "--queries", queries, path},
	} {
		printed, _ := outcome(t, test[0], test[1:]...)
		wantHarmless(t, test, printed)
	}
	for _, args := range [][]string{{"watch", path, good}, {"watch", "--json", path, good}} {
		var out firstResult
		check(t, run(t.Context(), args, nil, &out, io.Discard))
		wantHarmless(t, args, out.text)
	}
}

// firstResult is an output that closes after one write.
type firstResult struct{ text string }

func (f *firstResult) Write(p []byte) (int, error) {
	f.text = string(p)
	return 0, io.ErrClosedPipe
}

func TestLogsEscapeControlCharacters(t *testing.T) {
	for _, format := range []string{"text", "json"} {
		var out strings.Builder
		cmd := &cobra.Command{}
		cmd.SetErr(&out)
		log, err := (&serveFlags{logFormat: format, logLevel: "info"}).logger(cmd)
		check(t, err)
		log.Info("failed", "sql", controls, "name", "\x7f", "error", "\xff")
		wantHarmless(t, format, out.String())
		var record struct{ SQL string }
		if format == "json" && (json.Unmarshal([]byte(out.String()), &record) != nil || record.SQL != controls) {
			t.Errorf("the value changed: %s", out.String())
		}
	}
}

func TestSQLAsEditorsSaveIt(t *testing.T) {
	const script = "-- note\nSELECT 1 AS a; -- one\n.tables\nSELECT title\nFROM issue WHERE id = 1"
	const query = "-- note\nSELECT title -- one\nFROM issue\n"
	path := makeFile(t, issues)
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", lineEnd) }
		wantOutcome(t, true, "a\n─\n1\n(1 row)\nissue\ntitle\n─────\nÿ\n(1 row)\n", saved(script), "shell", path)
		wantOutcome(t, true, "scan issue", saved(query), "explain", path, "-")
	}
	wantOutcome(t, true, "610D62", "-- caf\xe9\nSELECT hex('a\rb');\n", "shell", path)
	for text, want := range map[string]string{
		"\xff\xfeS\x00E\x00\n\x00": "the input is UTF-16",
		"\xfe\xff\x00S\x00E":       "the input is UTF-16",
		"\nSELECT 'caf\xe9';":      "line 2: this is not UTF-8 text",
		"SELECT\u00a01;":           "no-break space",
		"SELECT ‘a’;":              "curly quote",
	} {
		wantOutcome(t, false, want, text, "shell", path)
		wantOutcome(t, false, want, text, "explain", path, "-")
	}
}
