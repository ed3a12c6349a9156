// Package shell is a SQL prompt with live queries.
//
// It runs statements on a store.Session and not through database/sql, whose
// driver turns text into times and hides whether a transaction is open.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// Options connect a shell to its user.
type Options struct {
	In       io.Reader
	Out, Err io.Writer
	// HistoryFile keeps what is typed at a terminal between runs, unless it is empty.
	HistoryFile string
}

var (
	errQuit = errors.New("quit")
	// errStopped follows the report of a script's first error. Going on could commit half of a transaction.
	errStopped = errors.New("the script was stopped at that error")
	// errRolledBack joins a failure that took its transaction with it.
	errRolledBack = errors.New("SQLite rolled the transaction back")
)

type shell struct {
	engine      *engine.Engine
	session     *store.Session
	out, errOut io.Writer
	interactive bool

	watches []*watch
	watched int // how many there have been
}

// Run reads and runs input until it ends, or until ctx does. On a terminal it prompts.
// Otherwise it runs a script, up to its first error. An open transaction is rolled back.
func Run(ctx context.Context, e *engine.Engine, opts Options) error {
	session, err := e.Store().NewSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	s := &shell{engine: e, session: session, out: opts.Out, errOut: opts.Err}
	defer s.unwatchAll()

	if keyboard, screen := terminal.File(opts.In), terminal.Output(opts.Out); keyboard != nil && screen != nil {
		var restore func()
		restore, err = terminal.Raw(keyboard)
		if err != nil {
			return err
		}
		defer restore()
		err = s.converse(ctx, keyboard, screen, func() terminal.Canvas { return terminal.Measure(screen) }, opts.HistoryFile)
	} else {
		err = s.runScript(ctx, opts.In)
	}
	if s.inTransaction() {
		fmt.Fprintln(s.errOut, "The open transaction was rolled back.")
	}
	return err
}

func (s *shell) runScript(ctx context.Context, script io.Reader) error {
	in := terminal.Interruptible(ctx, script)
	defer in.Close()
	for e, err := range entries(in, s.onReplica()) {
		if err != nil {
			return err
		}
		err = s.run(ctx, e)
		switch {
		case err == nil:
		case errors.Is(err, errQuit):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case terminal.IsClosedPipe(err):
			return err
		default:
			s.report(inScript(err, e.line))
			return errStopped
		}
	}
	return nil
}

// inScript makes the position of err count from the start of the script, given the line where its SQL began.
func inScript(err error, line int) error {
	if e, ok := errors.AsType[*query.Error](err); ok && e.Offset >= 0 {
		e.SQL, e.Offset = strings.Repeat("\n", line-1)+e.SQL, e.Offset+line-1
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}

func (s *shell) run(ctx context.Context, e entry) error {
	if !utf8.ValidString(e.text) && !sqlite.IsBlank(e.text) {
		return errNotUTF8
	}
	command, rest := splitCommand(e.text)
	if command == "" && s.onReplica() {
		return s.runOnReplica(ctx, e.text)
	} else if command == "" {
		return s.runSQL(ctx, e.text)
	}
	err := s.runCommand(ctx, command, rest)
	if fault, ok := errors.AsType[*query.Error](err); ok {
		fault.SQL = e.text
	}
	return err
}

func (s *shell) report(err error) { fmt.Fprintln(s.errOut, "error:", diagnose.Report(err)) }

// withSession runs use on the shell's connection, where ctx can interrupt it.
func (s *shell) withSession(ctx context.Context, use func() error) error {
	if err := s.session.Enter(ctx); err != nil {
		return err
	}
	defer s.session.Leave()
	return use()
}

func (s *shell) inTransaction() (open bool) {
	_ = s.withSession(context.Background(), func() error { // a closed session has none
		open = s.session.Conn().InTransaction()
		return nil
	})
	return open
}
