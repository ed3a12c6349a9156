-- All that the demo's page reads and writes. Serve a file like this one with
--   freshet serve --queries queries.sql app.db
--
-- The demo has no sign-in, so the page says who it is in :user. With JWTs, write :auth_sub
-- in its place: the server fills that from the token, and no client can set it.

-- define: me
SELECT id FROM user WHERE name = :user;

-- name: issues
SELECT i.id, i.title, i.label, u.name AS author,
  (SELECT count(*) FROM comment WHERE issue = i.id) AS comments,
  i.open, i.created
FROM issue i JOIN user u ON u.id = i.author
WHERE i.open = :open AND (:label IS NULL OR i.label = :label)
ORDER BY i.id DESC LIMIT :limit;

-- :words is an FTS5 query, so the page quotes each word that is typed.
-- name: search
SELECT i.id, highlight(search, 0, char(1), char(2)) AS title,
  snippet(search, 1, char(1), char(2), '…', 12) AS excerpt,
  i.label, u.name AS author,
  (SELECT count(*) FROM comment WHERE issue = i.id) AS comments,
  i.open, i.created
FROM search JOIN issue i ON i.id = search.rowid JOIN user u ON u.id = i.author
WHERE search MATCH :words AND i.open = :open AND (:label IS NULL OR i.label = :label)
ORDER BY i.id DESC LIMIT :limit;

-- name: issue
SELECT i.id, i.title, i.body, i.label, i.open, i.created,
  (SELECT name FROM user WHERE id = i.author) AS author,
  (SELECT name FROM user WHERE id = i.closed_by) AS closer,
  (SELECT count(*) FROM comment WHERE issue = i.id) AS comments
FROM issue i WHERE i.id = :id;

-- A reply's path starts with its parent's, so sorting by it puts each under what it answers.
-- name: thread
WITH RECURSIVE thread AS (
  SELECT id, author, body, created, 0 AS depth, printf('%010d', place) AS path
  FROM comment WHERE issue = :issue AND parent IS NULL
  UNION ALL
  SELECT c.id, c.author, c.body, c.created, t.depth + 1, printf('%s%010d', t.path, c.place)
  FROM thread t JOIN comment c ON c.parent = t.id)
SELECT t.id, u.name AS author, t.body, t.created, t.depth, t.path
FROM thread t JOIN user u ON u.id = t.author
ORDER BY t.path;

-- name: latestComments
SELECT c.id, c.issue, i.title, u.name AS author, c.body, c.created
FROM comment c JOIN issue i ON i.id = c.issue JOIN user u ON u.id = c.author
ORDER BY c.place DESC LIMIT 8;

-- name: totals
SELECT count(*) FILTER (WHERE open) AS open, count(*) FILTER (WHERE NOT open) AS closed
FROM issue;

-- name: labels
SELECT label, count(*) FILTER (WHERE open = :open) AS issues
FROM issue GROUP BY label ORDER BY label;

-- name: leaderboard
SELECT u.name, count(*) AS closed
FROM user u JOIN issue i ON i.closed_by = u.id
GROUP BY u.id ORDER BY closed DESC, u.name LIMIT 10;

-- name: team
SELECT paused FROM team;

-- name: createIssue
INSERT INTO issue (title, body, label, author)
VALUES (:title, :body, :label, {me})
RETURNING id;

-- name: addComment
INSERT INTO comment (id, issue, parent, body, author)
VALUES (:id, :issue, :parent, :body, {me});

-- name: closeIssue
UPDATE issue SET open = 0, closed_by = {me}
WHERE id = :id AND open;

-- name: reopenIssue
UPDATE issue SET open = 1, closed_by = NULL WHERE id = :id;

-- name: pauseTeam
UPDATE team SET paused = :paused;
