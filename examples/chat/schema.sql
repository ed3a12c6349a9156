-- The server runs this at each start. A user who breaks a rule reads the name of its CHECK, or the text of its RAISE.
-- length and GLOB stop at a NUL character, so the checks count bytes too.

CREATE TABLE IF NOT EXISTS users (
  name TEXT PRIMARY KEY,
  salt BLOB NOT NULL,
  password_hash BLOB NOT NULL,
  CONSTRAINT "A name has 1 to 24 letters from a to z, digits or hyphens."
    CHECK (length(name) BETWEEN 1 AND 24 AND octet_length(name) = length(name) AND name NOT GLOB '*[^a-z0-9-]*')
) STRICT;

CREATE TABLE IF NOT EXISTS sessions (
  id TEXT PRIMARY KEY, -- a hash of the cookie
  user TEXT NOT NULL REFERENCES users,
  expires_at INTEGER NOT NULL
) STRICT;

-- The page chooses the id of a room or a message, so that it can show and use the row before the server has it.
CREATE TABLE IF NOT EXISTS rooms (
  id TEXT PRIMARY KEY CHECK (length(id) = 32 AND id = lower(hex(unhex(id)))),
  name TEXT NOT NULL,
  owner TEXT NOT NULL REFERENCES users,
  CONSTRAINT "A room's name has 1 to 40 characters." CHECK (trim(name) <> '' AND length(name) <= 40 AND octet_length(name) <= 160)
) STRICT;

CREATE TABLE IF NOT EXISTS members (
  room TEXT NOT NULL REFERENCES rooms,
  user TEXT NOT NULL REFERENCES users,
  PRIMARY KEY (room, user)
) STRICT;
CREATE INDEX IF NOT EXISTS members_by_user ON members (user, room);

CREATE TRIGGER IF NOT EXISTS check_invitation BEFORE INSERT ON members BEGIN
  SELECT RAISE(ABORT, 'Nobody has that name.') WHERE NEW.user NOT IN (SELECT name FROM users);
  SELECT RAISE(ABORT, 'They are in this room already.') FROM members WHERE room = NEW.room AND user = NEW.user;
END;

CREATE TABLE IF NOT EXISTS messages (
  position INTEGER PRIMARY KEY, -- the order in which the server took them
  id TEXT NOT NULL UNIQUE CHECK (length(id) = 32 AND id = lower(hex(unhex(id)))),
  room TEXT NOT NULL REFERENCES rooms,
  author TEXT NOT NULL REFERENCES users,
  body TEXT NOT NULL,
  sent_at INTEGER NOT NULL DEFAULT (unixepoch()),
  edited_at INTEGER,
  CONSTRAINT "A message has 1 to 2,000 characters." CHECK (trim(body) <> '' AND length(body) <= 2000 AND octet_length(body) <= 8000)
) STRICT;
CREATE INDEX IF NOT EXISTS messages_by_room ON messages (room, position);
