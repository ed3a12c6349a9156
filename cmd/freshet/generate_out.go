package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/internal/serve/typegen"
)

// readModule returns a generated file without what a checkout on Windows may add. One that does not exist is empty.
// It refuses any other file, so that a slip in --out replaces nobody's work.
func readModule(path string) (string, error) {
	refusal := diagnose.WithHint(fmt.Errorf("%s was not written by freshet generate, so it is left as it is", path),
		"give --out another file, or delete that one")
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err == nil && !info.Mode().IsRegular() {
		return "", diagnose.WithHint(fmt.Errorf("%s is not a file", path), "give --out the name of a file, such as src/names.ts")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
	if text != "" && !strings.Contains(text, typegen.Header) {
		return "", refusal
	}
	return text, nil
}

func checkModule(path, module string) error {
	const hint = "run this command without --check, and commit the file"
	switch old, err := readModule(path); {
	case err != nil || old == module:
		return err
	case old == "":
		return diagnose.WithHint(fmt.Errorf("%s has not been generated", path), hint)
	default:
		same := 0
		for same < min(len(old), len(module)) && old[same] == module[same] {
			same++
		}
		return diagnose.WithHint(fmt.Errorf("%s is out of date, from line %d", path, strings.Count(old[:same], "\n")+1), hint)
	}
}

// writeModule replaces a file in one step, so that no compiler reads half of it. It leaves alone one that is current.
func writeModule(path, module string) (changed bool, err error) {
	if old, err := readModule(path); err != nil || old == module {
		return false, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return false, err
	}
	partial := path + ".partial-" + strconv.Itoa(os.Getpid())
	defer os.Remove(partial)
	if err := os.WriteFile(partial, []byte(module), 0o666); err != nil {
		return false, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return true, os.Rename(partial, path)
}
