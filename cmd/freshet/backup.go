package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
)

func newBackupCommand() *cobra.Command {
	var busyTimeout time.Duration
	cmd := &cobra.Command{
		Use:   "backup DB FILE",
		Short: "Copy a database that may be in use",
		Long: `Copy DB, as it is at one commit, to FILE, which must not exist. FILE appears
only when it is whole and on the disk. In WAL mode, writers go on meanwhile.`,
		Example: `  freshet backup app.db "backups/$(date +%F).db"`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			db, err := openDatabase(ctx, args[0], freshet.Options{ReadOnly: true, BusyTimeout: busyTimeout})
			if err == nil {
				err = errors.Join(db.Backup(ctx, args[1]), db.Close())
			}
			if err != nil && ctx.Err() != nil { // which would otherwise pass for success
				return errors.New("interrupted, so there is no backup")
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&busyTimeout, "busy-timeout", 5*time.Second, "how long to wait for another process's lock")
	return cmd
}
