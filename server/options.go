package server

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/serve/access"
)

// Options configure a Server. The zero value lets clients do nothing, and a limit or a time of zero takes its default.
type Options struct {
	// QueriesFile is the path of the queries and mutations that clients may call: plain SQL, each
	// under a line such as "-- name: openIssues". It is read again when it changes.
	QueriesFile string
	// Queries is the text of such a file, in place of a path.
	Queries string

	// JWTSecret verifies tokens that are signed with HMAC, and JWKSURL is the address of the public keys for others.
	// The claim sub fills the parameter :auth_sub, and so on. A name that is not public needs a token with a sub.
	// Outside Dev, [New] fails if there is such a name and none of JWTSecret, JWKSURL and Claims is set.
	JWTSecret []byte
	JWKSURL   string
	// JWTIssuer and JWTAudience, if set, are required of every JWT. With no JWTAudience, a JWT that has an aud is refused.
	JWTIssuer, JWTAudience string
	// Claims tells whose request it is, for a program that has sessions of its own, as in a cookie. It returns what
	// a JWT would hold, with the user as "sub", or nil if nobody is signed in. An error means that it cannot tell:
	// that is logged, and the client is told to try again. It is not asked about the admin token, nor about any
	// token if JWTSecret or JWKSURL is set.
	//
	// While a user's WebSocket or event stream is open, it is asked again at each heartbeat, with the same request.
	// Subscriptions move to the new claims, and the connection is closed if the user is no longer the same.
	Claims func(*http.Request) (map[string]any, error)
	// AdminToken, if set, allows whoever has it to run any SQL and to use the inspector.
	AdminToken string
	// Dev allows that to everybody, and refuses every request that is not from and for this machine.
	Dev bool
	// AllowedOrigins lists the other sites whose pages may call the server, such as "https://app.example.com", or "*" for all.
	// With Claims, they may send cookies, and "*" is an error.
	AllowedOrigins []string

	// MaxMessageBytes bounds what a client sends in one message or request. The default is 1 MiB.
	MaxMessageBytes int
	// MaxSubscriptions is for each connection. The default is 1,000.
	MaxSubscriptions int
	// MaxConnections counts WebSockets, event streams and running calls. The default is 20,000.
	MaxConnections int
	// MaxRate bounds the calls of one connection in a second. It may save up five seconds' worth, and a signed-in user has four
	// times as many on all connections. The default is 2,000, and a negative number means no bound.
	MaxRate int
	// MaxClientBytes bounds the memory of one connection's views. A signed-in user has twice as much on all connections. The
	// default is 256 MiB, or freshet.Options.MaxViewBytes if that is more, but at most a quarter of freshet.Options.MaxMemory.
	// A negative number means no bound. Neither limit applies to the admin, or in Dev.
	MaxClientBytes int64
	// MutationTimeout is how long a named mutation may run before it is rolled back. The default is 5 seconds, and a negative time
	// means no bound.
	MutationTimeout time.Duration
	// WriteTimeout is how long a client may take to accept a message, or each 64 KiB of one, before it is dropped.
	// The default is 10 seconds.
	WriteTimeout time.Duration
	// Heartbeat is the interval at which connections are tested. The default is 15 seconds.
	Heartbeat time.Duration

	// Logger receives events, and never tokens or rows. Without one, nothing is logged.
	Logger *slog.Logger
}

// shortSecret is the length below which a secret can be guessed from a token, by RFC 7518.
const shortSecret = 32

func (o Options) complete() (Options, error) {
	switch {
	case o.Queries != "" && o.QueriesFile != "":
		return o, errors.New("give Options.Queries or Options.QueriesFile, not both")
	case min(o.MaxMessageBytes, o.MaxSubscriptions, o.MaxConnections) < 0 || min(o.WriteTimeout, o.Heartbeat) < 0:
		return o, errors.New("limits and timeouts must not be negative")
	case o.JWTSecret != nil && len(o.JWTSecret) == 0: // as from a variable that is not set
		return o, errors.New("the JWT secret is empty")
	case o.Claims != nil && slices.ContainsFunc(o.AllowedOrigins, func(origin string) bool { return strings.TrimSpace(origin) == "*" }):
		return o, errors.New(`with Options.Claims, the origin "*" would let any site act with a user's cookies: list the origins`)
	}
	o.MaxMessageBytes = cmp.Or(o.MaxMessageBytes, access.DefaultMaxMessageBytes)
	o.MaxSubscriptions = cmp.Or(o.MaxSubscriptions, access.DefaultMaxSubscriptions)
	o.MaxConnections = cmp.Or(o.MaxConnections, access.DefaultMaxConnections)
	o.WriteTimeout = cmp.Or(o.WriteTimeout, access.DefaultWriteTimeout)
	o.Heartbeat = cmp.Or(o.Heartbeat, access.DefaultHeartbeat)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if n, m := len(o.JWTSecret), len(o.AdminToken); 0 < n && n < shortSecret || 0 < m && m < shortSecret {
		o.Logger.Warn("a secret or admin token of under 32 bytes may be guessed")
	}
	return o, nil
}

func (o *Options) keys(onWithdrawn func()) access.Keys {
	return access.Keys{
		AdminToken: o.AdminToken, Secret: slices.Clone(o.JWTSecret), URL: o.JWKSURL, Issuer: o.JWTIssuer, Audience: o.JWTAudience,
		OnWithdrawn: onWithdrawn, Sessions: o.Claims != nil,
	}
}

// timeToWrite returns how long a piece of a message may take. Only one with a huge row has a megabyte.
func (o *Options) timeToWrite(message []byte) time.Duration {
	return o.WriteTimeout * time.Duration(1+len(message)>>20)
}
