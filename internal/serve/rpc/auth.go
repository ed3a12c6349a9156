package rpc

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
)

// admit returns what to run for a request.
func (c *Conn) admit(r access.Request) (access.Request, error) {
	if c.pass != nil {
		return c.pass.Admit(r)
	} else if r.Name != "" {
		return r, Errorf(CodeUnknownName, `unknown name %q: names are for the network, so give "sql" here`, r.Name)
	}
	return r, nil
}

// admitted is admit for a request's statement.
func (c *Conn) admitted(r request) (access.Request, error) {
	stmt, err := r.statement(c.parseValue)
	if err != nil {
		return stmt.Request, err
	}
	return c.admit(stmt.Request)
}

// trust refuses a method that shows how the server works, unless the client may see that.
func (c *Conn) trust(r request) error {
	if c.pass == nil {
		return nil
	}
	return c.pass.Trust(r.method)
}

func (c *Conn) auth(r request) (result, error) {
	token, given := r.params.text("token")
	var (
		id  access.Identity
		err error
	)
	switch {
	case c.pass == nil:
		err = Errorf(CodeUnauthorized, "standard input needs no token")
	case given:
		id, err = c.config.Gate.Identify(c.ctx, token)
	case r.params.get("token") != null:
		err = Errorf(CodeInvalidParams, `invalid params: auth takes an object whose "token" is a string, or null to sign out`)
	}
	if err != nil {
		return result{}, err
	}
	c.ownIdentity = true
	c.become(id)
	c.readmit()
	if err := c.sync(nil); err != nil { // the identity stands
		c.config.Log.Warn("the update for a new token is delayed", "error", err)
	}
	var expires *int64
	if !id.Expires.IsZero() {
		expires = new(id.Expires.Round(time.Millisecond).UnixMilli())
	}
	return encoded(map[string]*int64{"expires": expires})
}

// userName is empty if nobody is signed in.
func (c *Conn) userName() string {
	if c.pass == nil {
		return ""
	}
	return c.pass.User()
}

// AnnounceUser tells the client who it is, which it cannot know if that comes from a cookie.
func (c *Conn) AnnounceUser() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.send(func(dst []byte) []byte {
		return append(wire.AppendString(append(dst, `{"jsonrpc":"2.0","method":"session","params":{"user":`...), c.userName()), "}}"...)
	})
}

func (c *Conn) become(id access.Identity) {
	if id.User() != c.userName() {
		c.order, c.news.number = order{}, 0
	}
	c.pass = c.config.Gate.Pass(id)
	c.applyLimits()
	if c.expiry != nil {
		c.expiry.Stop()
	}
	if !id.Expires.IsZero() && !c.config.OneCall {
		c.expiry = time.AfterFunc(time.Until(id.Expires), c.Review)
	}
}

// Review has the connection look at its gate's names and at the time, soon.
func (c *Conn) Review() { c.wake() }

// Renew soon replaces the identity that the connection started with, unless the client has chosen another.
func (c *Conn) Renew(id access.Identity) {
	c.renewed.Store(&id)
	c.wake()
}

// review judges the subscriptions again if the identity has expired or been renewed, or the names have changed.
// It reports whether it did. Nothing is delivered without a call of it just before.
func (c *Conn) review() bool {
	switch renewed := c.renewed.Swap(nil); {
	case renewed != nil && !c.ownIdentity:
		c.become(*renewed)
	case c.pass != nil && c.pass.Outdated():
		c.pass = c.config.Gate.Pass(c.pass.Identity)
	default:
		return false
	}
	c.readmit()
	return true
}

// lapsed reports whether s has lost its token since the last review, as it may while a slow view is built. The next review refuses it.
func (c *Conn) lapsed(s *subscription) bool {
	if c.pass == nil || !s.announced || !c.pass.Expired() {
		return false
	}
	_, err := c.pass.Admit(s.asked)
	return err != nil
}

// readmit moves each subscription to the view that the pass gives it, which the next sync then reports. It tells of refusals at once.
func (c *Conn) readmit() {
	subscriptions := slices.SortedFunc(maps.Values(c.byID), func(a, b *subscription) int {
		return cmp.Or(len(a.id)-len(b.id), cmp.Compare(a.id, b.id))
	})
	c.update(func(u *update) uint64 {
		for _, s := range subscriptions {
			old := s.member
			switch granted, err := c.admit(s.asked); {
			case err != nil:
				s.member = nil
				u.follow(s, &engine.Outcome{Err: err})
			case old != nil && old.Holds(queryOf(granted), granted.Args):
				continue
			default:
				s.member = c.group.Add(queryOf(granted), granted.Args)
				s.member.Owner = s
			}
			release(old)
		}
		return c.clock.engineVersion()
	})
}
