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
CREATE INDEX issue_by_label ON issue (label, open);
CREATE INDEX issue_by_author ON issue (author);
CREATE INDEX issue_by_closer ON issue (closed_by);

-- The words of each issue. The text itself stays in issue, and the triggers keep the two in step.
CREATE VIRTUAL TABLE search USING fts5 (title, body, content = issue, content_rowid = id, prefix = '1 2 3');
CREATE TRIGGER search_insert AFTER INSERT ON issue BEGIN
  INSERT INTO search (rowid, title, body) VALUES (new.id, new.title, new.body);
END;
CREATE TRIGGER search_delete AFTER DELETE ON issue BEGIN
  INSERT INTO search (search, rowid, title, body) VALUES ('delete', old.id, old.title, old.body);
END;
CREATE TRIGGER search_update AFTER UPDATE OF id, title, body ON issue BEGIN
  INSERT INTO search (search, rowid, title, body) VALUES ('delete', old.id, old.title, old.body);
  INSERT INTO search (rowid, title, body) VALUES (new.id, new.title, new.body);
END;

-- The page chooses a comment's id, so that it can show the comment, and take replies to it, before it is saved.
CREATE TABLE comment (
  place   INTEGER PRIMARY KEY,
  id      TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(8)))),
  issue   INTEGER NOT NULL REFERENCES issue,
  parent  TEXT REFERENCES comment (id),
  author  INTEGER NOT NULL REFERENCES user,
  body    TEXT NOT NULL CHECK (trim(body) <> ''),
  created INTEGER NOT NULL DEFAULT (unixepoch())
);
CREATE INDEX comment_by_issue ON comment (issue);
CREATE INDEX comment_by_parent ON comment (parent);
CREATE INDEX comment_by_author ON comment (author);

-- The simulated team's switch. It is a row, so every tab sees it move.
CREATE TABLE team (paused INTEGER NOT NULL);
INSERT INTO team VALUES (0);
