// Package screens has an issue tracker of any size, and its screens that use pages, tags, search, threads, ranks and the clock.
// Tests count the work of each, and bench/shapes times them.
package screens

import (
	"strconv"
	"strings"
)

// Setup returns the SQL that makes the tracker with n issues, and a twentieth as many users.
// The issues are a tree by parent, and a graph with cycles by link. They were created ten seconds apart, up to now.
func Setup(n int) string { return Unanalyzed(n) + ";\nANALYZE" }

// Unanalyzed is Setup without the statistics that ANALYZE gathers.
func Unanalyzed(n int) string {
	return Fill(`
CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT NOT NULL, league INTEGER NOT NULL, points INTEGER NOT NULL);
CREATE TABLE issue (
  id INTEGER PRIMARY KEY, project INTEGER NOT NULL, owner INTEGER NOT NULL, parent INTEGER, title TEXT NOT NULL,
  tags TEXT NOT NULL, data TEXT NOT NULL, votes INTEGER NOT NULL, created INTEGER NOT NULL, due TEXT);
CREATE TABLE link (a INTEGER NOT NULL, b INTEGER NOT NULL, PRIMARY KEY (a, b));
CREATE TABLE presence (user INTEGER PRIMARY KEY, seen INTEGER);
CREATE TABLE n AS WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < $n) SELECT i FROM s;
INSERT INTO user SELECT i, 'user ' || i, i % 3, 10 * (i * 7919 % 1000003) FROM n WHERE i <= $n / 20;
INSERT INTO issue SELECT i, 1 + i % 4, 1 + i % ($n / 20), nullif(i / 3, 0),
  printf('word%05d %s', 1 + i % ($n / 20), iif(i % 5, 'slow', 'crash')),
  json_array('t' || (i % 7), 'own' || (1 + i % ($n / 20))), json_object('assignee', 1 + i % ($n / 20), 'size', i % 5),
  i * 7919 % 1009, unixepoch() - ($n - i + 1) * 10, iif(i % 9, datetime('now', ((i - $n / 2) * 10) || ' seconds'), NULL) FROM n;
INSERT INTO link SELECT i, (i + 1) / 2 FROM n WHERE i > 1 UNION SELECT (i + 1) / 2, i FROM n WHERE i > 1 UNION VALUES (3, 4), (4, 3);
INSERT INTO presence VALUES (1, 0);
DROP TABLE n;
CREATE INDEX issue_owner ON issue (owner, created);
CREATE INDEX issue_parent ON issue (parent);
CREATE INDEX issue_created ON issue (created);
CREATE INDEX issue_due ON issue (due);
CREATE INDEX user_points ON user (points);
CREATE INDEX link_b ON link (b);
CREATE VIRTUAL TABLE search USING fts5 (title, content = issue, content_rowid = id, prefix = 3);
CREATE VIRTUAL TABLE trigrams USING fts5 (title, content = '', tokenize = trigram);
CREATE VIRTUAL TABLE note USING fts5 (body, tokenize = porter);
INSERT INTO search (search) VALUES ('rebuild');
INSERT INTO trigrams (rowid, title) SELECT id, title FROM issue;
INSERT INTO note (rowid, body) SELECT id, title FROM issue;
CREATE TRIGGER issue_in AFTER INSERT ON issue WHEN new.title <> '' BEGIN
  INSERT INTO search (rowid, title) VALUES (new.id, new.title);
  INSERT INTO trigrams (rowid, title) VALUES (new.id, new.title);
END;
CREATE TRIGGER issue_out AFTER DELETE ON issue WHEN old.title <> '' BEGIN
  INSERT INTO search (search, rowid, title) VALUES ('delete', old.id, old.title);
  INSERT INTO trigrams (trigrams, rowid, title) VALUES ('delete', old.id, old.title);
END;`+pageTables, n)
}

// Fill puts the number of issues in place of each $n.
func Fill(sql string, n int) string { return strings.ReplaceAll(sql, "$n", strconv.Itoa(n)) }

// Screen is a query, and some writes that change its result.
type Screen struct {
	Name, SQL string
	// Personal means that ?1 numbers its subscribers from 1, and that the writes concern only the first few.
	Personal bool
	// Quick means that its first result costs the same at any size.
	Quick bool
	// Partial means that its mode is that, and not incremental.
	Partial bool
	// Writes are transactions that leave the data as it was. With none, it is the clock that moves.
	Writes []string
}

