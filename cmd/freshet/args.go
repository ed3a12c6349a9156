package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/internal/engine"
)

func usageError(cmd *cobra.Command, err error) error {
	return diagnose.WithHint(err, "see "+cmd.CommandPath()+" --help")
}

// operands requires one argument for each of names.
func operands(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usageError(cmd, fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(names[len(args):], " and ")))
		case len(args) == len(names):
			return nil
		}
		err := fmt.Errorf("unexpected argument %q", args[len(names)])
		if len(names) > 0 && names[len(names)-1] == "SQL" {
			return diagnose.WithHint(err, "put the whole query in quotes, and give its parameters with --param")
		}
		return usageError(cmd, err)
	}
}

// databaseFlags say how to open DB.
type databaseFlags struct {
	busyTimeout   time.Duration
	maxViewBytes  int64
	noForeignKeys bool
}

func (f *databaseFlags) registerForeignKeys(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noForeignKeys, "no-foreign-keys", false, "do not enforce foreign keys, as most SQLite drivers do not")
}

func (f *databaseFlags) registerViewLimit(cmd *cobra.Command) {
	cmd.Flags().Int64Var(&f.maxViewBytes, "max-view-bytes", engine.DefaultMaxViewBytes,
		"the memory that one view may hold (0 for no limit)")
}

func (f *databaseFlags) register(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.busyTimeout, "busy-timeout", 5*time.Second, "how long to wait for another process's lock")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if f.busyTimeout <= 0 {
			return usageError(cmd, errors.New("--busy-timeout must be above zero"))
		}
		return nil
	}
}
