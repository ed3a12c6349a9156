// Command freshet keeps the results of SQLite queries live.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

func main() {
	// A closed output is then an error from a write, and deferred cleaning still runs.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A later signal kills, in case the first finds a write blocked. One that follows at once is the same, passed on by npm's launcher.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	if err := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "freshet:", diagnose.Report(err))
		os.Exit(1)
	}
}

// run carries out a command line. It is no failure if ctx ends or stdout is closed: that is how live commands are stopped.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	root := newRootCommand()
	root.SetArgs(shieldComments(args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if terminal.IsClosedPipe(err) || ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "freshet",
		Short: "Freshet keeps the result of a SQLite or Postgres query exact as the data changes",
		Example: `  freshet demo
  freshet watch app.db "SELECT id, title FROM issue ORDER BY id DESC LIMIT 10"
  freshet shell app.db`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newDemoCommand(),
		newWatchCommand(),
		newExplainCommand(),
		newShellCommand(),
		newVerifyCommand(),
		newBackupCommand(),
		newServeCommand(),
		newGenerateCommand(),
		newUnfollowCommand(),
	)
	return root
}

// shieldComments keeps SQL that opens with a -- comment from being read as a flag.
func shieldComments(args []string) []string {
	shielded := make([]string, len(args))
	for i, arg := range args {
		if strings.HasPrefix(arg, "--") && strings.Contains(arg, "\n") && !strings.HasPrefix(arg, "--param=") {
			arg = " " + arg
		}
		shielded[i] = arg
	}
	return shielded
}