func addIssue(title string) []string {
	return []string{
		`INSERT INTO issue VALUES ($n + 1, 2, 1, $n / 2 + 1, '` + title + `', '["t1","own1"]', '{"assignee":1}', 5000, unixepoch(), NULL)`,
		`UPDATE issue SET votes = 6000, tags = '["own1","t2"]' WHERE id = $n + 1`,
		`DELETE FROM issue WHERE id = $n + 1`,
	}
}

var (
	issue   = addIssue("")
	indexed = addIssue("word00001 crash")
	vote    = []string{`UPDATE issue SET votes = votes + 1 WHERE id = 20`, `UPDATE issue SET votes = votes - 1 WHERE id = 20`}
	leaf    = []string{`INSERT INTO link VALUES ($n, $n + 1), ($n + 1, $n)`, `DELETE FROM link WHERE a = $n + 1 OR b = $n + 1`}
	// Half of the graph hangs on this link, and on one other.
	cut  = append([]string{`DELETE FROM link WHERE a = 2 AND b = 3`, `INSERT INTO link VALUES (2, 3)`}, leaf...)
	leap = []string{`UPDATE user SET points = points + 20000000 WHERE id = 1`, `UPDATE user SET points = points - 20000000 WHERE id = 1`}
	// User 1 passes the next one above.
	nudge = []string{
		`UPDATE user SET points = 1 + (SELECT min(points) FROM user WHERE points > 79190) WHERE id = 1`,
		`UPDATE user SET points = 79190 WHERE id = 1`,
	}
	note = []string{
		`INSERT INTO note (rowid, body) VALUES ($n + 1, 'word00001 crashes')`,
		`UPDATE note SET body = 'word00001 crashed again' WHERE rowid = $n + 1`,
		`DELETE FROM note WHERE rowid = $n + 1`,
	}
)

const (
	word   = `printf('word%05d', ?1)`
	thread = `WITH RECURSIVE t (id, depth) AS (SELECT id, 0 FROM issue WHERE id = $n / 2 + ?1
  UNION ALL SELECT i.id, depth + 1 FROM issue i JOIN t ON i.parent = t.id `
	reach = `WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT b FROM link JOIN r ON a = r.id) `
)

