package shell

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestAnEntryEndsWhereSQLiteSays(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"CREATE TRIGGER ", "CREATE TRIGGER ", "END", "; END", "x", " ", "\n", "\n", ";", ";\n", ";\n", "'", "--", "/*",
		"*/",
	})
	rapid.Check(t, func(t *rapid.T) {
		var in input
		text := ""
		for line := range strings.SplitSeq(strings.Join(rapid.SliceOfN(pieces, 20, 60).Draw(t, "text"), ""), "\n") {
			text += line + "\n"
			want := sqlite.IsComplete(";" + text)
			if in.add(line) != want {
				t.Fatalf("%q is complete: %v", text, want)
			} else if want {
				in.take()
				text = ""
			}
		}
	})
}

func TestATriggerIsNotScannedAgainForEachStatement(t *testing.T) {
	var in input
	in.add("CREATE TRIGGER a AFTER INSERT ON t BEGIN")
	for range 100 {
		if in.add("SELECT CASE 1 WHEN 1 THEN 2 END;") || in.inTrigger != len(in.lines) {
			t.Fatalf("%d of %d lines are behind it", in.inTrigger, len(in.lines))
		}
	}
	if in.add("END") || !in.add(";") {
		t.Error("the trigger did not end at its last semicolon")
	}
}

func TestFilesInARowMayEachHaveAByteOrderMark(t *testing.T) {
	want := []string{"SELECT 1;", "/* a\n*/", ".tables", "CREATE TRIGGER a AFTER INSERT ON t BEGIN\nSELECT 1;\nEND;", "SELECT '\n\ufeff';"}
	var got []string
	for e, err := range entries(strings.NewReader("\ufeff"+strings.Join(want, "\n\ufeff")), false) {
		if got = append(got, e.text); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAFileMayStartInTheLastLineOfAnother(t *testing.T) {
	const trigger = "CREATE TRIGGER a AFTER INSERT ON t BEGIN\nSELECT ';\ufeff';\nEND;"
	var got []string
	for e, err := range entries(strings.NewReader("SELECT 1;\ufeff"+trigger+"\ufeff\n.tables"), false) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, e.text)
	}
	if want := []string{"SELECT 1;" + trigger, ".tables"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
