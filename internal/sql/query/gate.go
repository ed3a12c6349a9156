package query

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Gate splits a query whose private parameters, such as the user, only decide whether it shows its rows. Everybody whom it lets in can
// then share one view. In
//
//	SELECT body FROM message WHERE room = :room AND room IN (SELECT room FROM member WHERE user = :me)
//
// each row has the same room, so the second condition is true of all of them or of none.
type Gate struct {
	// Check has one row if the query equals Open, and none if it equals Shut. With more, only the query itself will do.
	// Open and Shut have no private parameter.
	Check, Open, Shut string

	sql                    string
	original               string // of which sql is a translation, if it is one
	isPrivate              func(param string) bool
	params                 []string
	checkParams, rowParams []string
	pins                   []pin
}

// FindGate returns the gate of a query, or nil if it has none. The dialect is nil for SQLite's, in which the gate's parts always are.
func FindGate(conn *sqlite.Conn, cat *catalog.Catalog, sql string, isPrivate func(param string) bool, dialect Dialect) *Gate {
	if dialect == nil {
		return findGate(conn, cat, sql, isPrivate)
	}
	t, _, err := translate(cat, sql, Options{Clock: true, Dialect: dialect})
	if err != nil {
		return nil
	}
	g := findGate(conn, cat, t.SQL, isPrivate)
	if g == nil || len(g.params) != len(t.Params) {
		return nil
	}
	g.original = sql
	return g
}

// Translated reports whether the gate is that of a query in a dialect. Each of its parts must then be prepared with it.
func (g *Gate) Translated() bool { return g.original != "" }

func findGate(conn *sqlite.Conn, cat *catalog.Catalog, sql string, isPrivate func(param string) bool) *Gate {
	whole, err := Check(conn, sql)
	if err != nil || slices.ContainsFunc(whole.params, func(p string) bool { return p == "" || p[0] == '?' }) {
		return nil
	}
	for _, c := range slices.Backward(cutters(whole.text, names{conn, cat}, isPrivate)) {
		if g := (&Gate{sql: sql, isPrivate: isPrivate, params: whole.text.params()}); c.cut(g) && g.compile(conn, whole) {
			return g
		}
	}
	return nil
}

// compile has SQLite show that neither part needs a column of the other, but for the pinned ones.
func (g *Gate) compile(conn *sqlite.Conn, whole *Query) bool {
	check, err := Check(conn, g.Check)
	if err != nil {
		return false
	}
	open, err := Check(conn, g.Open)
	if err != nil || !slices.Equal(open.Columns, whole.Columns) {
		return false
	}
	g.checkParams, g.rowParams = check.text.params(), open.text.params()
	return !slices.ContainsFunc(g.rowParams, g.isPrivate)
}

// params returns the names of the parameters, each once and without its sigil.
func (t *text) params() (names []string) {
	for _, tok := range t.tokens {
		if tok.Kind == token.VARIABLE && !slices.Contains(names, tok.Text(t.sql)[1:]) {
			names = append(names, tok.Text(t.sql)[1:])
		}
	}
	return names
}

const gateOutdated = "the schema has changed since this check was taken out of its query"

// confirm fails unless the gate holds for the schema of check, which it makes depend on all that the whole query names.
func (g *Gate) confirm(conn *sqlite.Conn, check *Query) error {
	if again := findGate(conn, check.Catalog, g.sql, g.isPrivate); again == nil || again.Check != g.Check || again.Open != g.Open {
		return check.text.errorAt(-1, nil, gateOutdated)
	}
	newText(g.sql).eachRelation(func(name string) { check.relations = append(check.relations, value.Fold(name)) })
	return nil
}

// Split returns the arguments of Check, and those of Open and Shut. It reports false if the gate does not hold for them.
func (g *Gate) Split(args sqlite.Args) (check, rows sqlite.Args, ok bool) {
	pick := func(names []string) sqlite.Args {
		picked := make(map[string]value.Value, len(names))
		for _, name := range names {
			if v, given := args.Named[name]; given {
				picked[name] = v
			}
		}
		return sqlite.Args{Named: picked}
	}
	inexact := func(p pin) bool { return !castsExactly(args.Named[p.param[1:]], p.cast) }
	ok = len(args.Positional) == 0 && len(args.Named) == len(g.params) && len(pick(g.params).Named) == len(g.params) &&
		!slices.ContainsFunc(g.pins, inexact)
	return pick(g.checkParams), pick(g.rowParams), ok
}

// castsExactly reports whether a cast of v is the one value that a column of that type can have and equal v.
func castsExactly(v value.Value, cast string) bool {
	if v.Kind() == value.Text && cast == castToInteger {
		_, err := strconv.ParseInt(v.Bytes(), 10, 64)
		return err == nil
	}
	return v.Kind() == value.Integer || v.Kind() == value.Text
}
