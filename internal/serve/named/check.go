package named

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// Check compiles each entry against a schema, runs nothing, and tells queries from mutations.
// It warns of a query that can be answered but cannot be live, and of one that is costly.
func (s *Set) Check(conn *sqlite.Conn, schema *catalog.Catalog, log *slog.Logger) error {
	for _, e := range s.Entries {
		err := e.classify(conn)
		if err == nil && !e.Writes {
			err = e.plan(conn, schema, log)
			if errors.Is(err, query.ErrNotDeterministic) {
				log.Warn("a name can be queried, but not subscribed to", "name", e.Name, "line", e.line, "reason", err)
				continue
			}
		}
		if fault, ok := errors.AsType[*query.Error](query.Describe(e.SQL, err)); ok {
			line, _ := fault.Position()
			return errorAt(e.sqlLine+max(line-1, 0), "in %s: %s", e.Name, fault.Message)
		} else if err != nil {
			return err
		} else if e.Writes && e.Refresh > 0 {
			return errorAt(e.line, "%s writes, so it cannot have a refresh interval", e.Name)
		}
	}
	return nil
}

// FindGates finds the queries whose claims only decide whether their rows are shown. The set must have been checked.
func (s *Set) FindGates(conn *sqlite.Conn, schema *catalog.Catalog, isClaim func(param string) bool) {
	for _, e := range s.Entries {
		if !e.Writes {
			e.Gate = query.FindGate(conn, schema, e.SQL, isClaim, nil)
		}
	}
}

// plan plans a query, and warns of its costs.
func (e *Entry) plan(conn *sqlite.Conn, schema *catalog.Catalog, log *slog.Logger) error {
	q, err := query.Prepare(conn, schema, e.SQL, query.Options{Clock: e.Refresh > 0})
	if err != nil {
		return err
	}
	root, err := q.Describe(conn)
	if err == nil && root.Warnings != nil {
		log.Warn("a name's cost follows the size of a table", "name", e.Name, "line", e.line, "why", strings.Join(root.Warnings, ". "))
	}
	return err
}

// CheckWhole returns an error if s, which replaces old, looks like the start of a file whose writer has stalled or failed.
// That can be valid SQL that lacks its WHERE. If the file has settled, only one that breaks off inside SQL of old counts.
func (s *Set) CheckWhole(old *Set, settled bool) error {
	if len(s.Entries) == 0 || len(old.Entries) == 0 {
		return nil
	}
	last, lost := s.Entries[len(s.Entries)-1], ""
	if before := old.Find(last.Name); before != nil && strings.HasPrefix(before.SQL, last.SQL) {
		lost = before.SQL[len(last.SQL):]
	}
	switch {
	case lost != "" && !last.terminated:
		return errorAt(last.line, "the file may be cut short in %s: if it is whole, end it with a semicolon", last.Name)
	case !settled && (lost != "" || !last.terminated && old.Entries[len(old.Entries)-1].terminated):
		return ErrUnsettled
	}
	return nil
}

// ErrUnsettled says that a file is whole only if it stays as it is.
var ErrUnsettled = errors.New("the file may be half written")

func (e *Entry) classify(conn *sqlite.Conn) error {
	statements, reads := 0, false
	return store.CheckScript(conn, e.SQL, func(stmt *sqlite.Stmt, offset int) error {
		selects := stmt.ReadOnly() && stmt.ColumnCount() > 0
		statements = statements + 1
		reads = reads || selects
		e.Writes = !selects
		if reads && statements > 1 {
			return &query.Error{
				SQL:     e.SQL,
				Offset:  offset,
				Message: `a SELECT must stand alone, so this statement needs a "-- name:" line of its own`,
			}
		}
		return nil
	})
}
