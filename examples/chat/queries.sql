-- A page can call only these names. A parameter that starts with auth_ is a claim of its token, which it cannot choose.
-- After a change, run `npm run generate`.

-- define: me
SELECT user FROM sessions WHERE id = :auth_session;

-- The permission rule. It is live: whoever is removed from a room, or signs out, loses its rows at once.
-- define: myRooms
SELECT room FROM members WHERE user IN {me};

-- define: ownedRooms
SELECT id FROM rooms WHERE id IN {myRooms} AND owner IN {me};

-- name: whoAmI
SELECT user FROM {me};

-- name: rooms
SELECT id, name, owner,
  (SELECT json_group_array(json_object('name', user) ORDER BY user) FROM members WHERE room = rooms.id) AS members
FROM rooms WHERE id IN {myRooms}
ORDER BY name, id;

-- name: messages
SELECT id, author, body, sent_at AS sentAt, edited_at IS NOT NULL AS edited
FROM messages WHERE room = :room AND room IN {myRooms}
ORDER BY position DESC LIMIT min(max(:limit, 0), 100000);

-- A write that the user may not make matches no row.

-- name: createRoom
INSERT INTO rooms (id, name, owner) SELECT :id, :name, user FROM {me};
INSERT INTO members (room, user) SELECT :id, user FROM {me};

-- name: invite
INSERT INTO members (room, user) SELECT id, :user FROM {ownedRooms} WHERE id = :room;

-- name: removeMember
DELETE FROM members WHERE room = :room AND user = :user AND room IN {ownedRooms} AND user NOT IN {me};

-- name: send
INSERT INTO messages (id, room, author, body) SELECT :id, :room, user, :body FROM {me} WHERE :room IN {myRooms};

-- name: editMessage
UPDATE messages SET body = :body, edited_at = unixepoch() WHERE id = :id AND author IN {me} AND room IN {myRooms};

-- name: deleteMessage
DELETE FROM messages WHERE id = :id AND author IN {me} AND room IN {myRooms};

-- The rest are for server/accounts.ts. No page's token has this claim.
-- define: isServer
:auth_role = 'server';

-- name: createUser
INSERT INTO users (name, salt, password_hash) SELECT :name, :salt, :hash WHERE {isServer} ON CONFLICT DO NOTHING;

-- name: credentials
SELECT salt, password_hash AS hash FROM users WHERE name = :name AND {isServer};

-- name: startSession
DELETE FROM sessions WHERE expires_at <= unixepoch() AND {isServer};
INSERT INTO sessions (id, user, expires_at) SELECT :id, :user, unixepoch() + :seconds WHERE {isServer};

-- name: session
SELECT id, user FROM sessions WHERE id = :id AND expires_at > :now AND {isServer};

-- name: endSession
DELETE FROM sessions WHERE id = :id AND {isServer};
