package freshet_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers is the packages in the table of docs/architecture.md, innermost first.
type layers []string

func readLayers() (l layers) {
	page, err := os.ReadFile("docs/architecture.md")
	check(err)
	_, section, _ := strings.Cut(string(page), "\n## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(section, -1) {
		l = append(l, strings.Fields(strings.NewReplacer("|", "", "`", "", ",", "").Replace(cell))...)
	}
	return l
}

// place returns the position of the package in dir, or else of its nearest parent, or -1.
func (l layers) place(dir string) int {
	if dir == "." {
		return slices.Index(l, "freshet")
	}
	for name := strings.TrimPrefix(dir, "internal/"); name != "."; name = path.Dir(name) {
		if i := slices.Index(l, name); i >= 0 {
			return i
		}
	}
	return -1
}

func TestImportsPointInward(t *testing.T) {
	const module = "github.com/freshet/freshet"
	l, found := readLayers(), map[int]bool{}
	check(fs.WalkDir(os.DirFS("."), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		} else if name := entry.Name(); entry.IsDir() && (name[0] == '.' || name == "node_modules" || name == "testdata") {
			return fs.SkipDir
		} else if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		own := l.place(path.Dir(file))
		if found[own] = true; own < 0 {
			t.Errorf("the package of %s is not in the table", file)
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), filepath.FromSlash(file), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if dir, ours := strings.CutPrefix(imported, module); ours && l.place(path.Join(".", dir)) > own {
				t.Errorf("%s imports %s, which comes later in the table", file, imported)
			} else if imported == "modernc.org/sqlite/lib" && l[own] != "storage/sqlite" {
				t.Errorf("%s calls SQLite, which only internal/storage/sqlite may", file)
			}
		}
		return nil
	}))
	for i, name := range l {
		if !found[i] {
			t.Errorf("%s is in the table twice, or does not exist", name)
		}
	}
}
