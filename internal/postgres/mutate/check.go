package mutate

import (
	"context"

	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/values"
)

// Check implements upstream.Writer. It stops at a statement that may change what the later ones mean, such as CREATE or SET.
func (w *Writer) Check(ctx context.Context, sql string) error {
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
	for i := range statements {
		s := &statements[i]
		if _, err := tx.conn.Prepare(ctx, "", s.SQL, nil); err != nil {
			return explain(err, s)
		} else if !keepsMeanings(s) {
			break
		}
	}
	return nil
}

func keepsMeanings(s *params.Statement) bool {
	n := s.Node
	selects := n.GetSelectStmt() != nil && n.GetSelectStmt().GetIntoClause() == nil
	return selects || s.ChangesRows() || n.GetCallStmt() != nil || n.GetTransactionStmt() != nil || n.GetLockStmt() != nil
}
