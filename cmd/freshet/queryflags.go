package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/shell"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// queryFlags belong to the commands that take DB and SQL, and only read.
type queryFlags struct {
	databaseFlags
	params  []string
	refresh time.Duration
}

const queryHelp = `SQL is one SELECT, or - to read it from standard input.

Give --param once for each parameter: VALUE for the next ?, or NAME=VALUE for
:NAME, @NAME or $NAME. 5 is an INTEGER, 5.0 a REAL, null is NULL, true and false
are 1 and 0, and {"$blob":"<base64>"} is a BLOB. Anything else is TEXT. Double
quotes, as in JSON, force TEXT: --param '"5"'. For a list, give its JSON, as in
--param 'ids=[1,2]', and write IN (SELECT value FROM json_each(:ids)).

On a replica of Postgres, SQL is Postgres's, with $1 or :NAME. Each value is read
as the type that Postgres would give it, and a list serves = ANY (:ids).`

func (f *queryFlags) register(cmd *cobra.Command) {
	f.databaseFlags.register(cmd)
	cmd.Args = operands("DB", "SQL")
	cmd.Flags().StringArrayVarP(&f.params, "param", "p", nil, "a parameter, as `VALUE` or NAME=VALUE (repeatable)")
}

// registerWithClock is register for a command whose query may read the clock.
func (f *queryFlags) registerWithClock(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().DurationVar(&f.refresh, "refresh", 0,
		"let the query use 'now', or on a replica now(), which moves on at this `interval`, such as 1s")
}

// openedQuery is a query with its read-only database, which the caller closes.
type openedQuery struct {
	db   *freshet.DB
	sql  string
	args []any
}

func (f *queryFlags) open(cmd *cobra.Command, path, text string) (q openedQuery, err error) {
	if text == "-" {
		in := terminal.Interruptible(cmd.Context(), cmd.InOrStdin())
		defer in.Close()
		text, err = shell.ReadQuery(in)
		if err != nil {
			return q, fmt.Errorf("read the query: %w", err)
		}
	}
	q.sql = strings.TrimPrefix(text, "\ufeff")
	q.db, err = openDatabase(cmd.Context(), path, freshet.Options{
		ReadOnly:     true,
		BusyTimeout:  f.busyTimeout,
		QueryTimeout: -1,
		MaxViewBytes: zeroMeansNone(f.maxViewBytes),
	})
	if err != nil {
		return q, err
	}
	parse := wire.ParseValid
	if isReplica(q.db) {
		parse = wire.ParseAsText
	}
	if q.args, err = paramArgs(f.params, parse); err != nil {
		return q, errors.Join(err, q.db.Close())
	}
	if f.refresh != 0 {
		q.args = append(q.args, freshet.Refresh(f.refresh))
	}
	return q, nil
}

var paramName = regexp.MustCompile(`^[:@$]?([\pL\pN_]+)=`)

// paramArgs turns the values of --param into query arguments. parse reads one that is JSON.
func paramArgs(params []string, parse func(string) (value.Value, error)) ([]any, error) {
	var args []any
	named := map[string]bool{}
	for _, param := range params {
		var name string
		text := param
		if match := paramName.FindStringSubmatch(param); match != nil {
			name, text = match[1], param[len(match[0]):]
		}
		arg, err := paramValue(text, parse)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--param %s: %w", param, err)
		case named[name]:
			return nil, fmt.Errorf("--param %s is given twice", name)
		case name != "":
			arg, named[name] = sql.Named(name, arg), true
		}
		args = append(args, arg)
	}
	return args, nil
}

func paramValue(text string, parse func(string) (value.Value, error)) (any, error) {
	isDocument := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") && !strings.HasPrefix(text, `{"$blob"`)
	if isDocument || text != strings.TrimSpace(text) || !json.Valid([]byte(text)) {
		return text, nil
	}
	v, err := parse(text)
	return gotype.ToAny(v), err
}

// advise adds what the command line offers to a query's error.
func (q openedQuery) advise(cmd *cobra.Command, err error) error {
	fault, ok := errors.AsType[*freshet.QueryError](err)
	if !ok {
		return err
	}
	if param, ok := errors.AsType[*sqlite.ParamError](err); isReplica(q.db) && (!ok || param.Cause != nil) {
		return err
	} else if isReplica(q.db) {
		return diagnose.WithHint(err, "give --param VALUE for each of $1, $2 and so on, and --param NAME=VALUE for each :NAME")
	} else if ok {
		return diagnose.WithHint(err, "give --param VALUE for each ?, and --param NAME=VALUE for each :NAME")
	}
	switch {
	case errors.Is(err, freshet.ErrNotDeterministic) && cmd.Flags().Lookup("refresh") == nil:
		return diagnose.WithHint(err, cmd.Name()+" needs an answer that only writes change, so give the value with --param")
	case strings.HasPrefix(fault.Message, "a query must be a SELECT"):
		return diagnose.WithHint(err, cmd.Name()+" only reads; freshet shell runs any statement")
	case strings.HasPrefix(fault.Message, "no such table"):
		var names sql.NullString
		const list = `SELECT group_concat(name, ', ') FROM
			(SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name)`
		if q.db.SQL().QueryRowContext(cmd.Context(), list).Scan(&names) != nil {
			return err
		} else if !names.Valid {
			return diagnose.WithHint(err, "the database has no tables")
		}
		return diagnose.WithHint(err, "the database has "+terminal.Clip(terminal.Escape(names.String), 300))
	}
	return err
}
