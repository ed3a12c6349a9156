package builtin

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/types"
)

// pgOracle is a connection to a database. Each collation has its own, since citext lowers by the database's alone.
type pgOracle struct {
	name      string
	conn      *pgconn.PgConn
	collation types.Collation
	// old is set before Postgres 18, which accepts more than its predecessors.
	old bool
}

var (
	oracleEnum   = &types.Type{Kind: types.Enum, Name: "public.mood", Labels: []string{"sad", "ok", "Happy", "so so", "NULL", `é"`}}
	oracleRecord = &types.Type{Kind: types.Record, Name: "public.entry", Fields: []types.Field{
		{Name: "n", Type: types.Of(types.Numeric)}, {Name: "Some text", Type: types.Of(types.Text)},
		{Name: "at", Type: types.Of(types.Timestamptz)}, {Name: "flags", Type: types.ArrayOf(types.Of(types.Bool))},
	}}
)

const oracleSetup = `CREATE EXTENSION citext;
	CREATE TYPE mood AS ENUM ('sad', 'ok', 'Happy', 'so so', 'NULL', 'é"');
	CREATE TYPE entry AS (n numeric, "Some text" text COLLATE "C", at timestamptz, flags bool[]);
	SELECT datlocprovider, datcollate, datctype, coalesce(to_json(d)->>'datlocale', to_json(d)->>'daticulocale')
	FROM pg_database d WHERE datname = current_database()`

// startOracles returns one for each collation that the server has. The first is for C.
func startOracles(t *testing.T) (oracles []*pgOracle) {
	server := pgtest.Start(t, "temp_file_limit=64MB", "log_min_messages=fatal", "jit=off")
	databases := [][2]string{{"c", "LOCALE 'C'"}, {"utf8", "LOCALE 'C.utf8'"}, {"icu", "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"}}
	for _, d := range databases {
		config, err := pgconn.ParseConfig(server.URL(d[0]))
		pgtest.Require(t, err)
		create := "CREATE DATABASE " + d[0] + " TEMPLATE template0 " + d[1]
		if _, err := server.Query("postgres", create); err != nil && len(oracles) > 0 {
			t.Logf("%s: %v", create, err)
			continue
		}
		rows, err := server.Query(d[0], oracleSetup)
		pgtest.Require(t, err)
		facts := strings.Split(rows[0], "|")
		catalog := types.CatalogCollation{
			Name: "default", Provider: facts[0], Collate: facts[1], Ctype: facts[2], Locale: facts[3],
			Deterministic: true, Encoding: "UTF8",
		}
		maps.Copy(config.RuntimeParams, types.Settings)
		config.RuntimeParams["statement_timeout"] = "3s"
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		pgtest.Require(t, err)
		t.Cleanup(func() { _ = conn.Close(t.Context()) })
		old := conn.ParameterStatus("server_version") < "18"
		oracles = append(oracles, &pgOracle{name: d[0], conn: conn, collation: catalog.Collation(), old: old})
	}
	return oracles
}

// oracleCase is a statement, and what we say it gives. A nil parameter is NULL.
type oracleCase struct {
	sql    string
	params [][]byte
	ours   oracleAnswer
	// agree, if set, takes the place of equality.
	agree func(ours, theirs string) bool
}

// oracleAnswer has a line for each row, and in that each value's oracleCell.
type oracleAnswer struct {
	text string
	err  error
}

func (a oracleAnswer) String() string {
	if a.err != nil {
		return "error: " + a.err.Error()
	}
	return fmt.Sprintf("%.600s", strings.ReplaceAll(a.text, "\n", "; "))
}

func oracleCell(text []byte) string {
	if text == nil {
		return "NULL"
	}
	return strconv.Quote(string(text))
}

func oracleLine(row [][]byte) string {
	cells := make([]string, len(row))
	for i, text := range row {
		cells[i] = oracleCell(text)
	}
	return strings.Join(cells, ", ")
}

var errOursPanicked = errors.New("panic")

// answerOf runs our side of a case.
func answerOf(ours func() (string, error)) (a oracleAnswer) {
	defer func() {
		if p := recover(); p != nil {
			a.err = fmt.Errorf("%w: %v", errOursPanicked, p)
		}
	}()
	a.text, a.err = ours()
	return a
}

// ask runs all the cases in one pipeline.
func (o *pgOracle) ask(t *testing.T, cases []oracleCase) []oracleAnswer {
	pipeline := o.conn.StartPipeline(t.Context())
	for _, c := range cases {
		pipeline.SendQueryParams(c.sql, c.params, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	pgtest.Require(t, pipeline.Flush())
	answers := make([]oracleAnswer, len(cases))
	for i := range answers {
		result, err := pipeline.GetResults()
		if reader, ok := result.(*pgconn.ResultReader); ok && err == nil {
			var lines []string
			for reader.NextRow() {
				lines = append(lines, oracleLine(reader.Values()))
			}
			answers[i].text = strings.Join(lines, "\n")
			_, err = reader.Close()
		}
		answers[i].err = err
		_, err = pipeline.GetResults() // the end of its transaction
		pgtest.Require(t, err)
	}
	pgtest.Require(t, pipeline.Close())
	return answers
}

func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// check compares our answers with Postgres's, and reports the first few that differ.
func (o *pgOracle) check(t *testing.T, all []oracleCase) {
	var cases []oracleCase
	for _, c := range all {
		if !errors.Is(c.ours.err, types.ErrUnsupported) {
			cases = append(cases, c)
		}
	}
	var same, failed, unknown, wrong int
	for i, theirs := range o.ask(t, cases) {
		c, state := cases[i], sqlState(theirs.err)
		switch {
		case errors.Is(c.ours.err, errOursPanicked):
		case c.ours.err != nil && theirs.err != nil:
			failed++
			continue
		case state == "57014", state == "53400", theirs.err != nil && o.old: // too slow, too large, or perhaps too new
			unknown++
			continue
		case c.ours.err != nil, theirs.err != nil:
		case c.ours.text == theirs.text, c.agree != nil && c.agree(c.ours.text, theirs.text):
			same++
			continue
		}
		if wrong++; wrong <= *agreeFailures {
			t.Errorf("in %s: %s\n    with %.600s\n    ours:     %s\n    Postgres: %s", o.name, c.sql, oracleLine(c.params), c.ours, theirs)
		}
	}
	if testing.Verbose() || wrong > 0 {
		t.Logf("in %s: %d same, %d fail in both, %d refused, %d fail only in this Postgres, %d WRONG",
			o.name, same, failed, len(all)-len(cases), unknown, wrong)
	}
}

// oracleTypeName returns t as SQL spells it, without modifiers.
func oracleTypeName(t *types.Type) string {
	switch {
	case t.Kind == types.Array:
		return oracleTypeName(t.Element) + "[]"
	case t.Name != "":
		return t.Name
	}
	return `"` + string(t.Kind) + `"`
}
