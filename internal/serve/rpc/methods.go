package rpc

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

func (c *Conn) exec(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return result{}, err
	}
	done, err := c.execute(stmt)
	if err != nil {
		return result{}, query.Describe(stmt.SQL, err)
	}
	for _, row := range done.Rows {
		c.answers.bytes += int64(row.Size())
	}
	c.review() // the write may have waited long
	if err := c.sync(nil); err != nil {
		// The write stands, and an error would tell the client that it does not.
		c.config.Log.Warn("the update for a commit is delayed", "error", err)
		c.clock.set(done.Version)
	}
	version := c.clock.now
	return result{append: func(dst []byte) []byte {
		dst = c.appendVersion(append(dst, '{'), version)
		dst = strconv.AppendInt(append(dst, `,"changes":`...), done.Changes, 10)
		return append(c.appendReturned(dst, done), '}')
	}}, nil
}

// execute runs a write, within the limits on a mutation if it has a name.
func (c *Conn) execute(stmt access.Request) (store.Executed, error) {
	script, name := store.Script{SQL: stmt.SQL, Args: stmt.Args, Confined: c.pass != nil}, strings.ToLower(stmt.Name)
	if name != "" {
		script.Timeout = c.config.Limits.MutationTimeout
	}
	callers := c.callers()
	admit := func() error { return cmp.Or(callers[0].admitMutation(name), callers[1].admitMutation(name)) }
	if callers != nil {
		if err := admit(); err != nil {
			return store.Executed{}, err
		}
		script.Admit = admit // again, for the calls that were waiting behind the one that ran out of time
		script.OnTimeout = func() {
			for _, k := range callers {
				k.bar(name, cooling*script.Timeout)
			}
		}
	}
	done, err := c.engine.Store().Execute(c.ctx, script)
	timedOut := errors.Is(err, store.ErrTimeout)
	if timedOut || sqlite.IsTrouble(err) || errors.Is(err, store.ErrLocked) {
		c.config.Limits.FailedWrites.Add(1)
		c.config.Log.Warn("a write failed", "name", stmt.Name, "error", err)
	}
	return done, err
}

func (c *Conn) appendReturned(dst []byte, done store.Executed) []byte {
	if done.Columns == nil {
		return dst
	}
	var columns []wire.Column
	for _, name := range wire.UniqueNames(done.Columns) {
		columns = append(columns, wire.Column{Name: name})
	}
	dst = append(appendColumns(dst, columns), `,"rows":[`...)
	for i, row := range done.Rows {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = c.spill(wire.AppendRow(dst, columns, row))
	}
	return append(dst, ']')
}

func (c *Conn) query(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return result{}, err
	}
	m := c.group.AddOnce(stmt.SQL, stmt.Args)
	return c.answerOnce(m, m.Close)
}

func (c *Conn) read(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return result{}, err
	}
	m := c.group.Add(queryOf(stmt), stmt.Args)
	return c.answerOnce(m, m.Leave)
}

func (c *Conn) ping(request) (result, error) {
	if err := c.sync(nil); err != nil {
		return result{}, err
	}
	version := c.clock.now
	return result{append: func(dst []byte) []byte { return append(c.appendVersion(append(dst, '{'), version), '}') }}, nil
}

// answerOnce keeps a member until its rows have been sent, so that they count against the memory budget. It then calls leave.
func (c *Conn) answerOnce(m *engine.Subscriber, leave func()) (result, error) {
	if err := c.sync(nil); err != nil || m.Outcome().Err != nil {
		leave()
		return result{}, cmp.Or(err, m.Outcome().Err)
	}
	version, rows := c.clock.now, m.Outcome().Result
	if a := &c.answers; slices.Contains(a.rows, rows.Rows) {
		leave()
	} else {
		a.rows, a.leave, a.bytes = append(a.rows, rows.Rows), append(a.leave, leave), a.bytes+m.Bytes()
	}
	return result{append: func(dst []byte) []byte {
		dst = appendColumns(c.appendVersion(append(dst, '{'), version), rows.Columns)
		return append(c.appendRows(append(dst, `,"rows":`...), rows), '}')
	}}, nil
}

