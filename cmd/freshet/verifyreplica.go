package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/oracle"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/verify"
)

// replicaFlags are those of verify for a replica of Postgres.
type replicaFlags struct {
	from string
	verify.ReplicaOptions
}

func (f *replicaFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.from, "from", "", "for a replica, the `URL` of its Postgres (also FRESHET_FROM)")
	set.DurationVar(&f.Duration, "duration", 10*time.Second, "for a replica, how long to go on comparing (0 for once)")
	set.DurationVar(&f.MaxLag, "max-lag", 30*time.Second, "for a replica, how long to wait for it to catch up")
}

// check refuses the flags that are for the other kind of database.
func (f *replicaFlags) check(set *pflag.FlagSet, path string, isReplica bool) error {
	if !set.Changed("from") {
		f.from = os.Getenv("FRESHET_FROM")
	}
	switch {
	case !isReplica && (set.Changed("from") || set.Changed("duration") || set.Changed("max-lag")):
		return fmt.Errorf("--from, --duration and --max-lag are for a replica of Postgres, and %s is not one", path)
	case isReplica && (set.Changed("writes") || set.Changed("seed")):
		return errors.New("--writes and --seed are not for a replica, which is checked under the application's own writes")
	case isReplica && f.from == "":
		return fmt.Errorf("%s is a replica, which is compared with Postgres: give its address with --from", path)
	}
	return nil
}

func (q openedQuery) verifyReplica(cmd *cobra.Command, args sqlite.Args, f *replicaFlags) error {
	ctx := cmd.Context()
	address, err := conninfo.Parse(f.from)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	state, err := replicaState(ctx, q.db)
	if err != nil {
		return err
	}
	o, err := oracle.Open(ctx, address, state.Source, q.sql, args)
	if err != nil {
		return err
	}
	defer o.Close(ctx)
	f.Applied = func(ctx context.Context) (upstream.LSN, error) {
		state, err := replicaState(ctx, q.db)
		return state.LSN, err
	}
	report, err := verify.Replica(ctx, engine.Of(q.db), o, verify.Query{SQL: q.sql, Args: args}, f.ReplicaOptions)
	if errors.Is(err, verify.ErrBehind) {
		return diagnose.WithHint(err, "its result differs, and that cannot be judged until a node has brought it up to date: "+
			"keep freshet serve --from running on it, or raise --max-lag")
	} else if err != nil {
		return err
	}
	return printReplicaVerdict(cmd.OutOrStdout(), report)
}

const postgresOrderAdvice = `End each ORDER BY with a unique key, and give one to every LIMIT, DISTINCT ON, json_agg,
  array_agg, string_agg and row_number.`

// printReplicaVerdict returns an error if the report holds a fault, or shows nothing.
func printReplicaVerdict(out io.Writer, r verify.ReplicaReport) error {
	var b strings.Builder
	fmt.Fprintf(&b, "mode:     %s\n", r.Mode)
	fmt.Fprintf(&b, "compared: %d equal, %d with open ties, %d while the data moved\n", r.Equal, r.Open, r.Moving)
	fmt.Fprintf(&b, "patches:  %d\nrebuilds: %d\n", r.Patches, r.Rebuilds)
	if r.Open > 0 {
		fmt.Fprintf(&b, "\nwarning: the query has several right answers, and the result was not the one that Postgres chose.\n  %s\n",
			postgresOrderAdvice)
	}

	var verdict error
	switch {
	case r.Mismatch != nil:
		fmt.Fprintf(&b, "\n%s\n", r.Mismatch)
		if r.Mismatch.Kind != verify.WrongPatch {
			b.WriteString("\nCheck that the node follows every row that the query reads, and that --from has its role. Unless the query\n" +
				"  has several right answers, as with ties or sums of floats, this is a bug in Freshet.\n")
		}
		verdict = errors.New("the live query does not agree with Postgres")
	case r.Equal == 0 && r.Open == 0:
		verdict = diagnose.WithHint(errors.New("nothing was checked, since the result never stood still"),
			"raise --duration, or give parameters that select rows which change less often")
	case r.Equal == 0:
	case r.Patches == 0:
		b.WriteString("\nok: the result equalled Postgres's. It did not change meanwhile, so no patch was checked.\n")
	default:
		b.WriteString("\nok: the result, built from its patches, equalled Postgres's wherever the two could be compared\n")
	}
	_, err := io.WriteString(out, terminal.EscapeLines(b.String()))
	return cmp.Or(verdict, err)
}
