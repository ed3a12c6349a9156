package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"
)

const released = `package p
const Mode = "fast"
type Options struct { Limit int "json"; hidden bool }
type Source interface { Next() bool }
type List[T any] struct{}
func (List[T]) At(i int) (v T) { return }
func Open(path string, args ...any) {}
func Sort[K any](List[K]) {}
`

func describeSource(t *testing.T, source string) ([]string, error) {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return describe([]*types.Package{pkg})
}

func TestChanges(t *testing.T) {
	const same, added, broken = "", ".ci/api --record", "incompatibly"
	for _, c := range []struct{ old, new, want string }{
		{"path string", "name string", same},
		{"[K any](List[K])", "[T any](List[T])", same},
		{"hidden bool", "other []int", same},
		{"hidden bool", "Shown bool", added},
		{"func Sort", "func New() {}\nfunc Sort", added},
		{"func Sort", "func (*Options) Check() {}\nfunc Sort", added},
		{"func Open", "func open", broken},
		{"path string", "path []byte", broken},
		{"...any", "[]any", broken},
		{"K any", "K comparable", broken},
		{"(List[T])", "(*List[T])", broken},
		{"(v T)", "(v *T)", broken},
		{`"fast"`, `"slow"`, broken},
		{`"json"`, `"yaml"`, broken},
		{"Limit int", "Limit int64", broken},
		{"Next() bool", "Next() bool; Close()", broken},
	} {
		t.Run(c.new, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "api.txt")
			try := func(source string, do action, want string) {
				t.Helper()
				lines, err := describeSource(t, source)
				if err == nil {
					err = reconcile(path, lines, do)
				}
				if (err == nil) != (want == same) || err != nil && !strings.Contains(err.Error(), want) {
					t.Fatalf("action %d: got %v, want %q", do, err, want)
				}
			}
			changed := strings.Replace(released, c.old, c.new, 1)
			try(released, recordAnything, same)
			try(changed, check, c.want)
			if c.want == broken {
				try(changed, recordAdditions, broken)
				try(released, check, same)
				try(changed, recordAnything, same)
			} else {
				try(changed, recordAdditions, same)
			}
			try(changed, check, same)
		})
	}
}

func TestHiddenTypesAreRefused(t *testing.T) {
	_, err := describeSource(t, "package p\ntype state int\nfunc Get() map[string]List[*state] { return nil }\ntype List[T any] []T")
	if err == nil || !strings.Contains(err.Error(), "p.Get exposes p.state") {
		t.Errorf("got %v", err)
	}
}