func (c *Conn) subscribe(r request) (result, error) {
	stmt, err := r.statement()
	if err != nil {
		return result{}, err
	}
	if r.id == "" {
		return result{}, Errorf(CodeInvalidRequest, `subscribe needs an "id", since only its answer names the subscription`)
	}
	granted, err := c.admit(stmt.Request)
	if err != nil {
		return result{}, err
	} else if most := c.config.MaxSubscriptions; most > 0 && len(c.byID) >= most {
		return result{}, Errorf(CodeLimit, "a connection may have at most %d subscriptions", most)
	}
	s := &subscription{asked: stmt.Request, cursor: stmt.cursor, member: c.group.Add(queryOf(granted), granted.Args)}
	s.member.Owner = s
	if err := cmp.Or(c.sync(nil), s.err); err != nil {
		release(s.member)
		return result{}, err
	}
	c.created++
	s.id = subscriptionID(c.created)
	c.byID[s.id] = s

	// In a batch, these are the rows after its last request. No update could have brought them earlier.
	return result{
		failed: func() error {
			if s.err != nil {
				c.drop(s)
			}
			return s.err
		},
		append: func(dst []byte) []byte {
			s.announced = true
			dst = c.appendVersion(append(wire.AppendString(append(dst, `{"subscription":`...), s.id), ','), c.clock.now)
			return append(appendCursor(c.appendStart(dst, s), &s.last), '}')
		},
	}, nil
}

func subscriptionID(n int) string { return "s" + strconv.Itoa(n) }

// appendStart appends the members that give a new subscription its rows.
func (c *Conn) appendStart(dst []byte, s *subscription) []byte {
	dst = appendColumns(dst, s.last.Result.Columns)
	since, retained := s.last.Resume(s.cursor)
	if s.cursor = ""; retained {
		return c.appendPatch(dst, changeFrom(&since, &s.last))
	}
	return c.appendRows(append(dst, `,"rows":`...), s.last.Result)
}

// subscription returns the subscription that a request names.
func (c *Conn) subscription(r request) (*subscription, error) {
	id, err := r.require("subscription")
	if err != nil {
		return nil, err
	}
	s := c.byID[id]
	if s == nil || !s.announced {
		return nil, Errorf(CodeInvalidParams, "unknown subscription %q", id)
	}
	return s, nil
}

func (c *Conn) rebind(r request) (result, error) {
	s, err := c.subscription(r)
	if err != nil {
		return result{}, err
	}
	args, err := r.params.args()
	if err != nil {
		return result{}, err
	}
	asked := s.asked
	asked.Args = args
	granted, err := c.admit(asked)
	if err != nil {
		return result{}, err
	}
	left := c.group.Add(queryOf(granted), granted.Args)
	defer func() { release(left) }()
	var failure error
	err = c.sync(func() *subscription {
		failure = left.Outcome().Err
		if failure != nil {
			return nil
		}
		s.asked = asked
		s.member, left = left, s.member
		if left != nil {
			left.Owner = nil
		}
		return s
	})
	if err = cmp.Or(err, failure); err != nil {
		return result{}, err
	}
	s.member.Owner = s
	version := c.clock.now
	return result{append: func(dst []byte) []byte {
		return append(appendCursor(c.appendVersion(append(dst, '{'), version), &s.last), '}')
	}}, nil
}

func (c *Conn) unsubscribe(r request) (result, error) {
	s, err := c.subscription(r)
	if err != nil {
		return result{}, err
	}
	c.drop(s)
	return emptyResult, nil
}

func (c *Conn) drop(s *subscription) {
	release(s.member)
	delete(c.byID, s.id)
}

// release closes a member, if there is one, so that no later Sync reports it.
func release(m *engine.Subscriber) {
	if m != nil {
		m.Owner = nil
		m.Close()
	}
}
