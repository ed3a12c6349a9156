package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// loadPublic returns the packages under the working directory that another module can import.
func loadPublic() ([]*types.Package, error) {
	paths, err := goList(`{{if and (ne .Name "main") .GoFiles}}{{.ImportPath}}{{end}}`, "./...")
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, isInternal)
	compiled, err := goList("{{.ImportPath}} {{.Export}}", append([]string{"-export", "-deps"}, paths...)...)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, line := range compiled {
		path, file, _ := strings.Cut(line, " ")
		files[path] = file
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	packages := make([]*types.Package, len(paths))
	for i, path := range paths {
		packages[i], err = from.Import(path)
		if err != nil {
			return nil, err
		}
	}
	return packages, nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func goList(format string, args ...string) ([]string, error) {
	cmd := exec.Command("go", append([]string{"list", "-f", format}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n"), nil
}
