package server_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet/server"
)

const roomSchema = `
	CREATE TABLE room (id INTEGER PRIMARY KEY, slug TEXT UNIQUE, open INTEGER);
	CREATE TABLE seat (id INTEGER PRIMARY KEY, room INTEGER, slug TEXT COLLATE NOCASE, user TEXT, role TEXT);
	CREATE INDEX seat_by_user ON seat (user, room);
	CREATE TABLE post (id INTEGER PRIMARY KEY, room INTEGER, slug TEXT, loose, folded TEXT COLLATE NOCASE, author TEXT, body TEXT);
	CREATE INDEX post_by_room ON post (room);
	CREATE INDEX post_by_slug ON post (slug);
	INSERT INTO room VALUES (1, 'a', 0), (2, 'A', 0)`

const seated = `(SELECT room FROM seat WHERE user = :auth_sub)`

const roomDefinitions = `
-- define: myRooms
SELECT room FROM seat WHERE user = :auth_sub;
-- define: myPosts
SELECT * FROM post WHERE room IN {myRooms};
-- define: openToMe
SELECT * FROM room WHERE id IN {myRooms};
-- define: postsOfMyRooms
SELECT p.id AS id, p.room AS room FROM post p JOIN {openToMe} r ON r.id = p.room;
-- define: maySee
EXISTS (SELECT 1 FROM seat WHERE room = post.room AND user = :auth_sub);
`

// gatedQueries let members share a view.
var gatedQueries = []string{
	`SELECT id, body FROM post WHERE room = :room AND room IN ` + seated + ` ORDER BY id DESC LIMIT 5`,
	`SELECT id, body FROM post WHERE room = :room AND :room IN ` + seated + ` ORDER BY id DESC LIMIT 5`,
	`SELECT id FROM post p WHERE (:room = p.room AND (EXISTS (SELECT 1 FROM seat s WHERE s.room = p.room AND s.user = :auth_sub)))
		ORDER BY id DESC LIMIT 5`,
	`SELECT count(*) AS n, max(id) AS last FROM post WHERE room = :room AND room IN ` + seated,
	`SELECT p.id, s.room FROM post p JOIN seat s ON s.room = p.room AND s.user = :auth_sub WHERE p.room = :room ORDER BY p.id DESC LIMIT 5`,
	`SELECT post.* FROM seat JOIN post ON post.room = seat.room WHERE seat.room = :room AND user = :auth_sub AND role != 'banned'
		ORDER BY post.id DESC LIMIT 5`,
	`SELECT * FROM (SELECT id FROM post WHERE room = :room AND room IN ` + seated + ` ORDER BY id DESC LIMIT 5) ORDER BY id`,
	`SELECT p.id, r.slug FROM post p JOIN room r ON r.id = p.room WHERE r.id = :room
		AND (:auth_sub = 'root' OR p.room IN (SELECT id FROM room WHERE open) OR r.id IN ` + seated + `) ORDER BY p.id DESC LIMIT 5`,
	`SELECT id FROM post WHERE slug = :slug AND EXISTS (SELECT 1 FROM seat WHERE post.slug = seat.slug AND user = :auth_sub)
		ORDER BY id DESC LIMIT 5`,
	`SELECT id FROM post WHERE slug = :slug AND EXISTS (SELECT 1 FROM seat WHERE seat.slug = post.slug AND user = :auth_sub)
		ORDER BY id DESC LIMIT 5`,
	`WITH staff AS (SELECT user FROM seat WHERE role != 'banned') SELECT id FROM post WHERE :auth_sub IN staff ORDER BY id DESC LIMIT 5`,
	`SELECT id FROM post WHERE room = :room AND {maySee} ORDER BY id DESC LIMIT 5`,
	`SELECT id, body FROM {myPosts} WHERE room = :room ORDER BY id DESC LIMIT 5`,
	`SELECT * FROM (SELECT * FROM {myPosts}) WHERE room = :room ORDER BY id DESC LIMIT 5`,
	`SELECT id FROM {myPosts} WHERE room = :room AND :auth_sub != 'heron' ORDER BY id DESC LIMIT 5`,
	`SELECT count(*) AS n FROM {myPosts} WHERE myPosts.room = :room`,
	`SELECT p.id, r.slug FROM room r JOIN {myPosts} p ON p.room = r.id WHERE r.id = :room ORDER BY p.id DESC LIMIT 5`,
	`SELECT p.* FROM {myRooms} JOIN post p ON p.room = myRooms.room WHERE p.room = :room ORDER BY p.id DESC LIMIT 5`,
	`SELECT id FROM {postsOfMyRooms} WHERE room = :room ORDER BY id DESC LIMIT 5`,
	`SELECT id, loud FROM (SELECT upper(body) AS loud, id, room AS place FROM {myPosts}) WHERE place = :room ORDER BY id DESC LIMIT 5`,
	`SELECT id FROM (SELECT * FROM post WHERE body != '') WHERE room = :room AND room IN {myRooms} ORDER BY id DESC LIMIT 5`,
}

