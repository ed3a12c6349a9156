package pgjson

import "testing"

// FuzzCanonical checks the shortcut for a text that needs no change against the printing of its tree.
func FuzzCanonical(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.50, null], "b": {}, "aa": "\n\\"}`, `{"b": 1, "a": 2}`, `{"a": 1, "a": 2}`, `{"a":  1}`, `[1,  2]`, `[1 ]`, `[ ]`,
		`{"a": 1,  "b": 2}`, `{"\n": 1, "a": 2}`, `{"aa": 1, "\n": 2}`, `["\u0061"]`, `["\/"]`, `[-0]`, `[1e1]`, `{"": true, " ": false}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Root(text).AppendCanonical(nil)
		if err != nil || CheckJSONB(text) != nil {
			return
		}
		tree, err := Root(text).Tree()
		if want, _ := tree.Append(nil); err != nil || string(got) != string(want) {
			t.Errorf("got %s, want %s, %v", got, want, err)
		}
	})
}
