package mutate

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/values"
)

// Described is a statement of a mutation, with what Postgres says of its parameters and columns.
type Described struct {
	*params.Statement
	// Description is nil after a statement that may change what this one means, such as CREATE.
	Description *pgconn.StatementDescription
}

// Describe has Postgres prepare the statements of a mutation, and runs none. It gives them to inspect, which may read the catalogs.
func (w *Writer) Describe(ctx context.Context, sql string, inspect func(context.Context, *pgconn.PgConn, []Described) error) error {
	return w.describe(ctx, sql, func(s *params.Statement) bool { return keepsMeanings(s) || keepsNames(s) }, inspect)
}

// describe is Describe up to the first statement that is not harmless to the later ones.
func (w *Writer) describe(
	ctx context.Context, sql string, harmless func(*params.Statement) bool,
	inspect func(context.Context, *pgconn.PgConn, []Described) error,
) error {
	statements, err := split(sql)
	if err != nil {
		return err
	}
	tx, err := w.begin(ctx, "BEGIN READ ONLY; "+values.Settings+"; SET LOCAL lock_timeout = '2s'")
	if err != nil {
		return err
	}
	defer tx.rollBack()
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	all, known := make([]Described, len(statements)), true
	for i := range statements {
		s := &statements[i]
		if all[i].Statement = s; !known {
			continue
		}
		if all[i].Description, err = tx.conn.Prepare(ctx, "", s.SQL, nil); err != nil {
			return explain(err, s)
		}
		known = harmless(s)
	}
	return inspect(ctx, tx.conn, all)
}

// keepsNames reports whether s is a SET that has no bearing on which table or type a name means.
func keepsNames(s *params.Statement) bool {
	set := s.Node.GetVariableSetStmt()
	return s.Node.GetConstraintsSetStmt() != nil ||
		set != nil && !slices.Contains([]string{"", "search_path", "role", "session_authorization"}, set.Name)
}