// ownQueries look much like those, but their claims decide more.
var ownQueries = []string{
	`SELECT id FROM post WHERE room IN ` + seated + ` ORDER BY id`,
	`SELECT id FROM post WHERE room = :room AND "author" = :auth_sub ORDER BY id`,
	`SELECT id FROM post WHERE room = :room AND EXISTS (SELECT 1 FROM room WHERE "author" = :auth_sub) ORDER BY id`,
	`SELECT id FROM post WHERE room = :room AND (author = :auth_sub OR room IN ` + seated + `) ORDER BY id`,
	`SELECT id, author = :auth_sub AS mine FROM post WHERE room = :room AND room IN ` + seated + ` ORDER BY id`,
	`SELECT id FROM post WHERE (room = :room OR id = 1) AND room IN ` + seated + ` ORDER BY id`,
	`SELECT id FROM post WHERE folded = :slug
		AND (SELECT count(*) FROM room WHERE room.slug = folded AND id IN ` + seated + `) ORDER BY id`,
	`SELECT id FROM post WHERE loose = :room AND loose || '' IN (SELECT room || '' FROM seat WHERE user = :auth_sub) ORDER BY id`,
	`SELECT p.id, s.role FROM post p JOIN seat s ON s.room = p.room AND s.user = :auth_sub WHERE p.room = :room ORDER BY p.id, s.id`,
	`SELECT id FROM (SELECT * FROM seat s JOIN post p ON s.room = p.room AND s.user = :auth_sub WHERE p.room = :room) ORDER BY id`,
	`SELECT p.id FROM post p LEFT JOIN seat s ON s.room = p.room AND s.user = :auth_sub WHERE p.room = :room ORDER BY p.id`,
	`SELECT p.id FROM post p LEFT JOIN room r ON r.id = p.room AND p.room = :room WHERE p.room IN ` + seated + ` ORDER BY p.id`,
	`SELECT p.body AS role FROM post p JOIN seat s ON s.room = p.room AND s.user = :auth_sub
		WHERE p.room = :room AND (SELECT role) = 'guest' ORDER BY p.id`,
	`SELECT id FROM {myPosts} WHERE id = :room`,
	`SELECT id FROM {myPosts} WHERE room = :room AND author = :auth_sub ORDER BY id`,
	`SELECT n FROM (SELECT count(*) AS n FROM post WHERE :room IN {myRooms}) WHERE :auth_sub != 'heron'`,
	`SELECT r.id FROM room r LEFT JOIN (SELECT 1 FROM post WHERE :room IN {myRooms}) WHERE :auth_sub != 'heron' ORDER BY 1`,
	`SELECT id FROM {myPosts} WHERE room = :room OR id = 1 ORDER BY id`,
	`SELECT id FROM (SELECT * FROM {myPosts} ORDER BY id DESC LIMIT 2) WHERE room = :room ORDER BY id`,
	`SELECT n FROM (SELECT room, max(id), count(*) AS n FROM {myPosts}) WHERE room = :room`,
	`SELECT n FROM (SELECT room, count(*) OVER () AS n FROM {myPosts}) WHERE room = :room`,
	`SELECT id FROM (SELECT id, 3 - room AS room, room FROM {myPosts}) WHERE room = :room ORDER BY id`,
	`SELECT id FROM (SELECT b.id, b.room, a.room FROM post a JOIN post b ON b.id = a.id + 1 WHERE a.room IN {myRooms})
		WHERE room = :room ORDER BY id`,
	`SELECT id FROM (SELECT id, slug COLLATE NOCASE, slug FROM {myPosts}) WHERE slug = :slug ORDER BY id`,
	`SELECT r.id, p.id AS post FROM room r LEFT JOIN {myPosts} p ON p.room = :room ORDER BY 1, 2`,
	`SELECT p.id FROM post p LEFT JOIN {myRooms} m ON m.room = p.room WHERE p.room = :room AND m.room IS NULL ORDER BY p.id`,
	`SELECT p.id, r.open FROM post p JOIN {openToMe} r ON r.id = p.room WHERE p.room = :room ORDER BY p.id`,
}

