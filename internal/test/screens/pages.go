package screens

// pageTables are those that only the pages read. Each user is a member of one of the first two projects.
const pageTables = `
CREATE TABLE project (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE member (user INTEGER NOT NULL, project INTEGER NOT NULL, PRIMARY KEY (user, project));
CREATE TABLE label (issue INTEGER NOT NULL, name TEXT NOT NULL, PRIMARY KEY (issue, name));
CREATE TABLE remark (id INTEGER PRIMARY KEY, issue, author INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE ticket (id TEXT PRIMARY KEY NOT NULL, project INTEGER, created INTEGER);
INSERT INTO ticket SELECT 't' || id, project, created FROM issue;
CREATE INDEX ticket_project ON ticket (project, created);
INSERT INTO project VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
INSERT INTO member SELECT id, 1 + id % 2 FROM user;
INSERT INTO label SELECT id, 'bug' FROM issue UNION ALL SELECT id, 'new' FROM issue WHERE id % 2;
INSERT INTO remark SELECT id, id, owner, printf('%.200c', 'x') FROM issue;
CREATE INDEX issue_project ON issue (project, created);
CREATE INDEX member_project ON member (project);
CREATE INDEX remark_issue ON remark (issue);
CREATE INDEX remark_author ON remark (author);`

var (
	rename = []string{`UPDATE project SET name = 'z' WHERE id = 1`, `UPDATE project SET name = 'a' WHERE id = 1`}
	grant  = []string{`INSERT INTO member VALUES (1, 3)`, `DELETE FROM member WHERE user = 1 AND project = 3`}
	retire = []string{`DELETE FROM project WHERE id = 1`, `INSERT INTO project VALUES (1, 'a')`}
	// User 2 wrote remark 1.
	signed = []string{`UPDATE user SET name = 'z' WHERE id = 2`, `UPDATE user SET name = 'user 2' WHERE id = 2`}
	remark = []string{`INSERT INTO remark VALUES ($n + 1, $n, 1, '')`, `DELETE FROM remark WHERE id = $n + 1`}
)

const newest = ` ORDER BY i.created DESC, i.id DESC LIMIT 20`

