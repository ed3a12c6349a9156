package mutate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/postgres/values"
	"github.com/freshet/freshet/internal/serve/receipt"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// beforeCommit runs deferred triggers while the timeout holds. It also has the commit wait for the disk, as the stream to a node does.
var beforeCommit = []string{
	"SET CONSTRAINTS ALL IMMEDIATE",
	"SELECT pg_catalog.set_config('synchronous_commit', 'local', true) WHERE pg_catalog.current_setting('synchronous_commit') = 'off'",
}

// clean is DISCARD ALL, which cannot share a message with other statements.
const clean = "SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; CLOSE ALL; DEALLOCATE ALL; UNLISTEN *; " +
	"SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES"

// transaction is a connection of the pool, from BEGIN until it is given back.
type transaction struct {
	pooled *pgxpool.Conn
	conn   *pgconn.PgConn
	// afterCommit has statements for a transaction that follows this one, and whose failure does not matter to it.
	afterCommit string
}

// Execute implements upstream.Writer.
func (w *Writer) Execute(ctx context.Context, script store.Script) (upstream.Written, error) {
	return w.Mutate(ctx, script, nil, func() {})
}

// Mutate implements receipt.Writer.
func (w *Writer) Mutate(ctx context.Context, script store.Script, a *receipt.Attempt, ending func()) (upstream.Written, error) {
	statements, err := bind(script)
	if err != nil {
		return upstream.Written{}, err
	}
	// The node keeps the time. Postgres's own limits free the locks of a node that has lost touch.
	begin := "BEGIN; " + values.Settings + "; SET LOCAL idle_in_transaction_session_timeout = '1min'"
	if script.Timeout > 0 {
		begin += fmt.Sprint("; SET LOCAL statement_timeout = ", min((script.Timeout+time.Second).Milliseconds(), math.MaxInt32))
	}
	tx, err := w.begin(ctx, begin)
	if err != nil {
		return upstream.Written{}, err
	}
	var written upstream.Written
	runs := true
	if a != nil {
		statements, runs, err = tx.consult(ctx, script, statements, a)
	}
	if runs {
		err = inTime(ctx, script, func(ctx context.Context) (err error) {
			if written, err = tx.run(ctx, statements); err != nil {
				return err
			}
			return tx.finish(ctx, written, a)
		})
	}
	if err != nil {
		tx.rollBack()
		return upstream.Written{}, err
	}
	if ending(); runs {
		written.LSN, err = tx.commit(ctx)
	} else {
		written.LSN, err = tx.leave(ctx)
	}
	return written, err
}