func newRoomSite(t *testing.T, query string) *site {
	s := newDatabase(t)
	s.write(roomSchema)
	return s.serve(server.Options{Queries: roomDefinitions + "-- name: posts\n" + query, JWTSecret: []byte(secret)})
}

func postsOf(query string, room, slug any) object {
	params := object{}
	if strings.Contains(query, ":room") {
		params["room"] = room
	}
	if strings.Contains(query, ":slug") {
		params["slug"] = slug
	}
	return name("posts", params)
}

// A query is answered by SQLite, from the SQL as it was written.
func TestAGateNeverChangesAResult(t *testing.T) {
	for i, query := range append(gatedQueries[:len(gatedQueries):len(gatedQueries)], ownQueries...) {
		s, random := newRoomSite(t, query), rand.New(rand.NewPCG(uint64(i), 1))
		pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
		var checks []func()
		for _, user := range []string{"otter", "heron", "root"} {
			c := s.dial(bearer(tokenOf(user)))
			for _, args := range [][2]any{{1, "a"}, {"1", "A"}, {2, 1}, {"1.0", nil}, {1.5, 1.5}} {
				request := postsOf(query, args[0], args[1])
				rows := c.subscribe(request)
				checks = append(checks, func() {
					_, want, _ := strings.Cut(c.call("query", request), `"rows":`)
					rows.want(strings.TrimSuffix(want, "}"))
				})
			}
		}
		for range 40 {
			user, room, slug := pick("otter", "heron"), pick(1, 2), pick("a", "A", "1")
			switch random.IntN(6) {
			case 0, 1:
				s.write(`INSERT INTO seat VALUES (NULL, ?, ?, ?, ?)`, room, slug, user, pick("guest", "banned"))
			case 2:
				s.write(`DELETE FROM seat WHERE user = ?; UPDATE room SET open = ? WHERE id = ?`, user, pick(0, 0, 1), room)
			default:
				s.write(`INSERT INTO post VALUES (NULL, ?1, ?2, ?3, ?2, ?4, 'hello')`, room, slug, pick(1, 1.0, "1"), user)
			}
			for _, check := range checks {
				if check(); t.Failed() {
					t.Fatal(query)
				}
			}
		}
		if rebuilds := s.db.Stats().Rebuilds; len(rebuilds) > 0 && i < len(gatedQueries) {
			t.Errorf("%s\nwas rebuilt: %v", query, rebuilds)
		}
	}
}

