package mutate

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/params"
)

// Check implements upstream.Writer. It stops at a statement that may change what the later ones mean, such as CREATE or SET.
func (w *Writer) Check(ctx context.Context, sql string) error {
	return w.describe(ctx, sql, keepsMeanings, func(context.Context, *pgconn.PgConn, []Described) error { return nil })
}

func keepsMeanings(s *params.Statement) bool {
	n := s.Node
	selects := n.GetSelectStmt() != nil && n.GetSelectStmt().GetIntoClause() == nil
	return selects || s.ChangesRows() || n.GetCallStmt() != nil || n.GetTransactionStmt() != nil || n.GetLockStmt() != nil
}
