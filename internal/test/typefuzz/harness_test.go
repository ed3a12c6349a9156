package typefuzz

import (
	"flag"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/typegen"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/test/fuzz/generate"
	"github.com/freshet/freshet/internal/test/tstype"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first case; each next case has the next one")
	failures  = flag.Int("failures", 1, "stop after this many failures")
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run is a whole test.
type run struct {
	*testing.T
	tstype.Tally
	faults int
}

// database is one case.
type database struct {
	*run
	*rand.Rand
	engine *engine.Engine
	seed   uint64
}

func (r *run) open(seed uint64, setup string) *database {
	e, err := engine.Open(r.Context(), store.Memory, engine.Options{
		Options: store.Options{Library: generate.Library()},
		// Values beyond a generator's domains can make a recursion endless.
		Limits: engine.Limits{QueryTimeout: time.Second, MaxViewBytes: 4 << 20},
	})
	check(r.T, err)
	e.SetClock(casefile.Start)
	db := &database{r, rand.New(rand.NewPCG(seed, 1)), e, seed}
	check(r.T, db.exec(setup))
	return db
}

func (db *database) close() { check(db.T, db.engine.Close()) }

func (db *database) exec(script string) error {
	_, _, err := db.engine.Store().Exec(db.Context(), script, sqlite.Args{})
	return err
}

func (db *database) rows(sql string) (rows []value.Row) {
	check(db.T, db.engine.Inspect(db.Context(), func(conn *sqlite.Conn, _ *catalog.Catalog) (err error) {
		rows, err = conn.Rows(sql)
		return err
	}))
	return rows
}

// name is some SQL and its generated types.
type name struct {
	tstype.Name
	sql, module string
	writes      bool
	failed      bool
}

// generate returns nil if a server would refuse the SQL.
func (db *database) generate(sql string) (n *name) {
	set, err := named.Parse(nil, "-- name: q\n"+sql)
	check(db.T, err)
	check(db.T, db.engine.Inspect(db.Context(), func(conn *sqlite.Conn, schema *catalog.Catalog) error {
		if refusal := set.Check(conn, schema, slog.New(slog.DiscardHandler)); refusal != nil {
			return nil //nolint:nilerr // it is the generator's fault
		}
		signatures, err := typegen.Describe(conn, schema, set)
		if err == nil {
			n = &name{sql: sql, module: typegen.Module(signatures, typegen.Options{}), writes: signatures[0].Writes}
			n.Name, err = tstype.Parse(n.module)
			db.Count(n.Name)
		}
		return err
	}))
	return n
}

// arguments returns values that the name's types allow. It keeps those of preferred that they do.
func (db *database) arguments(n *name, preferred sqlite.Args) sqlite.Args {
	args := sqlite.Args{Named: map[string]value.Value{}}
	names, types := n.Params.Parts()
	for i, typ := range types {
		v, given := preferred.Named[names[i]]
		if i < len(preferred.Positional) {
			v, given = preferred.Positional[i], true
		}
		if !given || !typ.Allows(tstype.Decode(wire.AppendValue(nil, v, false), false)) {
			var err error
			v, err = wire.ParseValue([]byte(typ.Sample(db.Rand)))
			check(db.T, err)
		}
		if names[i] == "" {
			args.Positional = append(args.Positional, v)
		} else {
			args.Named[names[i]] = v
		}
	}
	return args
}

// watch is a name's rows, from the operators and from SQLite itself.
type watch struct {
	*name
	args sqlite.Args
	live *engine.Subscriber
}

// look checks the current rows of some watches, whose live subscribers are in a group.
func (db *database) look(group *engine.Group, watches []watch) {
	once := make([]*engine.Subscriber, len(watches))
	for i, w := range watches {
		once[i] = group.AddOnce(w.sql, w.args)
		defer once[i].Close()
	}
	check(db.T, group.Sync(db.Context(), func(engine.Update) {}))
	for i, w := range watches {
		for _, m := range []*engine.Subscriber{once[i], w.live} {
			if o := m.Outcome(); o.Err == nil {
				db.checkRows(w.name, w.args, o.Result.Columns, wire.Rows(o.Result.Columns, o.Result.Rows))
			}
		}
	}
}

func (db *database) checkRows(n *name, args sqlite.Args, columns []wire.Column, sent []byte) {
	if err := n.Check(columns, sent, false, &db.Tally); err != nil && !n.failed {
		db.Errorf("seed %d: %v\n%s\nwith %v %v\n%s", db.seed, err, n.sql, args.Positional, args.Named, n.module)
		n.failed = true
		db.faults++
	}
}
