package query_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

const gateData = `
	CREATE TABLE seat (id INTEGER PRIMARY KEY, room INTEGER, user TEXT);
	CREATE TABLE post (id INTEGER PRIMARY KEY, room INTEGER, slug TEXT COLLATE NOCASE);
	INSERT INTO seat (room, user) VALUES (1, 'a'), (2, 'a'), (2, 'b'), (2, 'b'), (3, 'b'), (NULL, 'b'), (1, 'c');
	INSERT INTO post (room, slug) VALUES (2, 'x'), (1, 'X'), (1, 'x'), (NULL, 'y'), (2, 'y'), (4, 'x'), (1, 'y')`

// gateRules, and each of gateLayers around one at the @, have the columns id and room.
var (
	gateRules = []string{
		`SELECT * FROM post WHERE room IN (SELECT room FROM seat WHERE user = :me)`,
		`SELECT * FROM post WHERE room NOT IN (SELECT room FROM seat WHERE user = :me) OR :me = 'c'`,
		`SELECT id, room FROM post p WHERE EXISTS (SELECT 1 FROM seat WHERE room = p.room AND user = :me)`,
		`SELECT id, room FROM post WHERE :room IN (SELECT room FROM seat WHERE user = :me)`,
		`SELECT p.id, p.room FROM post p JOIN seat s ON s.room = p.room AND s.user = :me`,
		`SELECT p.id, s.room FROM post p LEFT JOIN seat s ON s.room = p.room WHERE s.user = :me`,
		`SELECT p.id, p.room FROM post p LEFT JOIN seat s ON s.room = p.room AND s.user = :me`,
		`SELECT id, room FROM seat WHERE user = :me`,
		`SELECT id, room FROM post`,
	}
	gateLayers = []string{
		`SELECT * FROM @ t`,
		`SELECT id, room FROM @ WHERE room = :room`,
		`SELECT t.* FROM @ t WHERE :room = t.room`,
		`SELECT id, room FROM @ t WHERE room = :room AND :me != 'b'`,
		`SELECT id, room FROM @ t WHERE :me != 'b'`,
		`SELECT id, room FROM @ t WHERE room = :room OR id = 1`,
		`SELECT id, room FROM @ t WHERE id = :room`,
		`SELECT id, room FROM @ t WHERE room = :room AND room IN (SELECT room FROM seat WHERE user = :me)`,
		`SELECT room AS id, id AS room FROM @ t`,
		`SELECT id, room FROM @ t WHERE id > 0 ORDER BY 1, 2 LIMIT 2`,
		`SELECT id, room FROM @ t WHERE room = :room ORDER BY 1, 2 LIMIT 2 OFFSET 1`,
		`SELECT DISTINCT id % 2 AS id, room FROM @ t`,
		`SELECT count(*) AS id, room FROM @ t WHERE id > 0 GROUP BY room`,
		`SELECT count(*) AS id, room FROM @ t WHERE room = :room`,
		`SELECT max(id * 10 + room) AS id, room FROM @ t`,
		`SELECT (SELECT max(t.id * 10 + t.room)) AS id, room FROM @ t`,
		`SELECT count(*) OVER () AS id, room FROM @ t`,
		`SELECT sum(id) OVER w AS id, room FROM @ t WHERE id > 0 WINDOW w AS (ORDER BY id)`,
		`SELECT id, room FROM @ t UNION ALL SELECT 9, 1`,
		`SELECT id, room FROM post EXCEPT SELECT id, room FROM @ t`,
		`SELECT p.id, p.room FROM post p JOIN @ t ON t.room = p.room`,
		`SELECT p.id, t.room FROM @ t JOIN post p ON t.room = p.room WHERE p.room = :room`,
		`SELECT p.id, p.room FROM post p, @ t WHERE t.room = :room`,
		`SELECT p.id, t.room FROM post p LEFT JOIN @ t ON t.id = p.id`,
		`SELECT p.id, t.room FROM post p LEFT JOIN @ t ON t.id = p.id WHERE t.room = :room`,
		`SELECT t.id, p.room FROM post p LEFT JOIN @ t ON t.room = p.room WHERE p.room = :room`,
		`SELECT t.id, p.room FROM post p LEFT JOIN @ t ON t.room = :room WHERE :me != 'b'`,
		`SELECT t.id, p.room FROM @ t LEFT JOIN post p ON t.id = p.id + 1`,
		`SELECT p.id, t.room FROM @ t RIGHT JOIN post p ON t.id = p.id`,
		`SELECT p.id, t.room FROM @ t FULL JOIN post p ON t.id = p.id AND t.room = :room`,
		`SELECT p.id, room FROM @ t JOIN post p USING (room) WHERE room = :room`,
	}
)

func TestTheSidesOfAGateEqualItsQuery(t *testing.T) {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Exec(gateData); err != nil {
		t.Fatal(err)
	}
	schema, err := catalog.Load(conn, nil, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	random, gates := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		sql := gateRules[random.IntN(len(gateRules))]
		for range 1 + random.IntN(3) {
			sql = strings.Replace(gateLayers[random.IntN(len(gateLayers))], "@", "("+sql+")", 1)
		}
		if random.IntN(2) == 0 {
			sql = "SELECT id, room FROM (" + sql + ") WHERE room = :room"
		}
		if gate := query.FindGate(conn, schema, sql, func(param string) bool { return param == "me" }, nil); gate != nil {
			gates++
			checkGate(t, conn, sql, gate)
		}
	}
	if gates < 200 {
		t.Errorf("only %d queries had a gate", gates)
	}
}

func checkGate(t *testing.T, conn *sqlite.Conn, sql string, gate *query.Gate) {
	for _, me := range []string{"a", "b", "c", "nobody"} {
		for room := range int64(4) {
			args := sqlite.Args{Named: map[string]value.Value{"me": value.NewText(me)}}
			if strings.Contains(sql, ":room") {
				args.Named["room"] = value.NewInt(room + 1)
			}
			checkArgs, rowArgs, ok := gate.Split(args)
			if !ok {
				t.Fatalf("%s\nhas a gate that refuses %v", sql, args)
			}
			found := len(sortedRows(t, conn, gate.Check, checkArgs))
			if found > 1 {
				continue
			}
			side := []string{gate.Shut, gate.Open}[found]
			if got, want := sortedRows(t, conn, side, rowArgs), sortedRows(t, conn, sql, args); !slices.Equal(got, want) {
				t.Fatalf("with %v,\n%s\ngives %v, but\n%s\ngives %v", args.Named, sql, want, side, got)
			}
		}
	}
}

func sortedRows(t *testing.T, conn *sqlite.Conn, sql string, args sqlite.Args) (rows []string) {
	stmt, err := conn.Acquire(sql)
	if err != nil {
		t.Fatal(sql, err)
	}
	defer stmt.Release()
	err = (&sqlite.Resolver{Args: args}).Bind(stmt)
	for more := err == nil; more; {
		if more, err = stmt.Step(); more {
			rows = append(rows, fmt.Sprint(stmt.Row()))
		}
	}
	if err != nil {
		t.Fatal(sql, err)
	}
	slices.Sort(rows)
	return rows
}
