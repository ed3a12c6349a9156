package named

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// DefinitionFaults compiles each definition by itself, but for those of a node that only mutations use.
// The entries must have been checked, and may be in use.
func (s *Set) DefinitionFaults(conn *sqlite.Conn, schema *catalog.Catalog) []error {
	inQueries, inMutations := s.definitionsInUse()
	isLocal := func(d *Entry) bool { return s.syntax == nil || inQueries[d] || !inMutations[d] }
	return s.definitionFaults(isLocal, func(sql string) error {
		_, err := query.PrepareOnce(conn, schema, sql, s.syntax)
		if fault, ok := errors.AsType[*query.Error](err); ok && s.syntax != nil && s.syntax.Passing(fault, schema) {
			return nil
		}
		return err
	})
}

// DefinitionFaultsInPostgres is DefinitionFaults for those that the mutations of a node use.
func (s *Set) DefinitionFaultsInPostgres(ctx context.Context, writer upstream.Writer) []error {
	_, inMutations := s.definitionsInUse()
	return s.definitionFaults(func(d *Entry) bool { return inMutations[d] }, func(sql string) error { return writer.Check(ctx, sql) })
}

// definitionFaults stops at an error that is not a definition's fault.
func (s *Set) definitionFaults(picks func(d *Entry) bool, compile func(sql string) error) (faults []error) {
	for _, d := range s.sections {
		if !d.isDefinition || !picks(d) {
			continue
		}
		if err := d.compileAlone(compile); err != nil {
			fault, ok := errors.AsType[*Error](d.locateFor(s.firstUser(d), err))
			if !ok {
				return append(faults, err)
			}
			fault.definition = d
			faults = append(faults, fault)
		}
	}
	return faults
}

// Withdraw returns the set with Withdrawn set for just the names whose definitions have faults. Such a name may still compile, and
// then lets in whom it should not. If the faults are not all known, no name comes back. It returns s if nothing changes.
func (s *Set) Withdraw(faults []error) *Set {
	broken, complete := map[*Entry]bool{}, true
	for _, err := range faults {
		if fault, ok := errors.AsType[*Error](err); ok {
			broken[fault.definition] = true
		} else {
			complete = false
		}
	}
	next := *s
	next.Entries, next.byName = slices.Clone(s.Entries), maps.Clone(s.byName)
	for i, e := range s.Entries {
		withdrawn := e.Withdrawn && !complete
		for d := range e.used() {
			withdrawn = withdrawn || broken[d]
		}
		if withdrawn != e.Withdrawn {
			changed := *e
			changed.Withdrawn = withdrawn
			next.Entries[i], next.byName[strings.ToLower(e.Name)] = &changed, &changed
		}
	}
	if slices.Equal(next.Entries, s.Entries) {
		return s
	}
	return &next
}

func (s *Set) definitionsInUse() (inQueries, inMutations map[*Entry]bool) {
	inQueries, inMutations = map[*Entry]bool{}, map[*Entry]bool{}
	for _, e := range s.Entries {
		if e.Writes {
			maps.Copy(inMutations, e.used())
		} else {
			maps.Copy(inQueries, e.used())
		}
	}
	return inQueries, inMutations
}

// firstUser returns the first name that uses a definition, or else the definition.
func (s *Set) firstUser(d *Entry) *Entry {
	for _, e := range s.Entries {
		if e.used()[d] {
			return e
		}
	}
	return d
}

// compileAlone has each SELECT of a definition compiled with no query around it. A fault has its offset in the definition's SQL.
func (e *Entry) compileAlone(compile func(sql string) error) error {
	const before = "SELECT 1 FROM ("
	for _, p := range e.needs.selects {
		sql, done := before, p.start
		var longer []int // where a NULL is a byte longer than its column, such as i.x
		for _, column := range p.outerColumns {
			sql += e.SQL[done:column.start] + fmt.Sprintf("%-*s", column.end-column.start, "NULL")
			if done = column.end; column.end-column.start < len("NULL") {
				longer = append(longer, len(sql))
			}
		}
		err := compile(sql + e.SQL[done:p.end] + ") AS alone")
		fault, isFault := errors.AsType[*query.Error](err)
		if isFault && (!p.nested || missingColumn.MatchString(fault.Message)) {
			shift, _ := slices.BinarySearch(longer, fault.Offset)
			offset := p.start + max(fault.Offset-len(before)-shift, 0)
			return &query.Error{Message: fault.Message + e.aloneHint(p, fault), SQL: e.SQL, Offset: offset, Cause: fault.Cause}
		} else if err != nil && !isFault {
			return err
		}
	}
	return nil
}

// missingColumn matches that error of SQLite and of Postgres.
var missingColumn = regexp.MustCompile(`^no such column: |^column .* does not exist`)

func (e *Entry) aloneHint(p part, fault *query.Error) string {
	switch isColumn := strings.Contains(fault.Message, "column") || strings.Contains(fault.Message, "FROM-clause"); {
	case p.nested:
		return " (to read the query around it, a subquery in a definition must name the table, as in issue.id)"
	case isColumn && e.isSelect:
		return " (a SELECT that is a definition cannot read the query around it)"
	case isColumn:
		return " (to read the row where it is used, a subquery must name the table, as in issue.id)"
	case strings.Contains(fault.Message, "type") || strings.Contains(fault.Message, "not unique"):
		return " (a definition is compiled by itself, where a parameter or a column from outside may need a cast)"
	}
	return ""
}
