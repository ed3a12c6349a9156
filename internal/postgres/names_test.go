package postgres

import (
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/server"
)

// serveNames starts a server with the SQL of some names.
func (n *node) serveNames(names map[string]string) (base string, log *logBuffer, err error) {
	var text strings.Builder
	for name, sql := range names {
		fmt.Fprintf(&text, "-- name: %s\n%s;\n", name, sql)
	}
	log = new(logBuffer)
	opts := server.Options{Dev: true, Queries: text.String(), Logger: slog.New(slog.NewTextHandler(log, nil))}
	s, err := server.New(n.t.Context(), n.db, opts)
	if err != nil {
		return "", log, err
	}
	web := httptest.NewServer(s)
	n.t.Cleanup(func() {
		s.Close()
		web.Close()
	})
	return web.URL, log, nil
}

func callName(t *testing.T, base, name string) string {
	t.Helper()
	return call(t, base+"/v1/query", `{"name":"`+name+`"}`)
}

func TestAnUnreadableValueFailsOnlyTheNamesThatReadIt(t *testing.T) {
	p := primaryWith(t, "ENCODING SQL_ASCII")
	p.exec(`CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, E'\351', '')`)
	n := p.follow(Options{})
	base, log, err := n.serveNames(map[string]string{"id": "SELECT id FROM t", "a": "SELECT a FROM t", "b": "SELECT b FROM t"})
	check(t, err)
	contains(t, callName(t, base, "id"), `[{"id":1}]`)
	contains(t, callName(t, base, "a"), "not valid in UTF-8")

	p.exec("UPDATE t SET b = a")
	eventually(t, "the second name was warned of", func() bool { return strings.Contains(log.String(), "name=b") })
	if text := log.String(); strings.Count(text, `for now" name=a`) != 1 || strings.Contains(text, "level=ERROR") {
		t.Errorf("the log has %s", text)
	}
	p.exec("UPDATE t SET a = 'mended'")
	n.sync()
	contains(t, callName(t, base, "a"), "mended")
}

func TestALockDoesNotKeepNamesFromLoading(t *testing.T) {
	// An open transaction with an exclusive lock would hold up every copy on a shared server.
	t.Parallel()
	p := primaryOn(t, pgtest.Start(t), oneTable)
	n := p.follow(Options{})
	n.stop()
	p.exec("CREATE VIEW v AS SELECT n FROM t; CREATE TABLE u (id int PRIMARY KEY)")
	migration := p.session()
	migration("BEGIN; LOCK t; LOCK u IN SHARE UPDATE EXCLUSIVE MODE")
	n.start()
	n.sync()
	base, log, err := n.serveNames(map[string]string{"v": "SELECT count(*) FROM v", "u": "SELECT count(*) FROM u"})
	check(t, err)
	contains(t, log.String(), "a migration has a table locked", "could not be added to the publication yet")
	migration("COMMIT")
	for _, name := range []string{"v", "u"} {
		eventually(t, name+" was answered", func() bool { return strings.HasPrefix(callName(t, base, name), "200") })
	}
}

func TestALastingReasonKeepsNamesFromLoading(t *testing.T) {
	n := newPrimary(t, "CREATE TABLE secret (id int PRIMARY KEY); CREATE TABLE keyless (id int);"+guard("secret")).follow(Options{})
	reasons := map[string]string{"secret": "row-level security", "keyless": "replica identity", "absent": "does not exist"}
	for table, reason := range reasons {
		_, _, err := n.serveNames(map[string]string{"all": "SELECT id FROM " + table})
		contains(t, fmt.Sprint(err), "in all: ", reason)
	}
}
