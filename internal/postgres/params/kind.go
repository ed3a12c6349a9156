package params

import (
	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// IsQuery reports whether s is a SELECT that neither changes nor locks rows, but for what its functions may do.
func (s *Statement) IsQuery() bool {
	plain := s.Node.GetSelectStmt() != nil
	Walk(s.Node, func(node proto.Message) {
		switch node.(type) {
		case *pg.InsertStmt, *pg.UpdateStmt, *pg.DeleteStmt, *pg.MergeStmt, *pg.LockingClause, *pg.IntoClause:
			plain = false
		}
	})
	return plain
}

// ChangesRows reports whether s is an INSERT, an UPDATE, a DELETE or a MERGE.
func (s *Statement) ChangesRows() bool {
	n := s.Node
	return n.GetInsertStmt() != nil || n.GetUpdateStmt() != nil || n.GetDeleteStmt() != nil || n.GetMergeStmt() != nil
}

// Refusal returns why s cannot be a part of a mutation, or nil.
func (s *Statement) Refusal() error {
	if s.Node.GetCopyStmt() != nil {
		return s.ErrorAt(1, "COPY is not allowed: use INSERT, with unnest for many rows", nil)
	}
	switch control := s.Node.GetTransactionStmt(); control.GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT, pg.TransactionStmtKind_TRANS_STMT_RELEASE,
		pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
	default:
		if control != nil {
			return s.ErrorAt(1, "transaction control is not allowed: the statements already run as one transaction; "+
				"use SAVEPOINT to undo a part", nil)
		}
	}
	return nil
}

// Walk visits each node of a syntax tree, after those that are in it.
func Walk(node proto.Message, visit func(proto.Message)) {
	node.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				Walk(v.List().Get(i).Message().Interface(), visit)
			}
		default:
			Walk(v.Message().Interface(), visit)
		}
		return true
	})
	visit(node)
}