func TestMembersShareOneViewAndOnePatch(t *testing.T) {
	for _, query := range gatedQueries {
		s := newRoomSite(t, query)
		s.write(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
			INSERT INTO post (room, slug, body) SELECT 1, 'a', 'old' FROM n`)
		var clients []*client
		for i := range 30 {
			if user := fmt.Sprint("user", i); i < 20 {
				s.write(`INSERT INTO seat VALUES (NULL, 1, 'a', ?, 'guest')`, user)
			}
			clients = append(clients, s.dial(bearer(tokenOf(fmt.Sprint("user", i)))))
			clients[i].subscribe(postsOf(query, 1, "a"))
		}
		cost := func(write string) (offers, rows, patches int64) {
			before := s.db.Stats()
			s.write(write)
			for _, c := range clients {
				c.settle()
			}
			after := s.db.Stats()
			return after.Work.Offers - before.Work.Offers, after.Work.RowsRead - before.Work.RowsRead, after.Patches - before.Patches
		}
		const post = `INSERT INTO post (room, slug, body) VALUES (1, 'a', 'new')`
		if offers, rows, patches := cost(post); offers > 2 || rows > 12 || patches != 1 {
			t.Errorf("%s\na post took %d offers, %d rows and %d patches", query, offers, rows, patches)
		}
		if offers, rows, patches := cost(`DELETE FROM seat WHERE user = 'user7'`); offers > 2 || rows > 12 || patches != 1 {
			t.Errorf("%s\na removal took %d offers, %d rows and %d patches", query, offers, rows, patches)
		}
		if stats := s.db.Stats(); stats.Subscriptions != len(clients) || len(stats.Rebuilds) > 0 || stats.Work.RowsRead > 2500 {
			t.Errorf("%s\n%+v", query, stats)
		}
	}
}

func TestAGateShutsInTheCommitThatRevokes(t *testing.T) {
	s := newRoomSite(t, gatedQueries[0])
	s.write(`INSERT INTO seat (room, user) VALUES (1, 'otter'), (1, 'heron'); INSERT INTO post (room, body) VALUES (1, 'first')`)
	otter, heron, posts := s.dial(bearer(tokenOf("otter"))), s.dial(bearer(tokenOf("heron"))), name("posts", object{"room": 1})
	kept, lost := otter.subscribe(posts), heron.subscribe(posts)
	s.write(`BEGIN; INSERT INTO post (room, body) VALUES (1, 'secret'); DELETE FROM seat WHERE user = 'heron'; COMMIT`)
	otter.settle()
	heron.settle()
	kept.want(`[{"id":2,"body":"secret"},{"id":1,"body":"first"}]`)
	lost.want(`[]`)
	s.write(`INSERT INTO post (room, body) VALUES (1, 'another secret')`)
	if heron.settle(); len(lost.patches) != 1 || strings.Contains(lost.patches[0], "secret") {
		t.Errorf("the one who was removed got %s", lost.patches)
	}
}

func TestACursorOfASharedViewWorksOnlyForItsMember(t *testing.T) {
	s := newRoomSite(t, gatedQueries[0])
	s.write(`INSERT INTO seat (room, user) VALUES (1, 'otter'); INSERT INTO post (room, body) VALUES (1, 'first')`)
	subscribe := func(user, cursor string) string {
		return s.dial(bearer(tokenOf(user))).call("subscribe", object{"name": "posts", "params": object{"room": 1}, "cursor": cursor})
	}
	_, cursor, _ := strings.Cut(subscribe("otter", ""), `"cursor":"`)
	cursor = strings.TrimSuffix(cursor, `"}`)
	if answer := subscribe("heron", cursor); !strings.Contains(answer, `"rows":[]`) {
		t.Errorf("a stranger got %s", answer)
	}
	s.write(`DELETE FROM post; INSERT INTO seat (room, user) VALUES (1, 'heron')`)
	if answer := subscribe("heron", cursor); !strings.Contains(answer, `"rows":[]`) {
		t.Errorf("a later member got %s", answer)
	}
	if answer := subscribe("otter", cursor); !strings.Contains(answer, `"patch":[{"op":"remove"`) {
		t.Errorf("its owner got %s", answer)
	}
}

func TestAGateDoesNotOutliveItsSchema(t *testing.T) {
	s := newRoomSite(t, gatedQueries[8])
	s.write(`INSERT INTO seat (slug, user) VALUES ('a', 'otter'); INSERT INTO post (slug) VALUES ('a'), ('A')`)
	c, posts := s.dial(bearer(tokenOf("otter"))), name("posts", object{"slug": "A"})
	rows := c.subscribe(posts)
	rows.want(`[]`)
	s.write(`BEGIN; ALTER TABLE post RENAME TO old; CREATE TABLE post (id INTEGER PRIMARY KEY, slug TEXT COLLATE NOCASE);
		INSERT INTO post SELECT id, slug FROM old; COMMIT`)
	c.settle()
	rows.want(`[{"id":2},{"id":1}]`)
	c.subscribe(posts).want(`[{"id":2},{"id":1}]`)
	c.refused("subscribe", name("posts", object{"slug": "A", "other": 1}), -32000, "other")
	c.refused("subscribe", name("posts", nil), -32000, "slug")
}
