package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/mutate"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/signature"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/typegen"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

type generateFlags struct {
	databaseFlags
	queries, out, integers string
	watch, check           bool
	writeTo                string
	writeAddress           *conninfo.Address // nil without --write-to
}

func newGenerateCommand() *cobra.Command {
	var flags generateFlags
	cmd := &cobra.Command{
		Use:   "generate --queries FILE DB",
		Short: "Write the TypeScript types of a queries file",
		Long: `Print a TypeScript module that types every name in a queries file: its
parameters, its rows, what can be NULL, and nested JSON. Give the module's names
to the client's connect, and a wrong name, parameter or column fails tsc.

DB is only read, and a server may be running on it. If it is a node's replica,
the queries are in Postgres's SQL, and mutations need --write-to, which is also
FRESHET_WRITE_TO. Postgres then describes them, and runs none.`,
		Example: `  freshet generate --queries queries.sql --out src/names.ts app.db
  freshet generate --queries queries.sql --out src/names.ts --watch app.db
  freshet generate --queries queries.sql --out src/names.ts --check app.db`,
		Args: operands("DB"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.complete(); err != nil {
				return usageError(cmd, err)
			} else if flags.watch {
				return flags.keepCurrent(cmd.Context(), args[0], cmd.ErrOrStderr())
			}
			err := flags.once(cmd.Context(), args[0], cmd.OutOrStdout())
			if err != nil && cmd.Context().Err() != nil { // which would otherwise pass for success
				return errors.New("interrupted")
			}
			return err
		},
	}
	set := cmd.Flags()
	set.StringVar(&flags.queries, "queries", "", "the `FILE` of named SQL")
	set.StringVar(&flags.out, "out", "", "the `FILE` to write, if it would change (default: standard output)")
	set.BoolVar(&flags.watch, "watch", false, "keep --out current as the queries and the schema change")
	set.BoolVar(&flags.check, "check", false, "write nothing, and fail if --out is out of date")
	set.StringVar(&flags.integers, "integers", "exact",
		"`exact` types a 64-bit integer as number | bigint; number promises none is beyond 2^53")
	set.StringVar(&flags.writeTo, "write-to", "", "for a replica, the `URL` of Postgres, as serve has it")
	flags.register(cmd)
	return cmd
}

func (f *generateFlags) complete() (err error) {
	if address := cmp.Or(f.writeTo, os.Getenv("FRESHET_WRITE_TO")); address != "" {
		if f.writeAddress, err = conninfo.Parse(address); err != nil {
			return fmt.Errorf("--write-to: %w", err)
		}
	}
	switch {
	case f.queries == "":
		return errors.New("generate needs --queries FILE")
	case f.watch && f.check:
		return errors.New("give --watch or --check, and not both")
	case (f.watch || f.check) && f.out == "":
		return errors.New("--watch and --check need --out FILE")
	case f.integers != "exact" && f.integers != "number":
		return fmt.Errorf("--integers is %q, and not exact or number", f.integers)
	}
	return nil
}

func (f *generateFlags) once(ctx context.Context, path string, stdout io.Writer) error {
	text, err := f.readQueries()
	if err != nil {
		return err
	}
	db, err := f.open(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()
	module, err := f.module(ctx, db, text)
	switch {
	case err != nil:
	case f.check:
		err = checkModule(f.out, module)
	case f.out != "":
		_, err = writeModule(f.out, module)
	default:
		_, err = io.WriteString(stdout, module)
	}
	return err
}

func (f *generateFlags) readQueries() (string, error) {
	text, err := os.ReadFile(f.queries)
	if err != nil {
		return "", diagnose.WithHint(fmt.Errorf("cannot read the queries: %w", err), "check the path after --queries")
	}
	return string(text), nil
}

func (f *generateFlags) open(ctx context.Context, path string) (*freshet.DB, error) {
	return openDatabase(ctx, path, freshet.Options{ReadOnly: true, BusyTimeout: f.busyTimeout})
}

// module returns the TypeScript for the text of a queries file.
func (f *generateFlags) module(ctx context.Context, db *freshet.DB, text string) (string, error) {
	signatures, err := f.describe(ctx, db, text)
	if fault, ok := errors.AsType[*named.Error](err); ok {
		return "", fmt.Errorf("%s, %w", f.queries, fault)
	} else if err != nil {
		return "", err
	}
	return typegen.Module(signatures, typegen.Options{SafeIntegers: f.integers == "number"}), nil
}

func (f *generateFlags) describe(ctx context.Context, db *freshet.DB, text string) (signatures []typegen.Signature, err error) {
	set, err := named.Parse(named.SyntaxOf(engine.Of(db).Dialect()), text)
	if err != nil {
		return nil, err
	}
	err = engine.Of(db).Inspect(ctx, func(conn *sqlite.Conn, schema *catalog.Catalog) error {
		if err := set.Check(conn, schema, slog.New(slog.DiscardHandler)); err != nil {
			return err
		} else if isReplica(db) {
			signatures, err = f.describeNode(ctx, conn, schema, set)
			return err
		} else if f.writeTo != "" {
			return errors.New("--write-to is for a replica of Postgres, and DB is not one")
		}
		signatures, err = typegen.Describe(conn, schema, set)
		return err
	})
	return signatures, err
}

// describeNode connects to Postgres only if there are mutations.
func (f *generateFlags) describeNode(
	ctx context.Context, conn *sqlite.Conn, schema *catalog.Catalog, set *named.Set,
) ([]typegen.Signature, error) {
	if !slices.ContainsFunc(set.Entries, func(e *named.Entry) bool { return e.Writes }) {
		return signature.Describe(ctx, conn, schema, set, nil)
	} else if f.writeAddress == nil {
		return nil, set.CheckMutations(ctx, nil)
	}
	state, err := replica.ReadState(conn)
	if err != nil {
		return nil, err
	}
	source := func(context.Context) (string, error) { return state.Source, nil }
	writer, err := mutate.Open(ctx, mutate.Options{To: f.writeAddress, Source: source})
	if err != nil {
		return nil, fmt.Errorf("--write-to: %w", err)
	}
	defer writer.Close()
	if err := set.CheckMutations(ctx, writer); errors.Is(err, upstream.ErrUnavailable) {
		return nil, fmt.Errorf("--write-to: cannot reach %s, which has to describe the mutations", f.writeAddress)
	} else if err != nil {
		return nil, err
	}
	return signature.Describe(ctx, conn, schema, set, writer)
}
