package rpc

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
)

func (c *Conn) query(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return result{}, err
	}
	m := c.group.AddOnce(stmt.SQL, stmt.Args)
	return c.answerOnce(m, m.Close, false)
}

func (c *Conn) read(r request) (result, error) {
	stmt, err := c.admitted(r)
	if err != nil {
		return result{}, err
	}
	m := c.group.Add(queryOf(stmt), stmt.Args)
	return c.answerOnce(m, m.Leave, true)
}

func (c *Conn) ping(request) (result, error) {
	if err := c.sync(nil); err != nil {
		return result{}, err
	}
	version := c.clock.now
	return result{append: func(dst []byte) []byte { return append(c.appendVersion(append(dst, '{'), version), '}') }}, nil
}

// answerOnce keeps a member until its rows have been sent, so that they count against the memory budget. It then calls leave.
// The rows of a shared view get a cursor, from which a subscription can start, and the user for whom they were read.
func (c *Conn) answerOnce(m *engine.Subscriber, leave func(), shared bool) (result, error) {
	if err := c.sync(nil); err != nil || m.Outcome().Err != nil {
		leave()
		return result{}, cmp.Or(err, m.Outcome().Err)
	}
	version, rows := c.clock.now, m.Outcome().Result
	var origin []byte
	if shared {
		origin = appendCursor(nil, m.Outcome())
	}
	if shared && c.pass != nil && c.pass.User() != "" {
		origin = wire.AppendString(append(origin, `,"user":`...), c.pass.User())
	}
	if a := &c.answers; slices.Contains(a.rows, rows.Rows) {
		leave()
	} else {
		a.rows, a.leave, a.bytes = append(a.rows, rows.Rows), append(a.leave, leave), a.bytes+m.Bytes()
	}
	return result{append: func(dst []byte) []byte {
		dst = appendColumns(append(c.appendVersion(append(dst, '{'), version), origin...), rows.Columns)
		return append(c.appendRows(append(dst, `,"rows":`...), rows), '}')
	}}, nil
}

func (c *Conn) subscribe(r request) (result, error) {
	stmt, err := r.statement(c.parseValue)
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
	args, err := r.params.args(c.parseValue)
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
