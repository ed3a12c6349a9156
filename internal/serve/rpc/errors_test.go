package rpc

import (
	"fmt"
	"testing"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestWhoseFaultAnErrorOfSQLiteIs(t *testing.T) {
	for _, test := range []struct {
		name           string
		extended, want int
	}{
		{"ERROR", 1, codeFailed},
		{"READONLY", 8, codeFailed},
		{"TOOBIG", 18, codeFailed},
		{"CONSTRAINT_UNIQUE", 2067, codeFailed},
		{"BUSY", 5, CodeUnavailable},
		{"BUSY_SNAPSHOT", 517, CodeUnavailable},
		{"NOMEM", 7, CodeInternal},
		{"IOERR_WRITE", 778, CodeInternal},
		{"CORRUPT", 11, CodeInternal},
		{"FULL", 13, CodeInternal},
		{"CANTOPEN", 14, CodeInternal},
		{"PROTOCOL", 15, CodeInternal},
		{"NOTADB", 26, CodeInternal},
		// These fail a read, whatever its SQL.
		{"READONLY_RECOVERY", 264, CodeInternal},
		{"READONLY_ROLLBACK", 776, CodeInternal},
		{"READONLY_DIRECTORY", 1544, CodeInternal},
	} {
		if got := CodeOf(fmt.Errorf("query: %w", &sqlite.Error{Extended: test.extended})); got != test.want {
			t.Errorf("SQLITE_%s has code %d, want %d", test.name, got, test.want)
		}
	}
}
