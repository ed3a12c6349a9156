package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/server"
)

type serveFlags struct {
	databaseFlags
	follow              followFlags
	stdio               bool
	address, secret     string
	certificate, key    string
	logFormat, logLevel string
	synchronous         string
	database            freshet.Options
	server              server.Options
}

// stdioFlags are those that mean something with --stdio.
var stdioFlags = []string{"stdio", "busy-timeout", "retain-versions", "idle-time", "query-timeout", "log-format", "log-level",
	"max-query-bytes", "max-query-depth", "max-view-bytes", "max-memory", "no-foreign-keys", "synchronous",
	"from", "write-to", "receipts", "publication", "node", "max-lag"}

func (f *serveFlags) register(cmd *cobra.Command) {
	set, s := cmd.Flags(), &f.server
	set.SortFlags = false
	set.StringVar(&f.address, "listen", "127.0.0.1:7420", "the `address` to listen on")
	set.BoolVar(&f.stdio, "stdio", false, "use standard input and output, and not the network")
	set.StringVar(&f.certificate, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`, which is reloaded when it changes")
	set.StringVar(&f.key, "tls-key", "", "the PEM `file` of that certificate's private key")
	f.follow.register(set)
	set.StringVar(&s.QueriesFile, "queries", "", "the `file` of named queries and mutations, which is reloaded when it changes")
	set.BoolVar(&s.Dev, "dev", false, "allow raw SQL and the inspector to all, on loopback only")
	set.StringVar(&s.AdminToken, "admin-token", "", "a `token` that allows raw SQL and the inspector")
	set.StringVar(&f.secret, "jwt-secret", "", "the `secret` that verifies HMAC-signed JWTs")
	set.StringVar(&s.JWKSURL, "jwks-url", "", "the `URL` of the public keys that verify other JWTs")
	set.StringVar(&s.JWTIssuer, "jwt-issuer", "", "the `iss` that a JWT must have")
	set.StringVar(&s.JWTAudience, "jwt-audience", "", "the `aud` that a JWT must have; without it, a JWT must have none")
	set.StringSliceVar(&s.AllowedOrigins, "allow-origin", nil,
		"an `origin` whose pages may call the server, or * for all; repeat it or use commas")
	set.IntVar(&s.MaxMessageBytes, "max-message-bytes", access.DefaultMaxMessageBytes, "the most that a client may send at once")
	set.IntVar(&s.MaxSubscriptions, "max-subscriptions", access.DefaultMaxSubscriptions, "the most on one connection")
	set.IntVar(&s.MaxConnections, "max-connections", access.DefaultMaxConnections, "the most WebSockets, event streams and running calls")
	set.IntVar(&s.MaxRate, "max-rate", access.DefaultMaxRate, "the most calls a second on one connection (0 for no limit)")
	set.Int64Var(&s.MaxClientBytes, "max-client-bytes", 0,
		"the memory of one connection's views (default 256 MiB, and at most a quarter of --max-memory; 0 for no limit)")
	set.Int64Var(&f.database.MaxMemory, "max-memory", 0,
		"the `bytes` for all views together (default half of what the process may use; 0 for no limit)")
	set.DurationVar(&s.MutationTimeout, "mutation-timeout", access.DefaultMutationTimeout,
		"how long a named mutation may run (0 for no limit)")
	set.DurationVar(&s.WriteTimeout, "write-timeout", access.DefaultWriteTimeout, "how long a client may take to accept a message")
	set.DurationVar(&s.Heartbeat, "heartbeat", access.DefaultHeartbeat, "how often connections are tested")
	set.IntVar(&f.database.RetainVersions, "retain-versions", retain.DefaultVersions, "how many results a view keeps for resuming")
	set.DurationVar(&f.database.IdleTime, "idle-time", retain.DefaultIdleTime, "how long a view outlives its last subscriber")
	set.DurationVar(&f.database.QueryTimeout, "query-timeout", engine.DefaultQueryTimeout,
		"how long a result may take to compute afresh (0 for no limit)")
	set.IntVar(&f.database.MaxQueryBytes, "max-query-bytes", engine.DefaultMaxQueryBytes, "the longest SQL of a query (0 for no limit)")
	set.IntVar(&f.database.MaxQueryDepth, "max-query-depth", engine.DefaultMaxQueryDepth,
		"how deep its parentheses may nest (0 for no limit)")
	set.StringVar(&f.synchronous, "synchronous", "full",
		"when commits reach the disk: full; normal, with which a power cut may lose the last ones; "+
			"or off, with which it may damage the file")
	f.registerViewLimit(cmd)
	f.registerForeignKeys(cmd)
	f.databaseFlags.register(cmd)
	set.StringVar(&f.logFormat, "log-format", "text", "text or json")
	set.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
}

// complete takes from the environment the flags that were not given, and checks them all.
func (f *serveFlags) complete(cmd *cobra.Command) error {
	set := cmd.Flags()
	given, faults := readVariables(set)
	set.Visit(func(flag *pflag.Flag) {
		switch {
		case f.stdio && !slices.Contains(stdioFlags, flag.Name):
			if given[flag.Name] {
				faults = append(faults, fmt.Errorf("--%s is for the network, and has no effect with --stdio", flag.Name))
			}
		case turnsOnAuth(flag.Name) && flag.Value.String() == "":
			faults = append(faults, fmt.Errorf("--%s or its variable is empty, which would turn a check of tokens off; "+
				"leave it out if that is meant", flag.Name))
		}
	})
	s, db := &f.server, &f.database
	if min(s.MaxMessageBytes, s.MaxSubscriptions, s.MaxConnections) <= 0 || min(s.WriteTimeout, s.Heartbeat, f.busyTimeout) <= 0 {
		faults = append(faults, errors.New("limits, timeouts and --heartbeat must be above zero"))
	}
	if (f.certificate == "") != (f.key == "") {
		faults = append(faults, errors.New("give both --tls-cert and --tls-key, or neither"))
	}
	s.MaxRate, s.MutationTimeout = zeroMeansNone(s.MaxRate), zeroMeansNone(s.MutationTimeout)
	if set.Changed("max-client-bytes") {
		s.MaxClientBytes = zeroMeansNone(s.MaxClientBytes)
	}
	if set.Changed("max-memory") {
		db.MaxMemory = zeroMeansNone(db.MaxMemory)
	}
	var known bool
	modes := map[string]freshet.Synchronous{"full": freshet.SyncFull, "normal": freshet.SyncNormal, "off": freshet.SyncOff}
	if db.Synchronous, known = modes[strings.ToLower(f.synchronous)]; !known {
		faults = append(faults, fmt.Errorf("--synchronous is %q, and not full, normal or off", f.synchronous))
	}
	if f.secret != "" {
		s.JWTSecret = []byte(f.secret)
	}
	if faults = append(faults, f.follow.complete(set)); f.follow.address != nil && db.Synchronous != freshet.SyncFull {
		faults = append(faults, errors.New("--from needs --synchronous full, since Postgres forgets what the replica has committed"))
	}
	log, err := f.logger(cmd)
	s.Logger = log
	db.Logger = log
	db.BusyTimeout = f.busyTimeout
	db.NoForeignKeys = f.noForeignKeys
	db.RetainVersions = zeroMeansNone(db.RetainVersions)
	db.IdleTime = zeroMeansNone(db.IdleTime)
	db.QueryTimeout = zeroMeansNone(db.QueryTimeout)
	db.MaxQueryBytes = zeroMeansNone(db.MaxQueryBytes)
	db.MaxQueryDepth = zeroMeansNone(db.MaxQueryDepth)
	db.MaxViewBytes = zeroMeansNone(f.maxViewBytes)
	return errors.Join(append(faults, err)...)
}

// readVariables sets the flags that were not given from the environment. It returns those that were.
func readVariables(set *pflag.FlagSet) (given map[string]bool, faults []error) {
	given = map[string]bool{}
	set.Visit(func(flag *pflag.Flag) { given[flag.Name] = true })
	set.VisitAll(func(flag *pflag.Flag) {
		variable := "FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		text, exists := os.LookupEnv(variable)
		if given[flag.Name] || flag.Name == "help" || !exists || text == "" && !turnsOnAuth(flag.Name) {
			return
		} else if err := set.Set(flag.Name, text); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", variable, err))
		}
	})
	return given, faults
}

func turnsOnAuth(flag string) bool { return strings.HasPrefix(flag, "jwt-") || flag == "jwks-url" }

// zeroMeansNone converts for Options, in which zero means the default.
func zeroMeansNone[T int | int64 | time.Duration](n T) T {
	if n == 0 {
		return -1
	}
	return n
}

func (f *serveFlags) logger(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level is %q, and not debug, info, warn or error", f.logLevel)
	}
	// Both formats let some control characters through.
	out, opts := terminal.JSONWriter(cmd.ErrOrStderr()), &slog.HandlerOptions{Level: level}
	switch strings.ToLower(f.logFormat) {
	case "text":
		return slog.New(slog.NewTextHandler(out, opts)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, opts)), nil
	}
	return nil, fmt.Errorf("--log-format is %q, and not text or json", f.logFormat)
}
