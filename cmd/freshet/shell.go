package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/shell"
	"github.com/freshet/freshet/internal/engine"
)

func newShellCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "shell DB",
		Short: "Run SQL at a prompt, with live queries on screen",
		Long: `Run SQL statements, each ended by a semicolon. ".watch SELECT ..." keeps a result
above the prompt, current with every commit. ".help" lists the other commands.

DB is a SQLite file, which is created if absent and put in WAL mode, or :memory:.
On a replica of Postgres, SQL is Postgres's, and only a SELECT can be run.

If standard input is not a terminal, the shell runs it as a script, and prints
a watch after each statement that changes it. The first error stops the script,
and rolls back its open transaction.`,
		Example: `  freshet shell app.db
  freshet shell app.db < schema.sql`,
		Args: operands("DB"),
		RunE: func(cmd *cobra.Command, args []string) error {
			// Here and in queryFlags, a query has no time limit, since whoever typed it can stop it.
			db, err := openDatabase(cmd.Context(), args[0], freshet.Options{
				BusyTimeout: flags.busyTimeout, NoForeignKeys: flags.noForeignKeys,
				QueryTimeout: -1, MaxViewBytes: zeroMeansNone(flags.maxViewBytes),
			})
			if err != nil {
				return err
			}
			err = shell.Run(cmd.Context(), engine.Of(db), shell.Options{
				In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr(), HistoryFile: historyFile(),
			})
			return errors.Join(err, db.Close())
		},
	}
	flags.register(cmd)
	flags.registerViewLimit(cmd)
	flags.registerForeignKeys(cmd)
	return cmd
}

// historyFile returns "" if history is not to be kept.
func historyFile() string {
	if path, set := os.LookupEnv("FRESHET_HISTORY"); set {
		return path
	}
	dir := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(dir) {
		var err error
		dir, err = os.UserConfigDir()
		if err != nil {
			return ""
		}
	}
	return filepath.Join(dir, "freshet", "history")
}
