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
}

func (c *Conn) exec(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return result{}, err
	}
	done, err := c.execute(stmt)
	if err != nil {
		return result{}, err
	}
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
		dst = strconv.AppendInt(append(dst, `,"changes":`...), done.Changes, 10)
		return append(c.appendReturned(dst, done), '}')
	}}, nil
}

// execute runs a write, within the limits on a mutation if it has a name.
func (c *Conn) execute(stmt access.Request) (committed, error) {
	script, name := store.Script{SQL: stmt.SQL, Args: stmt.Args, Confined: c.pass != nil}, strings.ToLower(stmt.Name)
	if name != "" {
		script.Timeout = c.config.Limits.MutationTimeout
	}
	callers := c.callers()
	admit := func() error { return cmp.Or(callers[0].admitMutation(name), callers[1].admitMutation(name)) }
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
	write := c.writeHere
	if c.engine.Store().IsReplica() {
		write = c.writeUpstream
	}
	done, err := write(script)
	failedUpstream := errors.Is(err, upstream.ErrUnavailable) || errors.Is(err, upstream.ErrTrouble)
	if errors.Is(err, store.ErrTimeout) || sqlite.IsTrouble(err) || errors.Is(err, store.ErrLocked) || failedUpstream {
		c.config.Limits.FailedWrites.Add(1)
		c.config.Log.Warn("a write failed", "name", stmt.Name, "error", err)
	}
	return done, err
}

func (c *Conn) writeHere(script store.Script) (committed, error) {
	done, err := c.engine.Store().Execute(c.ctx, script)
	if err != nil {
		return committed{}, query.Describe(script.SQL, err)
	}
	written := upstream.Written{Changes: done.Changes, Rows: done.Rows}
	for _, name := range wire.UniqueNames(done.Columns) {
		written.Columns = append(written.Columns, wire.Column{Name: name})
	}
	return committed{Written: written, version: done.Version}, nil
}

var errNoWriter = Errorf(CodeReplica, `this node was started without --write-to, and a replica cannot be written: write to Postgres, `+
	`then give its pg_current_wal_lsn() as "after" to read that write here`)

// writeUpstream writes to Postgres, and waits for the replica to show it. The connection is unlocked meanwhile, so that updates go on.
func (c *Conn) writeUpstream(script store.Script) (committed, error) {
	tracker := c.standing.tracker
	if tracker.Writer() == nil {
		return committed{}, errNoWriter
	}
	c.mu.Unlock()
	written, err := tracker.Writer().Execute(c.ctx, script)
	shown := err == nil && tracker.Wait(c.ctx, written.LSN, time.Now().Add(tracker.MaxLag())) == nil
	c.mu.Lock()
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
