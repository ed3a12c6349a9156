-- A page can call only these. :auth_sub is the subject of its token, which it cannot choose.
-- Each name reads members, so a user who is removed from a room loses its rows at once.

-- name: rooms
SELECT id, name, owner,
  (SELECT json_group_array(user ORDER BY user) FROM members WHERE room_id = rooms.id) AS members
FROM rooms
WHERE id IN (SELECT room_id FROM members WHERE user = :auth_sub)
ORDER BY id;

-- name: messages
SELECT id, author, body FROM messages
WHERE room_id = :room AND room_id IN (SELECT room_id FROM members WHERE user = :auth_sub)
ORDER BY id DESC LIMIT 50;

-- name: send
INSERT INTO messages (room_id, author, body)
SELECT room_id, user, :body FROM members
WHERE room_id = :room AND user = :auth_sub AND typeof(:body) = 'text' AND length(:body) BETWEEN 1 AND 2000;
