// Command apirecord compares the module's public packages with their record. Run it as .ci/api.
//
// The record has a line for each thing that a program can depend on, so a change is compatible if no line is lost.
// It is text, since the export data that apidiff keeps cannot be reviewed and holds the paths of the machine that made it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const recordPath = ".ci/api.txt"

type action int

const (
	check action = iota
	recordAdditions
	recordAnything
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	record := flag.Bool("record", false, "write the record, unless a change is incompatible")
	force := flag.Bool("force", false,
		"with --record, write an incompatible change too; if the docs show what changed, give the upgrade step in CHANGELOG.md")
	flag.Parse()
	do := check
	switch {
	case flag.NArg() > 0 || *force && !*record:
		return errors.New("usage: .ci/api [--record [--force]]")
	case *force:
		do = recordAnything
	case *record:
		do = recordAdditions
	}
	packages, err := loadPublic()
	if err != nil {
		return err
	}
	lines, err := describe(packages)
	if err != nil {
		return err
	}
	return reconcile(recordPath, lines, do)
}

// reconcile compares lines with the record at path, and writes them there if do allows it.
func reconcile(path string, lines []string, do action) error {
	text, err := os.ReadFile(path)
	if err != nil && (do != recordAnything || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	lost, added := without(recorded, lines, "- "), without(lines, recorded, "+ ")
	switch {
	case lost != "" && do != recordAnything:
		return fmt.Errorf("the Go API has changed incompatibly:\n%s%skeep what has a minus, and add the new form beside it", lost, added)
	case do != check:
		return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
	case added != "":
		return fmt.Errorf("the Go API has additions that are not recorded:\n%sif they are to stay for ever, run: .ci/api --record", added)
	}
	return nil
}

// without lists, each after a mark, the lines that are not among others.
func without(lines, others []string, mark string) string {
	var list strings.Builder
	for _, line := range lines {
		if !slices.Contains(others, line) {
			list.WriteString(mark + line + "\n")
		}
	}
	return list.String()
}
