package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/verify"
)

func newVerifyCommand() *cobra.Command {
	var (
		flags   queryFlags
		opts    verify.Options
		replica replicaFlags
	)
	cmd := &cobra.Command{
		Use:   "verify DB SQL",
		Short: "Check a live query against SQLite under random writes, or against Postgres",
		Long: `Copy DB to the temporary directory, subscribe to the query there, and make
random writes to the tables that it reads. After each, the live result, and a
copy built only from its patches, must equal SQLite running the query afresh.
DB itself is only read, and may be in use. The exit status is 1 on a mismatch.

The writes reuse values from the data, the query and its result. Where a foreign
key refuses one, it is made with foreign keys off. Sums of REALs may differ from
SQLite's in their last digits.

A replica is not copied. The live result is compared with the answer of the
Postgres at --from, for --duration, under the application's own writes. Nothing
is written to either. Keep the replica's node running meanwhile.

` + queryHelp,
		Example: `  freshet verify app.db "SELECT author, count(*) FROM issue GROUP BY author"
  freshet verify --writes 5000 --seed 7 app.db - --param 42 < report.sql
  freshet verify --from postgres://app@localhost/app replica.db "SELECT sum(total) FROM orders"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Writes <= 0 {
				return usageError(cmd, errors.New("--writes must be above zero"))
			}
			q, err := flags.open(cmd, args[0], args[1])
			if err != nil {
				return err
			}
			defer q.db.Close()
			if err := replica.check(cmd.Flags(), args[0], isReplica(q.db)); err != nil {
				return usageError(cmd, err)
			}
			opts.BusyTimeout = flags.busyTimeout
			return q.verify(cmd, args[0], opts, &replica)
		},
	}
	flags.register(cmd)
	cmd.Flags().IntVar(&opts.Writes, "writes", 500, "how many random transactions to make")
	cmd.Flags().Uint64Var(&opts.Seed, "seed", 1, "the same seed, data and query give the same writes")
	replica.register(cmd.Flags())
	return cmd
}

func (q openedQuery) verify(cmd *cobra.Command, path string, opts verify.Options, replica *replicaFlags) error {
	ctx := cmd.Context()
	// A faulty query is reported before the copy, which may take long.
	sub, err := q.db.Subscribe(ctx, q.sql, q.args...)
	if err != nil {
		return q.advise(cmd, err)
	}
	sub.Close()
	args, err := gotype.DefaultTime.Args(q.args)
	if err != nil {
		return err
	}
	if isReplica(q.db) {
		if err = q.verifyReplica(cmd, args, replica); ctx.Err() != nil {
			return errors.New("stopped before the check was done")
		}
		return err
	}
	report, err := verify.Run(ctx, path, q.sql, args, opts)
	if ctx.Err() != nil { // unlike a live command, a check that was stopped has not succeeded
		return fmt.Errorf("stopped after %d of %d writes", report.Writes, opts.Writes)
	} else if err != nil {
		return err
	}
	return printVerdict(cmd.OutOrStdout(), report, opts)
}

const totalOrderAdvice = `End each ORDER BY with a unique key, such as the id of each table, and give one to every
  LIMIT, group_concat, json_group_array and row_number. Select only grouped or aggregated columns.`

// printVerdict returns an error if the report holds a fault.
func printVerdict(out io.Writer, r verify.Report, opts verify.Options) error {
	var b strings.Builder
	fmt.Fprintf(&b, "mode:     %s\n", r.Mode)
	fmt.Fprintf(&b, "writes:   %d with seed %d: %d took effect, %d changed the result\n", r.Writes, opts.Seed, r.Effective, r.Changing)
	fmt.Fprintf(&b, "rebuilds: %d\n", r.Rebuilds)
	if r.Failing > 0 {
		fmt.Fprintf(&b, "\nAfter %d of the writes the query failed, as it did in SQLite.\n", r.Failing)
	}
	if r.Rebuilds > 0 {
		b.WriteString("\nwarning: the query's operators failed and were rebuilt. That is a bug in Freshet, which costs time\n" +
			"  but leaves the result exact.\n")
	}
	if r.Open > 0 {
		fmt.Fprintf(&b, "\nwarning: the query has several right answers, and %d results were not the one that SQLite chose.\n  %s\n",
			r.Open, totalOrderAdvice)
	}

	var verdict error
	switch {
	case r.Mismatch != nil:
		describeMismatch(&b, r)
		verdict = diagnose.WithHint(errors.New("the live query does not agree with SQLite"),
			fmt.Sprintf("to repeat it, give --seed %d --writes %d", opts.Seed, max(1, r.Writes)))
	case r.Refusal != nil:
		verdict = fmt.Errorf("nothing was checked, since SQLite refused the writes: %w", r.Refusal)
	case r.Changing == 0:
		b.WriteString("\nwarning: no write changed the result, so this shows little. Try more --writes,\n" +
			"  or parameters that select some rows.\n")
	case r.Open > 0:
		b.WriteString("\nok: those results equalled a new subscription's, and all others equalled SQLite's\n")
	default:
		b.WriteString("\nok: the result equalled SQLite's after every write\n")
	}
	_, err := io.WriteString(out, terminal.EscapeLines(b.String()))
	if verdict != nil {
		return verdict
	}
	return err
}

func describeMismatch(b *strings.Builder, r verify.Report) {
	if r.Write == "" {
		b.WriteString("\nmismatch before any write:\n")
	} else {
		fmt.Fprintf(b, "\nmismatch after this write:\n  %s\n", strings.ReplaceAll(r.Write, "\n", "\n  "))
	}
	fmt.Fprintf(b, "\n%s\n", r.Mismatch)
	if r.Mismatch.DependsOnSQLite() {
		fmt.Fprintf(b, "\nIf the query leaves ties open, it has several right answers and both may be right.\n  %s\n", totalOrderAdvice)
		b.WriteString("  If it has only one, this is a bug in Freshet.\n")
	}
}
