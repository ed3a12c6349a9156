package main

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

func newExplainCommand() *cobra.Command {
	var (
		flags  queryFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "explain DB SQL",
		Short: "Show how a query is kept current",
		Long: `Print a query's plan as a tree: each operator's mode, the reason for it and the
state that it keeps, and then any index that would help. The query is not run,
its parameters may be left out, and DB is opened read-only.

  incremental  works from the changed rows alone
  partial      SQLite recomputes the touched expression, group or partition
  recompute    SQLite reruns the query when something that it reads changes

` + queryHelp,
		Example: `  freshet explain app.db "SELECT author, count(*) FROM issue GROUP BY author"
  freshet explain --json app.db - < report.sql`,
		RunE: func(cmd *cobra.Command, args []string) error {
			q, err := flags.open(cmd, args[0], args[1])
			if err != nil {
				return err
			}
			defer q.db.Close()
			plan, err := q.db.Explain(cmd.Context(), q.sql, q.args...)
			if err != nil {
				return q.advise(cmd, err)
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), plan)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), terminal.EscapeLines(plan.String()))
			return err
		},
	}
	flags.registerWithClock(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the plan as one line of JSON")
	return cmd
}

// printJSON writes v as one line, in one write.
func printJSON(out io.Writer, v any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(out, terminal.EscapeJSON(line.String()))
	return err
}
