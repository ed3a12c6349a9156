package guest

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"modernc.org/sqlite"
	"modernc.org/sqlite/pcache"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// inNewProcess runs the test again in a process that has not used SQLite, and reports whether this is that one.
func inNewProcess(t *testing.T) bool {
	if os.Getenv("GUEST_TEST") == t.Name() {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "GUEST_TEST="+t.Name())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func TestAnImportChangesNothing(t *testing.T) {
	if !inNewProcess(t) {
		return
	}
	fixture.Must(t, sqlite.RegisterPageCache(pcache.New()))
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t (x)")
	f.WantMaintained(freshet.Incremental, "SELECT sum(x) FROM t", "INSERT INTO t VALUES (1), (2)")
	if f.Stats().SQLiteUnbounded || sqlite.OFDLockingEnabled() {
		t.Errorf("unbounded: %v; the library's locks changed: %v", f.Stats().SQLiteUnbounded, sqlite.OFDLockingEnabled())
	}
}

func TestALateOpenSaysThatMemoryIsUnbounded(t *testing.T) {
	if !inNewProcess(t) {
		return
	}
	path := filepath.Join(t.TempDir(), "app.db")
	own := fixture.Plain(t, path)
	fixture.Execute(t, own, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
	var log bytes.Buffer
	f := fixture.Open(t, path, freshet.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	if !f.Stats().SQLiteUnbounded || !strings.Contains(log.String(), "memory is not bounded") {
		t.Errorf("got %+v, and the log %q", f.Stats(), log.String())
	}
	sub := f.SubscribeAs(freshet.Incremental, "SELECT sum(x) FROM t")
	f.WithNoBuild(func() {
		fixture.Execute(t, own, "INSERT INTO t VALUES (1)")
		f.Exec("INSERT INTO t VALUES (2)")
	})
	fixture.WantJSON(t, f.Rows(sub), "[[3]]")
	// No lock is left behind.
	fixture.Must(t, f.Close())
	fixture.WantAnswer(t, own, "PRAGMA journal_mode = DELETE", "delete")
}

type product struct{ n int64 }

func (p *product) Step(_ *sqlite.FunctionContext, args []driver.Value) error {
	p.n *= args[0].(int64)
	return nil
}

func (p *product) WindowInverse(_ *sqlite.FunctionContext, args []driver.Value) error {
	p.n /= args[0].(int64)
	return nil
}

func (p *product) WindowValue(*sqlite.FunctionContext) (driver.Value, error) { return p.n, nil }
func (p *product) Final(*sqlite.FunctionContext)                             {}

func TestWhatIsRegisteredWithModerncWorks(t *testing.T) {
	if !inNewProcess(t) {
		return
	}
	shout := func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		return strings.ToUpper(args[0].(string)), nil
	}
	sqlite.MustRegisterDeterministicScalarFunction("upper", 1, shout)
	sqlite.MustRegisterScalarFunction("shout", 1, shout)
	sqlite.MustRegisterScalarFunction("replaced", 1, shout)
	sqlite.MustRegisterFunction("product", &sqlite.FunctionImpl{
		NArgs: 1, Deterministic: true,
		MakeAggregate: func(sqlite.FunctionContext) (sqlite.AggregateFunction, error) { return &product{1}, nil },
	})
	sqlite.MustRegisterCollationUtf8("shortest", func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	sqlite.RegisterConnectionHook(func(sqlite.ExecQuerierContext, string) error { panic("the hook is the program's") })

	own := []freshet.Function{{Name: "replaced", Func: strings.ToLower, Deterministic: true}}
	f := fixture.EmptyWith(t, freshet.Options{Functions: own})
	fixture.WantEqual(t, f.Stats().SQLiteUnbounded, false)
	f.Exec("CREATE TABLE t (name TEXT, n INT); CREATE INDEX i ON t (upper(name), name COLLATE shortest)")
	const write = "INSERT INTO t VALUES ('éa', 2), ('z', 3), ('Bbb', 4)"
	f.WantMaintained(freshet.Partial, "SELECT upper(name), replaced(name), product(n) FROM t GROUP BY name ORDER BY name", write)
	const window = "SELECT product(n) OVER (PARTITION BY n > 2 ORDER BY rowid ROWS 1 PRECEDING) FROM t ORDER BY rowid"
	f.WantMaintained(freshet.Partial, window, write)
	sorted := f.SubscribeAs(freshet.Recompute, "SELECT DISTINCT upper(name), replaced(name) FROM t ORDER BY name COLLATE shortest")
	fixture.WantJSON(t, f.Rows(sorted), `[["Z","z"],["BBB","bbb"],["ÉA","éa"]]`)
	fixture.WantJSON(t, f.Query("SELECT shout('é'), product(n) FROM t"), `[["É",576]]`)

	_, err := f.Subscribe(f.Ctx, "SELECT shout(name) FROM t")
	fixture.WantMessage(t, err, "shout() is not declared deterministic")
	for _, query := range []string{"SELECT shout(1)", "SELECT product(name) FROM t"} {
		_, err = f.SQL().Exec(query)
		fixture.WantMessage(t, err, "() panicked")
	}
}

func TestErrorsAreThoseOfTheProgramsDriver(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t (x UNIQUE); INSERT INTO t VALUES (1)")
	_, err := f.SQL().Exec("INSERT INTO t VALUES (1)")
	e, ok := err.(*sqlite.Error) //nolint:errorlint // as GORM does
	if !ok || e.Code() != 2067 || e.Error() != "UNIQUE constraint failed: t.x" {
		t.Errorf("got %#v", err)
	}
	_, err = f.SQL().Exec("SELECT y FROM t")
	if e, ok := errors.AsType[*sqlite.Error](err); !ok || e.Code() != 1 {
		t.Errorf("got %#v", err)
	}
	var log bytes.Buffer
	slog.New(slog.NewJSONHandler(&log, nil)).Error("failed", "err", err)
	if encoded := fixture.ToJSON(t, err); !strings.Contains(encoded, `"ExtendedCode":1,`) || !strings.Contains(log.String(), "no such") {
		t.Errorf("it is encoded as %s, and logged as %s", encoded, &log)
	}
	if _, ok := errors.AsType[*os.PathError](err); ok {
		t.Errorf("%#v passes for any error", err)
	}
}
