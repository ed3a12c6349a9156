package named

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// Check compiles each entry against a schema, runs nothing, and tells queries from mutations.
// It warns of a query that can be answered but cannot be live, and of one that is costly.
// A query that a node cannot answer just now is no fault, and gets its Pending set.
func (s *Set) Check(conn *sqlite.Conn, schema *catalog.Catalog, log *slog.Logger) error {
	for _, e := range s.sections {
		if err := e.checkAliases(schema); err != nil {
			return err
		} else if !e.isDefinition {
			continue
		} else if err := e.checkSyntax(s.syntax); err != nil {
			return e.locateFor(s.firstUser(e), err)
		}
	}
	if err := s.checkEntries(conn, schema, log); err != nil {
		return err
	}
	return cmp.Or(s.DefinitionFaults(conn, schema)...)
}

func (s *Set) checkEntries(conn *sqlite.Conn, schema *catalog.Catalog, log *slog.Logger) error {
	for _, e := range s.Entries {
		err := e.classify(conn, s.syntax)
		if err == nil && !e.Writes {
			err = e.plan(conn, schema, s.syntax, log)
			if errors.Is(err, query.ErrNotDeterministic) {
				log.Warn("a name can be queried, but not subscribed to", "name", e.Name, "line", e.line, "reason", err)
				continue
			} else if fault, ok := errors.AsType[*query.Error](err); ok && s.syntax != nil && s.syntax.Passing(fault, schema) {
				e.Pending = e.locate(fault)
				continue
			}
		}
		if s.syntax == nil {
			err = query.Describe(e.SQL, err)
		}
		if err != nil {
			return e.locate(err)
		} else if e.Writes && e.Refresh > 0 {
			return errorAt(e.line, "%s writes, so it cannot have a refresh interval", e.Name)
		}
	}
	return nil
}

// locate gives an error the line of the file, if it is the fault of the entry's SQL.
func (e *Entry) locate(err error) error { return e.locateFor(e, err) }

// locateFor is locate for an entry that was compiled for the sake of another.
func (e *Entry) locateFor(user *Entry, err error) error {
	fault, ok := errors.AsType[*query.Error](err)
	if !ok {
		return err
	}
	culprit, line := e, e.sqlLine
	if fault.Offset >= 0 {
		culprit, line = e.origin(fault.Offset)
	}
	return errorAt(line, "in %s: %s", culprit.within(user), fault.Message)
}

// CheckMutations has Postgres compile the mutations of a node's set, which must have been checked. The writer is nil if it takes none.
func (s *Set) CheckMutations(ctx context.Context, writer upstream.Writer) error {
	for _, e := range s.Entries {
		if !e.Writes {
			continue
		} else if writer == nil {
			return errorAt(e.line, "%s is a mutation, which a node runs in Postgres: give the address for that with --write-to", e.Name)
		} else if err := writer.Check(ctx, e.SQL); err != nil {
			return e.locate(err)
		}
	}
	return cmp.Or(s.DefinitionFaultsInPostgres(ctx, writer)...)
}

// FindGates finds the queries whose claims only decide whether their rows are shown. The set must have been checked.
func (s *Set) FindGates(conn *sqlite.Conn, schema *catalog.Catalog, isClaim func(param string) bool) {
	for _, e := range s.Entries {
		if !e.Writes {
			e.Gate = query.FindGate(conn, schema, e.SQL, isClaim, s.syntax)
		}
	}
}

// plan plans a query, and warns of its costs.
func (e *Entry) plan(conn *sqlite.Conn, schema *catalog.Catalog, dialect query.Dialect, log *slog.Logger) error {
	q, err := query.Prepare(conn, schema, e.SQL, query.Options{Clock: e.Refresh > 0, Dialect: dialect})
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
	if len(s.sections) == 0 || len(old.sections) == 0 {
		return nil
	}
	last, lost := s.sections[len(s.sections)-1], ""
	if before := old.namespace(last)[strings.ToLower(last.Name)]; before != nil && strings.HasPrefix(before.written, last.written) {
		lost = before.written[len(last.written):]
	}
	switch {
	case lost != "" && !last.terminated:
		return errorAt(last.line, "the file may be cut short in %s: if it is whole, end it with a semicolon", last.label())
	case !settled && (lost != "" || !last.terminated && old.sections[len(old.sections)-1].terminated):
		return ErrUnsettled
	}
	return nil
}

// ErrUnsettled says that a file is whole only if it stays as it is.
var ErrUnsettled = errors.New("the file may be half written")

func (e *Entry) classify(conn *sqlite.Conn, syntax Syntax) error {
	statements, reads := 0, false
	visit := func(selects bool, offset int) error {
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
	}
	if syntax != nil {
		return syntax.Classify(e.SQL, visit)
	}
	return store.CheckScript(conn, e.SQL, func(stmt *sqlite.Stmt, offset int) error {
		if err := e.checkColumnNames(stmt.ColumnNames()); err != nil {
			return err
		}
		return visit(stmt.ReadOnly() && stmt.ColumnCount() > 0, offset)
	})
}

// checkColumnNames refuses a result column that SQLite names by its text, if that would show clients the SQL of a definition.
func (e *Entry) checkColumnNames(names []string) error {
	for _, name := range names {
		for d := range e.used() {
			if strings.Contains(name, "("+d.SQL+")") || d.isSelect && strings.Contains(name, d.SQL) {
				message := "a result column that is computed from a definition needs a name: add one with AS"
				return &query.Error{Message: message, SQL: e.SQL, Offset: strings.Index(e.SQL, name)}
			}
		}
	}
	return nil
}
