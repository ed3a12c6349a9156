package mutate

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/receipt"
)

// ownRole undoes a mutation's change of role, since only the node's own has rights on the receipts.
var ownRole = []string{"SET SESSION AUTHORIZATION DEFAULT", "RESET ROLE"}

// A client's row is read and written by upserts, and others are evicted after the commit. A scan would take predicate locks in a
// SERIALIZABLE mutation, which would then conflict with those of unrelated clients.
const (
	formatSQL = `SELECT max(format)::pg_catalog.int8 FROM freshet_private.receipt_format`
	// A row that does not exist cannot be locked, so loadSQL makes a blank one. That is then filled in, or rolled back.
	loadSQL = `INSERT INTO freshet_private.receipt AS r VALUES ($1, $2, 0, 0, 0, '') ON CONFLICT (owner, client) DO UPDATE SET last = r.last
		RETURNING oldest, last, written, outcomes, (extract(epoch FROM pg_catalog.clock_timestamp()) * 1000)::pg_catalog.int8`
	// While the time stays the same, Postgres adds nothing to the indexes.
	storeSQL = `INSERT INTO freshet_private.receipt VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (owner, client) DO UPDATE SET oldest = $3, last = $4, written = $5, outcomes = $6`
	// atCapSQL takes a user, and how many of their rows are newer.
	atCapSQL = `SELECT written FROM freshet_private.receipt WHERE owner = %s ORDER BY written DESC OFFSET %d LIMIT 1`
	// pruneSQL takes a condition, and the most rows to delete. It waits for no other mutation.
	pruneSQL = `DELETE FROM freshet_private.receipt WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM freshet_private.receipt WHERE %s ORDER BY written LIMIT %d FOR UPDATE SKIP LOCKED))`
)

// receiptTable is the receipt.Table of a transaction. Each of its calls is one round trip.
type receiptTable struct {
	ctx  context.Context
	conn *pgconn.PgConn
	// first has statements to send with the next call, before its own.
	first []string
	// eviction is what Store has left to run after the commit, or "".
	eviction string
}

// statement is SQL whose arguments are strings for bytea, and numbers for int8.
type statement struct {
	sql  string
	args []any
}

// send returns the results of the statements that succeeded, with their values in binary.
func (t *receiptTable) send(statements ...statement) ([]*pgconn.Result, error) {
	var batch pgconn.Batch
	for _, sql := range t.first {
		batch.ExecParams(sql, nil, nil, nil, nil)
	}
	inBinary := []int16{pgtype.BinaryFormatCode}
	for _, s := range statements {
		args, types := make([][]byte, len(s.args)), make([]uint32, len(s.args))
		for i, arg := range s.args {
			if n, isNumber := arg.(int64); isNumber {
				args[i], types[i] = binary.BigEndian.AppendUint64(nil, uint64(n)), pgtype.Int8OID
			} else {
				args[i], types[i] = fmt.Append([]byte{}, arg), pgtype.ByteaOID
			}
		}
		batch.ExecParams(s.sql, args, types, inBinary, inBinary)
	}
	results, err := t.conn.ExecBatch(t.ctx, &batch).ReadAll()
	results, t.first = results[min(len(t.first), len(results)):], nil
	return results, err
}

// int8Of returns 0 for NULL.
func int8Of(encoded []byte) int64 {
	if len(encoded) != 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(encoded))
}

// checkFormat takes the results of statements that start with formatSQL. A later format explains any failure of the others.
func checkFormat(results []*pgconn.Result) error {
	if len(results) == 0 || len(results[0].Rows) == 0 {
		return nil
	}
	return receipt.CheckFormat(int8Of(results[0].Rows[0][0]))
}

// Load implements receipt.Table.
func (t *receiptTable) Load(k receipt.Key) (receipt.Row, time.Time, error) {
	results, err := t.send(statement{sql: formatSQL}, statement{loadSQL, []any{k.User, k.Client}})
	switch later := checkFormat(results); {
	case later != nil:
		err = later
	case hasState(err, "57014"): // a timeout
		err = fmt.Errorf("%w, since another transaction has the client's receipt: try again", upstream.ErrUnavailable)
	default:
		err = explain(err, nil)
	}
	if err != nil {
		return receipt.Row{}, time.Time{}, err
	}
	found := results[1].Rows[0]
	row := receipt.Row{Oldest: int8Of(found[0]), Last: int8Of(found[1]), Time: time.UnixMilli(int8Of(found[2])), Outcomes: string(found[3])}
	return row, time.UnixMilli(int8Of(found[4])), nil
}

// TimeAtCap implements receipt.Table.
func (t *receiptTable) TimeAtCap(k receipt.Key) (time.Time, error) {
	results, err := t.send(statement{fmt.Sprintf(atCapSQL, "$1", k.Cap()-1), []any{k.User}})
	if err != nil || len(results[0].Rows) == 0 {
		return time.Time{}, explain(err, nil)
	}
	return time.UnixMilli(int8Of(results[0].Rows[0][0])), nil
}

// Store implements receipt.Table.
func (t *receiptTable) Store(c receipt.Change) error {
	if c.New {
		owner := fmt.Sprintf("pg_catalog.decode('%x', 'hex')", c.User)
		pastCap := fmt.Sprintf("owner = %s AND written < (%s)", owner, fmt.Sprintf(atCapSQL, owner, c.Cap()-1))
		t.eviction = "SET LOCAL search_path = pg_catalog; SET LOCAL synchronous_commit = off; " +
			fmt.Sprintf(pruneSQL, pastCap, receipt.PruneStep) + "; " +
			fmt.Sprintf(pruneSQL, fmt.Sprint("written < ", c.Expired.UnixMilli()), receipt.PruneStep)
	}
	_, err := t.send(statement{storeSQL, []any{c.User, c.Client, c.Oldest, c.Last, c.Time.UnixMilli(), c.Outcomes}})
	return explain(err, nil)
}

// opening returns how many statements must run before the receipt is read. That read takes the transaction's snapshot, which
// SET TRANSACTION may not follow, and which a LOCK at the start is meant to precede.
func opening(statements []bound) (count int) {
	for i, s := range statements {
		set := s.Node.GetVariableSetStmt()
		if s.Node.GetLockStmt() != nil || strings.HasPrefix(strings.ToLower(set.GetName()), "transaction") {
			count = i + 1
		} else if set == nil && s.Node.GetConstraintsSetStmt() == nil {
			break
		}
	}
	return count
}

// roleChanges returns the statements that set the role.
func roleChanges(statements []bound) []bound {
	return slices.DeleteFunc(slices.Clone(statements), func(s bound) bool {
		name := strings.ToLower(s.Node.GetVariableSetStmt().GetName())
		return name != "role" && name != "session_authorization"
	})
}
