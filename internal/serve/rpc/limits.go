package rpc

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/freshet/freshet/internal/engine"
)

const (
	// A user may make the calls of userCalls connections, and have the memory of userQuotas.
	userCalls, userQuotas = 4, 2
	// burstTime is how many seconds a client may save up calls for.
	burstTime = 5
	// cooling is how many times as long as a mutation has run in vain its caller must wait to call it again.
	cooling = 10
	// A connection that has been told to wait is not read for a fraction of that time, up to longestPause, since even to refuse it costs
	// something.
	pauseFraction, longestPause = 20, 250 * time.Millisecond
)

// Limits bounds what each client of a server may take. All its connections share one. The admin has only MutationTimeout.
type Limits struct {
	// Rate is in calls a second, and Quota in bytes, for one connection. Each is 0 for none, as MutationTimeout is.
	Rate            int
	Quota           int64
	MutationTimeout time.Duration

	// FailedWrites counts those that were not the fault of their SQL or their arguments, and those that ran out of time.
	FailedWrites atomic.Int64

	nobody caller

	mu    sync.Mutex
	users map[string]*user
	swept int // how many were left by the last sweep
}

// caller is a connection or a user.
type caller struct {
	calls *rate.Limiter // nil for no limit

	mu     sync.Mutex
	barred map[string]time.Time // mutations that it may not call again yet
}

type user struct {
	caller
	account     *engine.Account
	connections int // guarded by Limits.mu
}

func (l *Limits) limiter(share int) *rate.Limiter {
	if l.Rate == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(l.Rate*share), l.Rate*share*burstTime)
}

// signIn returns a user, for whom signOut must be called.
func (l *Limits) signIn(name string) *user {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.users) > 2*l.swept+100 {
		maps.DeleteFunc(l.users, func(_ string, u *user) bool { return u.connections == 0 && u.rested() })
		l.swept = len(l.users)
	}
	u := l.users[name]
	if u == nil {
		u = &user{caller: caller{calls: l.limiter(userCalls)}, account: engine.NewAccount(l.Quota * userQuotas)}
		if l.users == nil {
			l.users = map[string]*user{}
		}
		l.users[name] = u
	}
	u.connections++
	return u
}

func (l *Limits) signOut(u *user) {
	if u != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		u.connections--
	}
}

// rested reports whether a new caller would be no different.
func (k *caller) rested() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.barred, func(_ string, until time.Time) bool { return time.Until(until) <= 0 })
	return len(k.barred) == 0 && (k.calls == nil || k.calls.Tokens() >= float64(k.calls.Burst()))
}

// tooSoon is a refusal that says when to try again.
type tooSoon struct {
	reason string
	wait   time.Duration
}

func (e *tooSoon) Error() string {
	return fmt.Sprintf("%s: try again in %v", e.reason, e.wait.Round(time.Millisecond))
}

// admitCall refuses a call past the rate. The wait that it names is for a second's worth, so that a batch can follow.
func (k *caller) admitCall(who string) error {
	if k.calls != nil && !k.calls.Allow() {
		return &tooSoon{fmt.Sprintf("%s may make %.0f calls a second", who, float64(k.calls.Limit())), time.Second}
	}
	return nil
}

// admitMutation refuses a name, in lower case, that any of the callers is barred from.
func admitMutation(callers []*caller, name string) error {
	for _, k := range callers {
		k.mu.Lock()
		wait := time.Until(k.barred[name])
		k.mu.Unlock()
		if wait > 0 {
			return &tooSoon{"this mutation has just run out of time", wait}
		}
	}
	return nil
}

func (k *caller) bar(name string, length time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.barred == nil {
		k.barred = map[string]time.Time{}
	}
	k.barred[name] = time.Now().Add(length)
}

// applyLimits gives the connection those of its identity.
func (c *Conn) applyLimits() {
	l := c.config.Limits
	l.signOut(c.user)
	c.user, c.quota = nil, 0
	var account *engine.Account
	if c.limited = c.pass != nil && !c.pass.Trusted(); c.limited {
		c.quota = l.Quota
		if name := c.pass.User(); name != "" {
			c.user = l.signIn(name)
			account = c.user.account
		}
	}
	c.group.Limit(c.quota, account)
}

// admitCall refuses a request if the client has made too many, or has too much waiting to be sent.
func (c *Conn) admitCall(method string) error {
	if !c.limited || method == "unsubscribe" || method == "cancel" {
		return nil
	} else if c.quota > 0 && c.answers.bytes > c.quota {
		return Errorf(CodeLimit, "the answers to a batch may have %d MiB together", c.quota>>20)
	}
	err := c.caller.admitCall("a connection")
	if err == nil && c.user != nil {
		err = c.user.admitCall("a user")
	}
	if err != nil {
		c.config.Log.Warn("a client is calling too often", "error", err)
	}
	return err
}

// callers returns the connection and its user, or nil if no limits apply. All who are not signed in count as one user here, since
// each could otherwise come again as another.
func (c *Conn) callers() []*caller {
	if c.user != nil {
		return []*caller{&c.caller, &c.user.caller}
	} else if c.limited {
		return []*caller{&c.caller, &c.config.Limits.nobody}
	}
	return nil
}
