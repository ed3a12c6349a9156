package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/postgres"
)

func newUnfollowCommand() *cobra.Command {
	var flags followFlags
	cmd := &cobra.Command{
		Use:   "unfollow --from URL [DB]",
		Short: "Remove a stopped node's slot from Postgres",
		Long: `Remove the replication slot of a node that has stopped for good, so that Postgres
no longer keeps its log for it. With the last node goes the publication that
they made. Name the node by its replica, DB, which is not changed, or by --node.

--from and --node are also the variables FRESHET_FROM and FRESHET_NODE.`,
		Example: `  freshet unfollow --from postgres://app@localhost/app replica.db
  freshet unfollow --from postgres://app@localhost/app --node web-1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			given, faults := readVariables(cmd.Flags())
			switch err := errors.Join(append(faults, flags.complete(cmd.Flags()))...); {
			case !cmd.Flags().Changed("from"):
				return usageError(cmd, errors.New("unfollow needs --from"))
			case err != nil:
				return usageError(cmd, err)
			case len(args) > 1 || len(args) == 1 && given["node"] || len(args) == 0 && flags.node == "":
				return usageError(cmd, errors.New("unfollow needs either DB or --node"))
			case len(args) == 1:
				flags.node, err = nodeOf(cmd.Context(), args[0])
				if err != nil {
					return err
				}
			}
			removed, err := postgres.Unfollow(cmd.Context(), flags.address, flags.node)
			for _, what := range removed {
				fmt.Fprintln(cmd.OutOrStdout(), "removed", what)
			}
			if err == nil && removed == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "no node has a slot in this database")
			}
			return err
		},
	}
	cmd.Flags().StringVar(&flags.from, "from", "", "the `URL` of the Postgres database")
	cmd.Flags().StringVar(&flags.node, "node", "", "the node's `name`, in place of DB")
	return cmd
}

func nodeOf(ctx context.Context, path string) (string, error) {
	db, err := openDatabase(ctx, path, freshet.Options{ReadOnly: true})
	if err != nil {
		return "", err
	}
	defer db.Close()
	state, err := replicaState(ctx, db)
	if err == nil && postgres.CheckNode(state.Node) != nil {
		err = fmt.Errorf("%s is not a replica of Postgres", path)
	}
	return state.Node, err
}
