package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/receipt"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// committed is a write that stands.
type committed struct {
	upstream.Written
	// version is the one that it made. On a node that is not known, and pending says that the node may not show it yet.
	version uint64
	pending bool
	// replayed is set if it is from an earlier sending, and stands for the changes and the rows.
	replayed receipt.Outcome
}

// numbered marks a write as that of a mutate. Its attempt is nil if no receipts are kept.
type numbered struct{ attempt *receipt.Attempt }

func (c *Conn) exec(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return result{}, err
	}
	done, err := c.execute(stmt, nil)
	if err != nil {
		return result{}, err
	}
	return c.answerWrite(done), nil
}

// answerWrite sends the update for a write, and returns the answer to follow that.
func (c *Conn) answerWrite(done committed) result {
	c.answers.bytes += int64(len(done.replayed))
	for _, row := range done.Rows {
		c.answers.bytes += int64(row.Size())
	}
	c.review() // the write may have waited long
	if err := c.sync(nil); err != nil {
		// The write stands, and an error would tell the client that it does not.
		c.config.Log.Warn("the update for a commit is delayed", "error", err)
		c.clock.set(done.version)
		done.pending = done.LSN != 0
	}
	version := c.clock.now
	return result{append: func(dst []byte) []byte {
		dst = c.appendVersion(append(dst, '{'), version)
		if done.pending {
			dst = fmt.Appendf(dst, `,"pending":"%s"`, done.LSN)
		}
		if done.replayed != "" {
			return append(append(dst, ','), done.replayed[1:]...)
		}
		dst = strconv.AppendInt(append(dst, `,"changes":`...), done.Changes, 10)
		return append(c.appendReturned(dst, done), '}')
	}}
}

// execute runs a write, within the limits on a mutation if it has a name.
func (c *Conn) execute(stmt access.Request, n *numbered) (committed, error) {
	script, name := store.Script{SQL: stmt.SQL, Args: stmt.Args, Confined: c.pass != nil}, strings.ToLower(stmt.Name)
	if name != "" {
		script.Timeout = c.config.Limits.MutationTimeout
	}
	callers := c.callers()
	admit := func() error { return admitMutation(callers, name) }
	if callers != nil {
		if err := admit(); err != nil {
			return committed{}, err
		}
		script.Admit = admit // again, for the calls that were waiting behind the one that ran out of time
		script.OnTimeout = func() {
			for _, k := range callers {
				k.bar(name, cooling*script.Timeout)
			}
		}
	}
	done, err := c.write(script, n)
	failedUpstream := errors.Is(err, upstream.ErrUnavailable) || errors.Is(err, upstream.ErrTrouble)
	if errors.Is(err, store.ErrTimeout) || sqlite.IsTrouble(err) || errors.Is(err, store.ErrLocked) || failedUpstream {
		c.config.Limits.FailedWrites.Add(1)
		c.config.Log.Warn("a write failed", "name", stmt.Name, "error", err)
	}
	return done, err
}

// write runs a script in the database of record. n is nil for an exec.
func (c *Conn) write(script store.Script, n *numbered) (committed, error) {
	if c.engine.Store().IsReplica() {
		return c.writeUpstream(script, n)
	}
	if n != nil && n.attempt != nil {
		script = n.attempt.InSQLite(script, writtenBy)
	}
	done, err := c.engine.Store().Execute(c.ctx, script)
	if err != nil {
		return committed{}, query.Describe(script.SQL, err)
	}
	return committed{Written: writtenBy(done), version: done.Version}, nil
}

func writtenBy(done store.Executed) upstream.Written {
	written := upstream.Written{Changes: done.Changes, Rows: done.Rows}
	for _, name := range wire.UniqueNames(done.Columns) {
		written.Columns = append(written.Columns, wire.Column{Name: name})
	}
	return written
}

var errNoWriter = Errorf(CodeReplica, `this node was started without --write-to, and a replica cannot be written: write to Postgres, `+
	`then give its pg_current_wal_lsn() as "after" to read that write here`)

// writeUpstream writes to Postgres, and waits for the replica to show it. The connection is unlocked meanwhile, so that updates go on.
func (c *Conn) writeUpstream(script store.Script, n *numbered) (committed, error) {
	tracker := c.standing.tracker
	if tracker.Writer() == nil {
		return committed{}, errNoWriter
	}
	c.mu.Unlock()
	var written upstream.Written
	var err error
	if w, ok := tracker.Writer().(receipt.Writer); ok && n != nil {
		written, err = w.Mutate(c.ctx, script, n.attempt, func() { c.news.held.Store(true) })
	} else {
		written, err = tracker.Writer().Execute(c.ctx, script)
	}
	awaited := err == nil && (n == nil || n.attempt == nil || n.attempt.Succeeded())
	shown := awaited && tracker.Wait(c.ctx, written.LSN, time.Now().Add(tracker.MaxLag())) == nil
	c.mu.Lock()
	if c.news.held.Swap(false) {
		c.wake() // for what was held, if the mutation has failed
	}
	if shown {
		c.standing.awaited = max(c.standing.awaited, written.LSN)
	}
	return committed{Written: written, pending: !shown}, cmp.Or(err, c.Err())
}

func (c *Conn) appendReturned(dst []byte, done committed) []byte {
	if done.Columns == nil {
		return dst
	}
	dst = append(appendColumns(dst, done.Columns), `,"rows":[`...)
	for i, row := range done.Rows {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = c.spill(wire.AppendRow(dst, done.Columns, row))
	}
	return append(dst, ']')
}
