CREATE TABLE user (
  id   INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE
);

CREATE TABLE issue (
  id        INTEGER PRIMARY KEY,
  title     TEXT NOT NULL CHECK (length(trim(title)) BETWEEN 1 AND 200),
  body      TEXT NOT NULL,
  label     TEXT NOT NULL,
  author    INTEGER NOT NULL REFERENCES user,
  created   INTEGER NOT NULL DEFAULT (unixepoch()),
  open      INTEGER NOT NULL DEFAULT 1,
  closed_by INTEGER REFERENCES user
);
CREATE INDEX issue_by_state ON issue (open);
CREATE INDEX issue_by_author ON issue (author);
CREATE INDEX issue_by_closer ON issue (closed_by);

CREATE TABLE comment (
  id      INTEGER PRIMARY KEY,
  issue   INTEGER NOT NULL REFERENCES issue,
  author  INTEGER NOT NULL REFERENCES user,
  body    TEXT NOT NULL CHECK (trim(body) <> ''),
  created INTEGER NOT NULL DEFAULT (unixepoch())
);
CREATE INDEX comment_by_issue ON comment (issue);
CREATE INDEX comment_by_author ON comment (author);

-- The simulated team's switch. It is a row, so every tab sees it move.
CREATE TABLE team (paused INTEGER NOT NULL);
INSERT INTO team VALUES (0);
