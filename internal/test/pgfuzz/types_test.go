package pgfuzz

import (
	"flag"
	"fmt"
	"log/slog"
	"testing"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/dialect"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	nodetypes "github.com/freshet/freshet/internal/postgres/signature"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/typegen"
	schemas "github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/test/tstype"
)

var typeCases = flag.Uint64("type-cases", 2, "cases in which to check the values of queries against their generated types")

// TestGeneratedTypes checks that no value on a node violates the type that freshet generate gives it.
func TestGeneratedTypes(t *testing.T) {
	server := pgtest.Start(t, "jit=off", "autovacuum=off", "full_page_writes=off")
	admin := connect(t, server, "postgres")
	defer admin.close()
	var counts tstype.Tally
	for seed := *firstSeed; seed < *firstSeed+*typeCases && (!t.Failed() || *failures > 1); seed++ {
		admin.exec("CREATE DATABASE fuzz TEMPLATE template0 LOCALE 'C'")
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkTypes(t, server, seed, &counts) })
		dropDatabase(t, admin)
	}
	if t.Log(counts); counts.Rows == 0 {
		t.Error("no row was checked")
	}
}

func checkTypes(t *testing.T, server *pgtest.Server, seed uint64, counts *tstype.Tally) {
	const queries, rounds, writesInRound = 200, 3, 8
	g, primary := newGenerator(seed), connect(t, server, "fuzz")
	defer primary.close()
	g.Flat = true // as a column that is declared int[] is taken to be
	primary.exec(createTypes + createMarker + g.schema())
	if view, create := g.view("summary"); primary.try(create) == nil {
		g.views = append(g.views, view)
	}
	primary.exec(g.firstRows())
	n := startNode(t, server.URL("fuzz"))
	defer n.close()

	var watches []*typedWatch
	for range queries {
		if w := n.typedWatch(g.statement()); w != nil {
			counts.Count(w.Name)
			watches = append(watches, w)
		}
	}
	committed := 0
	for range rounds {
		check(t, n.wait(committed))
		for _, w := range watches {
			w.check(n, counts)
		}
		for range writesInRound {
			if sql, _ := g.transaction(); primary.try("BEGIN;\n"+sql+";\nUPDATE marker SET n = n + 1; COMMIT") == nil {
				committed++
			} else {
				primary.exec("ROLLBACK")
			}
		}
	}
}

// typedWatch is a query and its generated types.
type typedWatch struct {
	watch
	tstype.Name
	module string
	failed bool
}

// typedWatch returns nil if the node refuses the query.
func (n *node) typedWatch(s *statement) (w *typedWatch) {
	set, err := named.Parse(dialect.Postgres{}, "-- name: q\n"+s.sql)
	check(n.t, err)
	check(n.t, engine.Of(n.db).Inspect(n.t.Context(), func(conn *sqlite.Conn, schema *schemas.Catalog) error {
		if refusal := set.Check(conn, schema, slog.New(slog.DiscardHandler)); refusal != nil {
			return nil //nolint:nilerr // TestRandom counts those
		}
		signatures, err := nodetypes.Describe(n.t.Context(), conn, schema, set, nil)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, s)
		}
		w = &typedWatch{watch: watch{statement: s}, module: typegen.Module(signatures, typegen.Options{})}
		w.Name, err = tstype.Parse(w.module)
		return err
	}))
	return w
}

func (w *typedWatch) check(n *node, counts *tstype.Tally) {
	result, err := w.latest(n)
	if err != nil || w.failed {
		return
	}
	rows := engine.OutcomeOf(result).Result
	if err := w.Check(rows.Columns, wire.Rows(rows.Columns, rows.Rows), true, counts); err != nil {
		n.t.Errorf("%v\n%s\n%s", err, w.statement, w.module)
		w.failed = true
	}
}