// All lists them by kind.
var All = []Screen{
	{Name: "json/tag cloud", Writes: issue,
		SQL: `SELECT t.value, count(*) FROM issue, json_each(issue.tags) t WHERE t.value LIKE 't%' GROUP BY 1 ORDER BY 1`},
	{Name: "json/by tag", Writes: issue, Personal: true,
		SQL: `SELECT id FROM issue WHERE EXISTS (SELECT 1 FROM json_each(tags) WHERE value = 'own' || ?1) ORDER BY created DESC LIMIT 20`},
	{Name: "json/by tag, joined", Writes: issue, Personal: true,
		SQL: `SELECT i.id, t.key FROM issue i JOIN json_each(i.tags) t ON t.value = 'own' || ?1 ORDER BY i.id`},
	{Name: "json/by any of some tags", Writes: issue, Personal: true, SQL: `SELECT count(*) FROM issue WHERE EXISTS
  (SELECT 1 FROM json_each(tags) WHERE value IN (SELECT value FROM json_each(json_array('own' || ?1, 'none'))))`},
	{Name: "json/list of ids", Writes: vote, Personal: true,
		SQL: `SELECT id, votes FROM issue WHERE id IN (SELECT value FROM json_each(json_array(20 * ?1, 20 * ?1 + 1))) ORDER BY id`},
	{Name: "json/list of ids, joined", Writes: vote, Personal: true,
		SQL: `SELECT i.id, votes FROM json_each(json_array(20 * ?1 + 1, 20 * ?1)) j JOIN issue i ON i.id = j.value ORDER BY j.key`},
	{Name: "json/by a member", Writes: issue, Personal: true, SQL: `SELECT id FROM issue WHERE data ->> 'assignee' = ?1 ORDER BY id`},
	{Name: "json/subquery of each row", Writes: issue,
		SQL: `SELECT sum((SELECT count(*) FROM json_tree(data) WHERE type = 'integer')) FROM issue`},

	{Name: "recursion/tree by depth", Writes: issue, SQL: `WITH RECURSIVE t (id, depth) AS (SELECT id, 0 FROM issue WHERE parent IS NULL
  UNION ALL SELECT i.id, depth + 1 FROM issue i JOIN t ON i.parent = t.id) SELECT depth, count(*) FROM t GROUP BY depth ORDER BY depth`},
	{Name: "recursion/thread", Writes: issue, Personal: true, SQL: thread + `) SELECT t.*, votes FROM t JOIN issue USING (id)`},
	{Name: "recursion/reachable", Writes: cut, SQL: reach + `SELECT count(*) FROM r`},
	{Name: "recursion/reachable, in order", Writes: leaf, SQL: reach + `SELECT id FROM r`},

	{Name: "window/best of each", Writes: issue, SQL: `SELECT project, id FROM
  (SELECT id, project, row_number() OVER (PARTITION BY project ORDER BY votes DESC, id) AS r FROM issue) WHERE r <= 3 ORDER BY project, r`},
	{Name: "window/leaderboard", Writes: leap,
		SQL: `SELECT id, dense_rank() OVER (ORDER BY points DESC) AS place FROM user ORDER BY place LIMIT 10`},
	{Name: "window/leaderboard of sums", Writes: issue,
		SQL: `SELECT owner, sum(votes), rank() OVER (ORDER BY sum(votes) DESC) FROM issue GROUP BY owner ORDER BY owner LIMIT 10`},
	{Name: "window/my place", Writes: nudge, Personal: true,
		SQL: `SELECT place FROM (SELECT id, rank() OVER (ORDER BY points DESC) AS place FROM user) WHERE id = ?1`},
	{Name: "window/place in a league", Writes: leap,
		SQL: `SELECT place FROM (SELECT id, row_number() OVER (PARTITION BY league ORDER BY points DESC) AS place FROM user) WHERE id = 1`},
	{Name: "window/page with a total", Writes: issue,
		SQL: `SELECT id, count(*) OVER () FROM issue ORDER BY created DESC, id DESC LIMIT 20`},
	{Name: "window/ledger", Writes: append(vote, issue...), SQL: `SELECT id, sum(votes) OVER w, votes - lag(votes) OVER w
  FROM issue WINDOW w AS (ORDER BY created, id) ORDER BY created DESC, id DESC LIMIT 20`},
	{Name: "window/neighbours", Writes: vote, SQL: `SELECT id, lead(votes) OVER (ORDER BY id),
  avg(votes) OVER (ORDER BY id ROWS 6 PRECEDING), max(votes) OVER (ORDER BY id RANGE BETWEEN 2 PRECEDING AND 2 FOLLOWING) FROM issue`},
	{Name: "window/every rank", Writes: nudge, SQL: `SELECT id, rank() OVER (ORDER BY points DESC) FROM user ORDER BY id`},
	{Name: "window/count above me", Writes: leap,
		SQL: `SELECT count(*) + 1 FROM user WHERE points > (SELECT points FROM user WHERE id = 1)`},
	{Name: "window/count above each", Writes: nudge, Personal: true,
		SQL: `SELECT name, 1 + (SELECT count(*) FROM user b WHERE b.points > a.points) FROM user a WHERE id = ?1`},

	{Name: "search/newest", Writes: indexed,
		SQL: `SELECT i.id, votes FROM search JOIN issue i ON i.id = search.rowid
  WHERE search MATCH 'crash' ORDER BY created DESC LIMIT 20`},
	{Name: "search/prefix", Writes: indexed, SQL: `SELECT count(*) FROM search('cra*')`},
	{Name: "search/box", Writes: indexed, Personal: true, SQL: `SELECT rowid, highlight(search, 0, '[', ']')
  FROM search WHERE search MATCH ` + word + ` ORDER BY rowid DESC LIMIT 5`},
	{Name: "search/stemmed", Writes: note, Personal: true,
		SQL: `SELECT rowid, body FROM note WHERE note MATCH ` + word + ` ORDER BY rowid`},
	{Name: "search/contentless", Writes: indexed, SQL: `SELECT count(*) FROM trigrams WHERE trigrams MATCH 'rash'`},
	{Name: "search/ranked, other writes", Writes: vote, Partial: true, SQL: `SELECT i.id, votes, snippet(search, 0, '[', ']', '…', 5)
  FROM search JOIN issue i ON i.id = search.rowid WHERE search MATCH 'crash' ORDER BY rank, i.id LIMIT 20`},

	{Name: "clock/last week", SQL: `SELECT project, count(*) FROM issue WHERE created > unixepoch('now', '-7 days') GROUP BY 1 ORDER BY 1`},
	{Name: "clock/not yet due", SQL: `SELECT count(*) FROM issue WHERE due IS NULL OR due > CURRENT_TIMESTAMP`},
	{Name: "clock/overdue of all", SQL: `SELECT count(*), sum(due < datetime('now')) FROM issue`},
	{Name: "clock/by age", SQL: `SELECT count(*) FROM issue WHERE unixepoch() - created < 3600`},

	{Name: "piece/thread, depth first", Writes: issue, Personal: true, Partial: true,
		SQL: thread + `ORDER BY 2 DESC) SELECT t.*, votes FROM t JOIN issue USING (id)`},
}