// consult locks and reads a mutation's receipt. It reports whether the mutation is to run, and returns the statements that are left.
func (tx *transaction) consult(ctx context.Context, script store.Script, all []bound, a *receipt.Attempt) ([]bound, bool, error) {
	first := all[:opening(all)]
	err := inTime(ctx, script, func(ctx context.Context) error {
		_, err := tx.run(ctx, first)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	table, again := receiptTable{ctx: ctx, conn: tx.conn}, roleChanges(first)
	if len(again) > 0 {
		table.first = ownRole
	}
	runs, err := a.Begin(&table)
	return append(again, all[len(first):]...), runs, err
}

// finish readies the commit, and stores the receipt if there is an attempt.
func (tx *transaction) finish(ctx context.Context, written upstream.Written, a *receipt.Attempt) error {
	if a != nil {
		first := slices.Concat(beforeCommit, ownRole, []string{"SET LOCAL search_path = pg_catalog"})
		table := receiptTable{ctx: ctx, conn: tx.conn, first: first}
		err := a.Finish(&table, written)
		tx.afterCommit = table.eviction
		return err
	}
	_, err := tx.conn.Exec(ctx, strings.Join(beforeCommit, "; ")).ReadAll()
	return explain(err, nil)
}

// split returns the statements of a mutation.
func split(sql string) ([]params.Statement, error) {
	statements, err := params.Split(sql)
	for i := 0; i < len(statements) && err == nil; i++ {
		err = statements[i].Refusal()
	}
	return statements, err
}

// bound is a statement with its arguments.
type bound struct {
	*params.Statement
	args value.Row
}

func bind(script store.Script) ([]bound, error) {
	statements, err := split(script.SQL)
	resolver := sqlite.Resolver{Args: script.Args}
	all := make([]bound, len(statements))
	for i := 0; i < len(statements) && err == nil; i++ {
		all[i].Statement = &statements[i]
		all[i].args, err = resolver.Resolve(statements[i].Params)
	}
	if err == nil {
		err = resolver.Finish()
	}
	if _, ok := errors.AsType[*sqlite.ParamError](err); ok {
		err = &query.Error{Message: err.Error(), SQL: script.SQL, Offset: -1, Cause: err}
	}
	return all, err
}

// inTime calls run within the limits of a script.
func inTime(ctx context.Context, script store.Script, run func(context.Context) error) error {
	if script.Admit != nil {
		if err := script.Admit(); err != nil {
			return err
		}
	}
	if script.Timeout > 0 {
		var cancel func()
		late := fmt.Errorf("%w, since it took longer than its limit of %v", store.ErrTimeout, script.Timeout)
		ctx, cancel = context.WithTimeoutCause(ctx, script.Timeout, late)
		defer cancel()
	}
	err := run(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, store.ErrTimeout) && script.OnTimeout != nil {
		script.OnTimeout()
	}
	return err
}

// run keeps the rows of the last statement with RETURNING. Those of any other, such as a SELECT that locks them, count only at the end.
func (tx *transaction) run(ctx context.Context, statements []bound) (written upstream.Written, err error) {
	var returned *values.Result
	for i, s := range statements {
		result, err := values.Run(ctx, tx.conn, s.Statement, s.args)
		if err != nil {
			return written, explain(err, s.Statement)
		}
		if s.ChangesRows() {
			written.Changes += result.Tag.RowsAffected()
		}
		if len(result.Fields) > 0 && (s.ChangesRows() || i == len(statements)-1) {
			returned = result
		}
	}
	if returned != nil {
		written.Columns, written.Rows, err = returned.Convert(ctx, tx.conn)
	}
	return written, explain(err, nil)
}

// commit ends the transaction, and returns an LSN past its commit.
func (tx *transaction) commit(ctx context.Context) (upstream.LSN, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	sql := "COMMIT; SELECT pg_catalog.pg_current_wal_flush_lsn(); " + clean
	if tx.afterCommit != "" {
		// The statements after COMMIT are in an implicit transaction. BEGIN makes that one that can be ended without a warning.
		sql += "; BEGIN; COMMIT; BEGIN ISOLATION LEVEL READ COMMITTED; " + tx.afterCommit + "; COMMIT"
	}
	results, err := tx.conn.Exec(ctx, sql).ReadAll()
	committed := len(results) > 0 && results[0].CommandTag.String() == "COMMIT"
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if err == nil {
		tx.pooled.Release()
	} else {
		tx.rollBack()
	}
	switch {
	case committed && len(results) > 1 && len(results[1].Rows) == 1:
		return upstream.ParseLSN(string(results[1].Rows[0][0]))
	case committed:
		return 0, fmt.Errorf("%w: the mutation was committed, but this node cannot tell whether it shows that yet", upstream.ErrTrouble)
	case answered && refusal.SeverityUnlocalized == "ERROR" && !hasState(err, "08", "53", "57", "58", "XX"):
		return 0, explain(err, nil)
	}
	return 0, fmt.Errorf("%w: the COMMIT got no clear answer, so it is unknown whether the mutation was committed", upstream.ErrTrouble)
}

// leave ends a transaction that has nothing to commit, and returns an LSN past every mutation that it has seen.
func (tx *transaction) leave(ctx context.Context) (upstream.LSN, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	results, err := tx.conn.Exec(ctx, "ROLLBACK; SELECT pg_catalog.pg_current_wal_flush_lsn(); "+clean).ReadAll()
	if err != nil {
		tx.discard()
		return 0, errConnectionLost
	}
	tx.pooled.Release()
	return upstream.ParseLSN(string(results[1].Rows[0][0]))
}

func (tx *transaction) rollBack() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if _, err := tx.conn.Exec(ctx, "ROLLBACK; "+clean).ReadAll(); err != nil {
		tx.discard()
	} else {
		tx.pooled.Release()
	}
}

// discard closes the connection, with which Postgres rolls back.
func (tx *transaction) discard() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = tx.conn.Close(ctx) // the socket is closed in any case
	tx.pooled.Release()
}

var errConnectionLost = fmt.Errorf("%w, since the connection to Postgres was lost: try again", upstream.ErrUnavailable)

// explain returns a failure that left nothing committed as a client is to get it. It keeps only Postgres's message, since the detail
// may show a row that the client may not see. s is the statement that failed, or nil.
func explain(err error, s *params.Statement) error {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	_, isFault := errors.AsType[*query.Error](err)
	switch {
	case err == nil || isFault:
		return err
	case !answered || hasState(err, "08"):
		return errConnectionLost
	case hasState(err, "40001", "40P01", "55P03", "57P", "53300"): // a conflict, a deadlock, a lock, a shutdown, too many sessions
		return fmt.Errorf("%w: %s: try again", upstream.ErrUnavailable, refusal.Message)
	case hasState(err, "53", "58", "XX"):
		return fmt.Errorf("%w: %s", upstream.ErrTrouble, refusal.Message)
	case s == nil:
		return &query.Error{Message: refusal.Message, Offset: -1}
	case hasState(err, "42P18", "42P08") && refusal.Where == "": // the type of a parameter, and not of one inside a function
		return s.ErrorAt(int(refusal.Position), withOwnParams(refusal.Message, s), nil)
	}
	return s.ErrorAt(int(refusal.Position), refusal.Message, nil)
}

var numberedParam = regexp.MustCompile(`\$\d+`)

// withOwnParams writes the parameters in a message of Postgres as the script has them.
func withOwnParams(message string, s *params.Statement) string {
	return numberedParam.ReplaceAllStringFunc(message, func(text string) string {
		if n, err := strconv.Atoi(text[1:]); err == nil && n >= 1 && n <= len(s.Params) {
			return s.Params[n-1]
		}
		return text
	})
}