// Pages lists the screens that show a page. A view of any of them holds about that much.
var Pages = []Screen{
	{Name: "page/joined to a name", Writes: append(rename, retire...), Quick: true,
		SQL: `SELECT i.id, p.name FROM issue i JOIN project p ON p.id = i.project` + newest},
	{Name: "page/left joined to a name", Writes: append(rename, retire...), Quick: true,
		SQL: `SELECT i.id, p.name FROM issue i LEFT JOIN project p ON p.id = i.project` + newest},
	{Name: "page/by permission", Writes: grant, Quick: true,
		SQL: `SELECT id FROM issue i WHERE project IN (SELECT project FROM member WHERE user = 1)` + newest},
	{Name: "page/by permission or ownership", Writes: grant, Quick: true, SQL: `SELECT id FROM issue i
  WHERE owner = 1 OR EXISTS (SELECT 1 FROM member WHERE user = 1 AND project = i.project)` + newest},
	{Name: "page/by permission, joined", Writes: append(grant, rename...), Quick: true, SQL: `SELECT i.id, p.name
  FROM member m JOIN issue i ON i.project = m.project JOIN project p ON p.id = i.project WHERE m.user = 1` + newest},
	{Name: "page/by permission, with authors", Writes: append(grant, signed...), Quick: true, SQL: `SELECT i.id, u.name
  FROM member m JOIN issue i ON i.project = m.project JOIN user u ON u.id = i.owner WHERE m.user = 1` + newest},
	{Name: "page/for members only", Writes: grant, Quick: true,
		SQL: `SELECT id FROM issue i WHERE project = 3 AND EXISTS (SELECT 1 FROM member WHERE user = 1 AND project = 3)` + newest},
	{Name: "page/with remarks", Writes: remark, Quick: true,
		SQL: `SELECT id FROM issue i WHERE (SELECT count(*) FROM remark WHERE issue = i.id) > 0` + newest},
	{Name: "page/grouped by a text key", Writes: grant, Quick: true, SQL: `SELECT t.id, count(*) FROM ticket t
  JOIN member m USING (project) WHERE m.user = 1 GROUP BY t.id ORDER BY t.created DESC, t.id DESC LIMIT 20`},
	{Name: "page/a calendar", Writes: vote, Personal: true,
		SQL: `SELECT id, votes FROM issue WHERE id < 20 * ?1 + 19 AND parent > 20 * ?1 / 3 - 1 ORDER BY id`},
	{Name: "page/count of matches", Writes: remark,
		SQL: `SELECT count(DISTINCT i.id) FROM issue i JOIN label l ON l.issue = i.id JOIN remark r ON r.issue = i.id`},
	{Name: "page/distinct", Writes: append(grant, issue...), Quick: true, SQL: `SELECT DISTINCT i.id, i.title, i.created
  FROM issue i JOIN member m ON m.project = i.project LEFT JOIN label l ON l.issue = i.id WHERE m.user = 1` + newest},
	{Name: "page/grouped by a key", Writes: append(grant, remark...), Quick: true, SQL: `SELECT i.id, count(*)
  FROM issue i JOIN member m ON m.project = i.project JOIN label l ON l.issue = i.id WHERE m.user = 1 GROUP BY i.id` + newest},
	{Name: "page/keyset", Writes: vote, Personal: true, Quick: true,
		SQL: `SELECT id, votes FROM issue WHERE id < 20 * ?1 + 2 ORDER BY id DESC LIMIT 20`},
	{Name: "page/keyset with authors", Writes: signed, Personal: true, Quick: true, SQL: `SELECT r.id, u.name
  FROM remark r JOIN user u ON u.id = r.author WHERE r.id >= iif(?1 = 1, 0, 20 + ?1 % 10) AND r.id < $n ORDER BY r.id LIMIT 5`},
	{Name: "page/a room with authors", Writes: append(signed, issue...), Quick: true,
		SQL: `SELECT i.id, u.name FROM issue i JOIN user u ON u.id = i.owner WHERE i.project = 2` + newest},
	{Name: "page/after a row", Writes: append(vote, issue...), Personal: true, Quick: true,
		SQL: `SELECT id, votes FROM issue i WHERE (created, id) < (SELECT created, id FROM issue WHERE id = 20 * ?1 + 2)` + newest},
	{Name: "page/a range", Writes: vote, Personal: true, Quick: true,
		SQL: `SELECT id, votes FROM issue WHERE id BETWEEN 20 * ?1 AND 20 * ?1 + 19 ORDER BY id`},
	{Name: "page/key with no type", Writes: remark, Quick: true,
		SQL: `SELECT r.id FROM issue i JOIN remark r ON r.issue = i.id WHERE i.owner = 1 ORDER BY r.id DESC LIMIT 20`},
	{Name: "page/optional filters", Writes: issue, Personal: true, Quick: true,
		SQL: `SELECT id FROM issue i WHERE (?1 IS NULL OR owner = ?1) AND (?1 > 0 OR project = ?1)` + newest},
	{Name: "page/chosen order", Writes: issue, Personal: true, Quick: true, SQL: `SELECT id FROM issue WHERE owner = coalesce(?1, owner)
  ORDER BY CASE WHEN ?1 < 0 THEN title END, CASE WHEN ?1 > 0 THEN created END DESC LIMIT 20`},
	{Name: "page/by an expression", Writes: append(issue, rename...),
		SQL: `SELECT i.id, title, p.name FROM issue i JOIN project p ON p.id = i.project
  ORDER BY votes * 2 - owner % 2 DESC, i.id LIMIT 20`},
	{Name: "page/by a joined column", Writes: append(issue, remark...), SQL: `SELECT i.*, coalesce(r.id, 0) AS last
  FROM issue i LEFT JOIN remark r ON r.issue = i.id AND r.author = 1 ORDER BY last DESC, i.id LIMIT 20`},
	{Name: "page/count of keys", Writes: issue,
		SQL: `SELECT count(DISTINCT id) FROM issue WHERE project IN (SELECT project FROM member WHERE user = 1) ORDER BY id`},
}
