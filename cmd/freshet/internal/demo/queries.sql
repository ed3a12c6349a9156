-- All that the demo's page reads and writes. Serve a file like this one with
--   freshet serve --queries queries.sql app.db
--
-- The demo has no sign-in, so the page says who it is in :user. With JWTs, write :auth_sub
-- in its place: the server fills that from the token, and no client can set it.

-- name: issues
SELECT i.id, i.title, i.label, u.name AS author,
  (SELECT count(*) FROM comment WHERE issue = i.id) AS comments,
  i.open, i.created
FROM issue i JOIN user u ON u.id = i.author
WHERE i.open = :open
  AND (:label IS NULL OR i.label = :label)
  AND (:search IS NULL OR instr(lower(i.title), lower(:search)))
ORDER BY i.id DESC LIMIT :limit;

-- name: issue
SELECT i.id, i.title, i.body, i.label, i.open, i.created,
  (SELECT name FROM user WHERE id = i.author) AS author,
  (SELECT name FROM user WHERE id = i.closed_by) AS closer,
  (SELECT json_group_array(json_object('id', id, 'author', name, 'body', body, 'created', created))
   FROM (SELECT c.id, u.name, c.body, c.created
         FROM comment c JOIN user u ON u.id = c.author
         WHERE c.issue = i.id ORDER BY c.id)) AS comments
FROM issue i WHERE i.id = :id;

-- name: latestComments
SELECT c.id, c.issue, i.title, u.name AS author, c.body, c.created
FROM comment c JOIN issue i ON i.id = c.issue JOIN user u ON u.id = c.author
ORDER BY c.id DESC LIMIT 8;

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
VALUES (:title, :body, :label, (SELECT id FROM user WHERE name = :user))
RETURNING id;

-- name: addComment
INSERT INTO comment (issue, body, author)
VALUES (:issue, :body, (SELECT id FROM user WHERE name = :user));

-- name: closeIssue
UPDATE issue SET open = 0, closed_by = (SELECT id FROM user WHERE name = :user)
WHERE id = :id AND open;

-- name: reopenIssue
UPDATE issue SET open = 1, closed_by = NULL WHERE id = :id;

-- name: pauseTeam
UPDATE team SET paused = :paused;
