package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshet/freshet/bench/internal/measure"
	"github.com/freshet/freshet/bench/internal/workload"
)

// The runner starts its own executable, which here is the test binary.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == jobCommand {
		main()
		return
	}
	m.Run()
}

func tinyWorkload(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"schema.sql":    `CREATE TABLE t (id INTEGER NOT NULL, name TEXT NOT NULL, PRIMARY KEY (id));`,
		"tables/t.json": `[{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]`,
		"views.json": `[
			{"name": "all", "sql": "SELECT id, json_object('n', name) AS o FROM t ORDER BY id",
				"json_columns": ["o"], "streams": {"hit": "s"}},
			{"name": "fanout", "sql": "SELECT * FROM t WHERE id = ?", "subscribers": 3, "streams": {"mixed": "s"}}]`,
		"s": `[{"op": "add", "table": "t", "row": {"id": 3, "name": "c"}}]
			[{"op": "edit", "table": "t", "old": {"id": 1, "name": "a"}, "row": {"id": 1, "name": "z"}},
			 {"op": "remove", "table": "t", "old": {"id": 2, "name": "b"}}]`,
	} {
		if err := writeFile(filepath.Join(dir, name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEveryEngineMatchesSQLite(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a process for each engine and view")
	}
	var stdout bytes.Buffer
	if err := run(t.Context(), []string{"--data", tinyWorkload(t), "--budget", "1"}, &stdout, t.Output()); err != nil {
		t.Fatalf("%v\n%s", err, &stdout)
	}
	// Each view has three lines from three engines and one from the bare write, and the first has patch sizes.
	if lines, err := measure.ReadLines(&stdout); err != nil || len(lines) != 21 {
		t.Errorf("got %d lines, %v", len(lines), err)
	}
}

func TestCheckCatchesAStaleResult(t *testing.T) {
	w, err := workload.Open(tinyWorkload(t))
	if err != nil {
		t.Fatal(err)
	}
	r, err := newRunner(t.Context(), w, limits{}, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	defer r.close()
	digest, err := workload.Digest([][]map[string]any{{{"id": 1, "name": "a"}}, {{"id": 2, "name": "b"}}, {}})
	if err != nil {
		t.Fatal(err)
	}
	for applied, want := range []bool{true, false} {
		line := measure.Line{Measure: measure.Mixed, Applied: applied, Digest: digest}
		if err := r.check(t.Context(), w.Views[1], &line); err != nil || *line.Matches != want {
			t.Errorf("after %d transactions: %+v, %v", applied, line, err)
		}
	}
}

func TestNodeVersion(t *testing.T) {
	for version, want := range map[string]bool{"v20.20.2": false, "v22.9.0": false, "v22.19.0": true, "v24.0.0": true, "": false} {
		if newEnough(version) != want {
			t.Errorf("newEnough(%q) != %v", version, want)
		}
	}
}
