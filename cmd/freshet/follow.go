package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres"
	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/mutate"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/rpc"
	"github.com/freshet/freshet/internal/storage/store"
)

// followFlags say which Postgres a node follows, and how.
type followFlags struct {
	from, publication, node string
	writeTo                 string
	receipts                bool
	maxLag                  time.Duration

	address      *postgres.Address // nil without --from
	writeAddress *conninfo.Address // nil without --write-to
}

func (f *followFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.from, "from", "", "the `URL` of a Postgres database to follow, of which DB is then a replica")
	set.StringVar(&f.writeTo, "write-to", "", "the `URL` through which mutations are run in that database (default: there are none)")
	set.BoolVar(&f.receipts, "receipts", false, "make mutations take effect once, by receipts in that database's schema freshet_private")
	set.StringVar(&f.publication, "publication", "", "the `name` of the publication whose tables to follow (default: all tables)")
	set.StringVar(&f.node, "node", "", "this node's `name`, and so its slot's (default: a random one, which DB keeps)")
	set.DurationVar(&f.maxLag, "max-lag", upstream.DefaultMaxLag, "the lag past which clients are told that they are stale")
}

func (f *followFlags) complete(set *pflag.FlagSet) (err error) {
	switch {
	case !set.Changed("from") && (set.Changed("publication") || set.Changed("node") || set.Changed("max-lag")):
		return errors.New("--publication, --node and --max-lag need --from")
	case !set.Changed("from") && set.Changed("write-to"):
		return errors.New("--write-to needs --from")
	case f.receipts && !set.Changed("write-to"):
		return errors.New("--receipts needs --write-to: without --from, receipts are always kept")
	case !set.Changed("from"):
		return nil
	case f.from == "":
		return errors.New("--from is empty")
	case set.Changed("write-to") && f.writeTo == "":
		return errors.New("--write-to is empty")
	case set.Changed("publication") && f.publication == "":
		return errors.New("--publication is empty, which would follow every table; leave it out if that is meant")
	case set.Changed("max-lag") && f.maxLag < 2*time.Second:
		return errors.New("--max-lag must be at least 2s, since lag is measured once a second")
	}
	if err := postgres.CheckNode(f.node); set.Changed("node") && err != nil {
		return fmt.Errorf("--node: %w", err)
	}
	f.address, err = postgres.ParseAddress(f.from)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if f.writeTo != "" {
		if f.writeAddress, err = conninfo.Parse(f.writeTo); err != nil {
			return fmt.Errorf("--write-to: %w", err)
		}
	}
	return nil
}

func (f *followFlags) checkPath(path string) error {
	if strings.HasPrefix(path, "postgres://") || strings.HasPrefix(path, "postgresql://") {
		return diagnose.WithHint(errors.New("DB is a SQLite file, and not the address of Postgres"),
			"to follow Postgres, give --from postgres://… replica.db")
	} else if f.address != nil && path == store.Memory {
		return errors.New("a replica must be a file, which remembers its slot")
	}
	return nil
}

// start returns once db is a replica that may be served. Until then, whatever comes to the listener, if there is one, is refused.
func (f *followFlags) start(cmd *cobra.Command, db *freshet.DB, listener *net.TCPListener, log *slog.Logger) (*postgres.Follower, error) {
	if listener != nil {
		log.Info("not ready until the replica is", "url", "http://"+listener.Addr().String())
		defer refuseAll(listener)()
	}
	follower, err := postgres.Follow(cmd.Context(), engine.Of(db), postgres.Options{
		From:        f.address,
		Publication: f.publication,
		Node:        f.node,
		MaxLag:      f.maxLag,
		Progress:    newProgress(cmd.ErrOrStderr(), log),
		Logger:      log,
	})
	if err != nil {
		return nil, err
	} else if err := follower.Ready(cmd.Context()); err != nil {
		return nil, errors.Join(err, follower.Close())
	}
	return follower, nil
}

// startWriter lets a node that is following run mutations in Postgres.
func (f *followFlags) startWriter(ctx context.Context, db *freshet.DB, log *slog.Logger) (*mutate.Writer, error) {
	source := func(ctx context.Context) (string, error) {
		state, err := replicaState(ctx, db)
		return state.Source, err
	}
	writer, err := mutate.Open(ctx, mutate.Options{To: f.writeAddress, Source: source, Receipts: f.receipts, Logger: log})
	if err != nil {
		return nil, fmt.Errorf("--write-to: %w", err)
	}
	upstream.Of(engine.Of(db).Store()).SetWriter(writer)
	return writer, nil
}

// refuseAll answers every request with status 503 until stop is called, which leaves the listener open.
// An EventSource would never come again after that, so it gets the error as an event.
func refuseAll(listener *net.TCPListener) (stop func()) {
	failure := rpc.AppendError(nil, rpc.Errorf(rpc.CodeUnavailable, "this node is not ready: it is copying from Postgres, or catching up"))
	web := &http.Server{ReadHeaderTimeout: readHeaderTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Access-Control-Allow-Origin", "*") // the answer is no secret
		if r.URL.Path == "/v1/live" && strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"error\":%s}\n\n", failure) // with no id, so that its last one stands
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprintf(w, "{\"error\":%s}\n", failure)
	})}
	web.SetKeepAlivesEnabled(false)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = web.Serve(&borrowedListener{TCPListener: listener})
	}()
	return func() {
		_ = listener.SetDeadline(time.Now())
		<-done
		_ = listener.SetDeadline(time.Time{})
	}
}

// borrowedListener ends a server at its deadline, and cannot be closed by it.
type borrowedListener struct{ *net.TCPListener }

func (l *borrowedListener) Accept() (net.Conn, error) {
	conn, err := l.TCPListener.Accept()
	if errors.Is(err, os.ErrDeadlineExceeded) { // which a server would take for a passing trouble
		return nil, net.ErrClosed
	}
	return conn, err
}

func (*borrowedListener) Close() error { return nil }
