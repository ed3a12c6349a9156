package rpc

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/receipt"
	"github.com/freshet/freshet/internal/storage/store"
)

var (
	errExpired    = Errorf(CodeUnauthorized, "the token has expired")
	errOtherUser  = Errorf(CodeForbidden, "the mutation was made by another user than this connection's")
	errSkipped    = Errorf(codeFailed, "the mutation did not run, and now cannot, since a later one of its client has")
	errForgotten  = Errorf(CodeUnknownOutcome, "the mutation may have run, but its receipt is no longer kept")
	errNoReceipts = Errorf(CodeUnknownOutcome, "the mutation may have run, but this server keeps no receipts")
)

// mutate does its own admission, since a request that is out of turn is not counted, and any other final error settles its number.
func (c *Conn) mutate(r request) (result, error) {
	c.review()
	m, err := r.mutation()
	if err != nil {
		return result{}, cmp.Or(c.admitCall(r.method), err)
	}
	m.User = c.userName()
	if err := c.order.admit(&m); err != nil {
		return result{}, cmp.Or(c.checkUser(r), err)
	}
	done, err := c.mutateInTurn(r, m)
	if c.order.note(m, err); err != nil {
		return result{}, err
	}
	c.news.expect(m.Number, done)
	return c.answerWrite(done), nil
}

// checkUser refuses a request that may not see the receipts of the connection's user.
func (c *Conn) checkUser(r request) error {
	if c.pass != nil && c.pass.Expired() {
		return errExpired
	} else if user, given := r.params.text("user"); given && user != c.userName() {
		return errOtherUser
	}
	return nil
}

func (c *Conn) mutateInTurn(r request, m receipt.Mutation) (committed, error) {
	if err := c.admitCall(r.method); err != nil {
		return committed{}, err
	}
	late := c.awaitLSN(r)
	c.review()
	if err := c.checkUser(r); err != nil {
		return committed{}, refusal{err}
	} else if isPassing(late) {
		return committed{}, late
	}
	stmt, err := c.admitted(r)
	err = cmp.Or(late, err, admitMutation(c.callers(), strings.ToLower(stmt.Name)))
	keepsReceipts := c.keepsReceipts()
	switch {
	case CodeOf(err) == CodeUnauthorized || err != nil && !m.Resent:
		return committed{}, refusal{err}
	case !keepsReceipts && m.Resent:
		return committed{}, errNoReceipts
	case !keepsReceipts:
		return c.execute(stmt, &numbered{})
	case err != nil: // it may have run before a deploy removed its name
		look := &receipt.Attempt{Mutation: m}
		done, trouble := c.visitReceipt(look)
		if trouble == nil && look.Verdict == receipt.Due {
			return committed{}, refusal{err}
		}
		return byVerdict(look, done, trouble)
	}
	return c.runOnce(stmt, m)
}

func (c *Conn) keepsReceipts() bool {
	if s := c.engine.Store(); !s.IsReplica() {
		return !s.ReadOnly()
	}
	w, ok := c.standing.tracker.Writer().(receipt.Writer)
	return ok && w.KeepsReceipts()
}

// runOnce runs a mutation unless it has a receipt. A final failure is stored before it is told, or else another sending might succeed.
func (c *Conn) runOnce(stmt access.Request, m receipt.Mutation) (committed, error) {
	attempt := &receipt.Attempt{Mutation: m, Describe: success}
	done, failure := c.execute(stmt, &numbered{attempt})
	if failure == nil || isPassing(failure) {
		return byVerdict(attempt, done, failure)
	} else if err := c.Err(); err != nil { // which may be why it failed
		return committed{}, Errorf(CodeUnavailable, "the request was interrupted: %v", err)
	}
	attempt.Describe = func(upstream.Written) receipt.Outcome { return failed(failure) }
	done, err := c.visitReceipt(attempt)
	if err == nil && attempt.Verdict == receipt.Due {
		return committed{}, failure
	}
	return byVerdict(attempt, done, err)
}

// visitReceipt makes an attempt that has no statements. Any error is a passing one.
func (c *Conn) visitReceipt(attempt *receipt.Attempt) (committed, error) {
	done, err := c.write(store.Script{}, &numbered{attempt})
	if err != nil && c.Err() == nil {
		c.config.Limits.FailedWrites.Add(1)
		c.config.Log.Warn("a receipt could not be read or stored", "error", err)
	}
	if err != nil && !isPassing(err) {
		err = Errorf(CodeInternal, "the mutation's receipt could not be read or stored: %v", err)
	}
	return done, err
}

// byVerdict returns the answer to an attempt that has ended.
func byVerdict(attempt *receipt.Attempt, done committed, err error) (committed, error) {
	switch {
	case err != nil || attempt.Verdict == receipt.Due:
		return done, err
	case attempt.Verdict == receipt.Skipped:
		return committed{}, errSkipped
	case attempt.Verdict == receipt.Unknown:
		return committed{}, errForgotten
	}
	if e := gjson.Parse(attempt.Outcome.Failure()); e.Exists() {
		return committed{}, &protocolError{
			code: int(e.Get("code").Int()), message: e.Get("message").String(),
			line: int(e.Get("data.line").Int()), column: int(e.Get("data.column").Int()),
		}
	}
	done.replayed = attempt.Outcome
	return done, nil
}

// success returns the outcome of a write. It stops encoding rows that could not be kept.
func success(written upstream.Written) receipt.Outcome {
	dst := strconv.AppendInt([]byte(`{"changes":`), written.Changes, 10)
	if written.Columns == nil {
		return receipt.Outcome(append(dst, '}'))
	}
	dst = appendColumns(dst, written.Columns)
	start := len(dst)
	dst = append(dst, `,"rows":[`...)
	for i, row := range written.Rows {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = wire.AppendRow(dst, written.Columns, row); len(dst) > receipt.MaxBytes {
			return receipt.Outcome(append(dst[:start], `,"rowsDropped":true}`...))
		}
	}
	return receipt.Outcome(append(dst, "]}"...))
}

// longestStoredMessage lets a whole window of errors fit in a row. A message may quote an argument of any length.
const longestStoredMessage = 2 << 10

// failed returns the outcome of a final error.
func failed(err error) receipt.Outcome {
	e := describe(err)
	if len(e.message) > longestStoredMessage {
		e.message = strings.ToValidUTF8(e.message[:longestStoredMessage], "") + "…"
	}
	return receipt.Outcome(append(AppendError([]byte(`{"error":`), e), '}'))
}
