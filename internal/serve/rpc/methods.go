package rpc

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/store"
)

func (c *Conn) exec(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return nil, err
	}
	done, err := c.engine.Store().Execute(c.ctx, store.Script{SQL: stmt.SQL, Args: stmt.Args, Confined: c.pass != nil})
	if err != nil {
		return nil, query.Describe(stmt.SQL, err)
	}
	c.review() // the write may have waited long
	if err := c.sync(nil); err != nil {
		// The write stands, and an error would tell the client that it does not.
		c.config.Log.Warn("the update for a commit is delayed", "error", err)
		c.clock.set(done.Version)
	}
	version := c.clock.now
	return func(dst []byte) ([]byte, error) {
		dst = c.appendVersion(append(dst, '{'), version)
		dst = fmt.Appendf(dst, `,"changes":%d`, done.Changes)
		return append(appendReturned(dst, done), '}'), nil
	}, nil
}

func appendReturned(dst []byte, done store.Executed) []byte {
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
		dst = wire.AppendRow(dst, columns, row)
	}
	return append(dst, ']')
}

func (c *Conn) query(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return nil, err
	}
	m := c.group.AddOnce(stmt.SQL, stmt.Args)
	defer m.Close()
	return c.answerOnce(m)
}

func (c *Conn) read(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return nil, err
	}
	m := c.group.Add(queryOf(stmt), stmt.Args)
	defer m.Leave()
	return c.answerOnce(m)
}

func (c *Conn) ping(request) (result, error) {
	if err := c.sync(nil); err != nil {
		return nil, err
	}
	version := c.clock.now
	return func(dst []byte) ([]byte, error) {
		return append(c.appendVersion(append(dst, '{'), version), '}'), nil
	}, nil
}

func (c *Conn) answerOnce(m *engine.Subscriber) (result, error) {
	if err := c.sync(nil); err != nil || m.Outcome().Err != nil {
		return nil, cmp.Or(err, m.Outcome().Err)
	}
	version, rows := c.clock.now, m.Outcome().Result
	return func(dst []byte) ([]byte, error) {
		return append(appendRows(appendColumns(c.appendVersion(append(dst, '{'), version), rows.Columns), rows), '}'), nil
	}, nil
}

func (c *Conn) subscribe(r request) (result, error) {
	stmt, err := r.statement()
	if err != nil {
		return nil, err
	}
	if r.id == nil {
		return nil, Errorf(CodeInvalidRequest, `subscribe needs an "id", since only its answer names the subscription`)
	}
	granted, err := c.admit(stmt.Request)
	if err != nil {
		return nil, err
	} else if most := c.config.MaxSubscriptions; most > 0 && len(c.byID) >= most {
		return nil, Errorf(CodeLimit, "a connection may have at most %d subscriptions", most)
	}
	s := &subscription{asked: stmt.Request, member: c.group.Add(queryOf(granted), granted.Args)}
	s.member.Owner = s
	if err := cmp.Or(c.sync(nil), s.err); err != nil {
		release(s.member)
		return nil, err
	}
	c.created++
	s.id = "s" + strconv.Itoa(c.created)
	c.byID[s.id] = s

	// In a batch, these are the rows after its last request. No update could have brought them earlier.
	return func(dst []byte) ([]byte, error) {
		if s.err != nil {
			c.drop(s)
			return nil, s.err
		}
		s.announced = true
		dst = wire.AppendString(append(dst, `{"subscription":`...), s.id)
		dst = appendColumns(c.appendVersion(append(dst, ','), c.clock.now), s.last.Result.Columns)
		if since, retained := s.last.Resume(stmt.cursor); retained {
			dst = append(append(dst, `,"patch":`...), s.last.PatchFrom(&since).JSON...)
		} else {
			dst = appendRows(dst, s.last.Result)
		}
		return append(appendCursor(dst, &s.last), '}'), nil
	}, nil
}

func appendRows(dst []byte, r patch.Result) []byte {
	return wire.AppendRows(append(dst, `,"rows":`...), r.Columns, r.Rows)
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
		return nil, err
	}
	args, err := r.params.args()
	if err != nil {
		return nil, err
	}
	asked := s.asked
	asked.Args = args
	granted, err := c.admit(asked)
	if err != nil {
		return nil, err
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
		return nil, err
	}
	s.member.Owner = s
	version := c.clock.now
	return func(dst []byte) ([]byte, error) {
		return append(appendCursor(c.appendVersion(append(dst, '{'), version), &s.last), '}'), nil
	}, nil
}

func (c *Conn) unsubscribe(r request) (result, error) {
	s, err := c.subscription(r)
	if err != nil {
		return nil, err
	}
	c.drop(s)
	return func(dst []byte) ([]byte, error) { return append(dst, "{}"...), nil }, nil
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
