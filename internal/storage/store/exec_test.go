package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestExec(t *testing.T) {
	one := sqlite.Args{Positional: value.Row{value.NewInt(1)}}
	two := sqlite.Args{Positional: value.Row{value.NewInt(1), value.NewInt(2)}}
	for _, test := range []struct {
		script  string
		args    sqlite.Args
		outcome string // the changes, or the offset and the start of the error
		took    string
	}{
		{"", sqlite.Args{}, "0", ""},
		{"INSERT INTO t VALUES (?, ?); SELECT 1; UPDATE t SET x = ?", two, "2", "t: +(1 2) (1 2)>(1 1)"},
		{"INSERT INTO t VALUES (1, 1); CREATE TABLE u AS SELECT * FROM t; DROP TABLE u", sqlite.Args{}, "1", "t: +(1 1)"},
		{"INSERT INTO t VALUES (1, 1); SAVEPOINT s; DELETE FROM t; ROLLBACK TO s", sqlite.Args{}, "2", "t: +(1 1)"},
		{"PRAGMA query_only = ON", sqlite.Args{}, "0", ""},
		{"INSERT OR FAIL INTO t VALUES (1, 1), (2, 1)", sqlite.Args{}, "-1 UNIQUE", ""},
		{"INSERT OR ROLLBACK INTO t VALUES (1, 1), (2, 1)", sqlite.Args{}, "-1 UNIQUE", ""},
		{"INSERT INTO t VALUES (1, 1); INSERT INTO child VALUES (2)", sqlite.Args{}, "-1 FOREIGN KEY", ""},
		{"DELETE FROM t; SELECT nope", sqlite.Args{}, "22 no such column", ""},
		{"INSERT INTO t VALUES (1, 1); /**/ END", sqlite.Args{}, "34 COMMIT is not allowed", ""},
		{"BEGIN", sqlite.Args{}, "0 BEGIN is not allowed", ""},
		{"ROLLBACK", sqlite.Args{}, "0 ROLLBACK is not allowed", ""},
		{"PRAGMA journal_mode = DELETE", sqlite.Args{}, "-1 PRAGMA journal_mode = DELETE is refused", ""},
		{"INSERT INTO t VALUES (?, ?)", one, "missing", ""},
		{"INSERT INTO t VALUES (?, 1)", two, "surplus", ""},
	} {
		t.Run(test.script, func(t *testing.T) {
			h := newHarness(t, Memory, Options{}, simple+"CREATE TABLE child(id REFERENCES t DEFERRABLE INITIALLY DEFERRED)")
			want := h.Version()
			version, changes, err := h.Exec(t.Context(), test.script, test.args)
			outcome := fmt.Sprint(changes)
			if e, ok := errors.AsType[*sqlite.Error](err); ok {
				outcome = fmt.Sprint(e.Offset, " ", e.Message)
			} else if err != nil {
				outcome = err.Error()
			} else {
				want++
				if version != want {
					t.Errorf("version %d, want %d", version, want)
				}
			}
			if !strings.HasPrefix(outcome, test.outcome) || h.Version() != want {
				t.Errorf("got %s at version %d", outcome, h.Version())
			}
			h.expect(test.took)
			if _, _, err := h.Exec(t.Context(), insertRow, sqlite.Args{}); err != nil {
				t.Errorf("the next Exec: %v", err)
			}
		})
	}
}

const endlessInsert = "INSERT INTO t(x) WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 1"

func TestExecCancelled(t *testing.T) {
	h := newHarness(t, Memory, Options{}, simple)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, _, err := h.Exec(ctx, insertRow+";"+endlessInsert, sqlite.Args{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
	h.run(insertRow)
	h.expect("t: +(1 _)")
}
