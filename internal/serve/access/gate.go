// Package access decides what a client on the network may run, and with which claims.
package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

const (
	// claimPrefix starts, in any letter case, the parameters that only a token can fill.
	claimPrefix = "auth_"
	// allClaims is the name under which all of them are one JSON object.
	allClaims = "claims"
)

// Reason is a kind of refusal.
type Reason uint8

// The reasons.
const (
	Unauthorized Reason = iota // a good token might mend it
	Forbidden
	UnknownName
	Misuse
	Unavailable // it cannot be judged just now
)

// Refusal is why a token or a request is turned away.
type Refusal struct {
	Reason  Reason
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

var errExpired = refuse(Unauthorized, "the token has expired")

// Gate holds a server's access rules: how tokens are checked, and which named queries exist. It is safe for concurrent
// use.
type Gate struct {
	dev       bool
	adminHash *[sha256.Size]byte // nil if there is no admin
	verifier  *verifier          // nil if no JWT is good
	sessions  bool
	syntax    named.Syntax // nil for SQLite's
	names     atomic.Pointer[named.Set]
}

// NewGate returns a gate with no names. In dev mode, everybody may do what the admin may. Its work ends with ctx.
func NewGate(ctx context.Context, dev bool, keys Keys, log *slog.Logger) (*Gate, error) {
	v, err := newVerifier(ctx, keys, log)
	if err != nil {
		return nil, err
	}
	g := &Gate{dev: dev, verifier: v, sessions: keys.Sessions}
	if keys.AdminToken != "" {
		g.adminHash = new(sha256.Sum256([]byte(keys.AdminToken)))
	}
	g.names.Store(new(named.Set))
	return g, nil
}

// SetSyntax is for a server whose SQL is in a dialect. It must be called before the gate gives any pass.
func (g *Gate) SetSyntax(syntax named.Syntax) { g.syntax = syntax }

// AuthIsOn reports whether users have a way to sign in.
func (g *Gate) AuthIsOn() bool { return g.verifier != nil || g.sessions }

// CheckNames returns an error if some names are for users, and no user can sign in.
func (g *Gate) CheckNames(names *named.Set) error {
	if g.AuthIsOn() || g.dev {
		return nil
	}
	var private []string
	for _, e := range names.Entries {
		if !e.Public {
			private = append(private, e.Name)
		}
	}
	if len(private) == 0 {
		return nil
	}
	const most = 5
	if len(private) > most {
		private = append(private[:most], "and more")
	}
	return fmt.Errorf(`auth is off, but some names are not public (%s): if anybody may call them, mark them as in "-- name: %s public", `+
		"or else set up auth with --jwt-secret or --jwks-url (in Go, Options.JWTSecret, JWKSURL or Claims)",
		strings.Join(private, ", "), private[0])
}

// Names returns the names that are in use.
func (g *Gate) Names() *named.Set { return g.names.Load() }

// SetNames replaces the names, which must have been checked.
func (g *Gate) SetNames(names *named.Set) { g.names.Store(names) }

// Pass pairs a client's identity with the named queries as they were at one moment, so that all of the client's
// subscriptions are checked against the same rules.
type Pass struct {
	Identity
	Names   *named.Set
	gate    *Gate
	expired bool // when it was given
}

// Pass returns the pass that an identity has now.
func (g *Gate) Pass(id Identity) *Pass { return &Pass{id, g.names.Load(), g, id.Expired()} }

// Outdated reports whether a new pass could decide something differently.
func (p *Pass) Outdated() bool { return p.Names != p.gate.names.Load() || p.expired != p.Expired() }

// Trusted reports whether the client may run any SQL and see all that the server does.
func (p *Pass) Trusted() bool { return p.gate.dev || p.Admin }

// Trust returns nil if it is Trusted, and otherwise refuses what.
func (p *Pass) Trust(what string) error {
	switch {
	case p.Trusted():
		return nil
	case len(p.Names.Entries) == 0:
		return refuse(Forbidden, "%s needs the admin token, or a server started with --dev; "+
			"for other clients, give the server named queries with --queries FILE", what)
	}
	return refuse(Forbidden, `%s needs the admin token, or a server started with --dev; `+
		`other clients give the "name" of one of its queries`, what)
}

// Request is SQL, or the name of some, with a client's arguments.
type Request struct {
	Name, SQL string
	Args      sqlite.Args
	Refresh   time.Duration
	Writes    bool
	// Gate is set by Admit, for a name whose claims only decide whether its rows are shown.
	Gate *query.Gate
}

// Admit returns r with its SQL and its claims filled in. The error is a *Refusal.
func (p *Pass) Admit(r Request) (Request, error) {
	for name := range r.Args.Named {
		if IsClaim(strings.TrimLeft(name, ":@$#")) {
			return r, refuse(Forbidden, "the parameter %q cannot be set: those that start with %s come from the token", name, claimPrefix)
		}
	}
	if r.Name == "" {
		if err := p.Trust("raw SQL"); err != nil {
			return r, err
		}
		return p.bind(r, "this SQL", named.Params(p.gate.syntax, r.SQL), true)
	}

	e := p.Names.Find(r.Name)
	switch {
	case e == nil && len(p.Names.Entries) == 0:
		return r, refuse(UnknownName, "unknown name %q: the server has none; give it some with --queries FILE", r.Name)
	case e == nil:
		return r, refuse(UnknownName, "unknown name %q", r.Name)
	}
	if err := p.mayCall(e); err != nil {
		return r, err
	}
	switch {
	case e.Withdrawn:
		return r, refuse(Forbidden, "%s is out of use: a change of the schema has broken a definition that it uses", e.Name)
	case e.Writes && !r.Writes:
		return r, refuse(Misuse, "%s is a mutation: call it with exec", e.Name)
	case !e.Writes && r.Writes:
		return r, refuse(Misuse, "%s is a query: call it with query or subscribe", e.Name)
	case r.Refresh != 0:
		return r, refuse(Misuse, `a name takes no "refresh": its interval is set in the queries file`)
	}
	r.SQL, r.Refresh, r.Gate = e.SQL, e.Refresh, e.Gate
	return p.bind(r, e.Name, e.Params, e.Public)
}

// mayCall refuses a name that is not public, unless the client is a user or the admin.
func (p *Pass) mayCall(e *named.Entry) error {
	switch {
	case e.Public || p.Admin || p.gate.dev && !p.gate.AuthIsOn():
		return nil
	case p.claims == nil && p.gate.sessions:
		return refuse(Unauthorized, "%s needs a user who is signed in", e.Name)
	case p.claims == nil:
		return refuse(Unauthorized, "%s needs a token", e.Name)
	case p.Expired():
		return errExpired
	case p.User() == "": // as in the key that a provider gives to every visitor
		return refuse(Unauthorized, `%s needs a user, and the token has no "sub" that names one`, e.Name)
	}
	return nil
}

// claimOf returns the claim that a parameter stands for, if it stands for one.
func claimOf(param string) (string, bool) {
	if n := len(claimPrefix); len(param) >= n && strings.EqualFold(param[:n], claimPrefix) {
		return param[n:], true
	}
	return "", false
}

// IsClaim reports whether a parameter stands for a claim.
func IsClaim(param string) bool {
	_, isClaim := claimOf(param)
	return isClaim
}

// bind adds the claims among params to the arguments, and matches the client's names to the others in any letter case.
func (p *Pass) bind(r Request, what string, params []string, allowsNobody bool) (Request, error) {
	given, bound := r.Args.Named, map[string]value.Value{}
	maps.Copy(bound, given)
	for _, param := range params {
		claim, isClaim := claimOf(param)
		if !isClaim {
			respell(bound, given, param, params)
			continue
		}
		bound[param] = p.claim(claim, p.gate.syntax != nil)
		switch {
		case p.Expired():
			return r, errExpired
		case allowsNobody:
		case !p.gate.AuthIsOn():
			return r, refuse(Unauthorized, "%s reads :%s from a token, and the server has no --jwt-secret or --jwks-url", what, param)
		case p.claims == nil:
			return r, refuse(Unauthorized, "%s reads :%s, so it needs a user's token", what, param)
		}
	}
	r.Args.Named = bound
	if len(bound) == 0 {
		r.Args.Named = nil
	}
	return r, nil
}

func respell(bound, given map[string]value.Value, param string, params []string) {
	if _, exact := given[param]; exact {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if strings.EqualFold(name, param) {
			bound[param] = given[name]
			if !slices.Contains(params, name) {
				delete(bound, name)
			}
			return
		}
	}
}
