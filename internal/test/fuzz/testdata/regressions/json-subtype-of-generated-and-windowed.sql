-- A virtual column keeps its JSON subtype, and an aggregate under a window loses it.

-- setup
CREATE TABLE u (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, age INTEGER, tags AS (json_array(age)));
CREATE TABLE p (id INTEGER PRIMARY KEY, uid INTEGER, title TEXT, at DATETIME);
INSERT INTO u VALUES (1, 'a', 30), (2, 'B', NULL), (4, 'c', 20);
INSERT INTO p VALUES (1, 1, 'x', '2030-01-01'), (2, 1, 'b', '2030-01-02'), (3, 2, 'y', '2030-01-02'), (5, 1, 'z', 17);

-- watch incremental
SELECT json_object('tags', tags) FROM u;
-- watch incremental
SELECT json_object('tags', tags) FROM (SELECT tags FROM u ORDER BY id LIMIT 9);
-- watch partial
SELECT json_array(json_group_array(uid)), row_number() OVER (ORDER BY uid) FROM p GROUP BY uid;

-- step
INSERT INTO p VALUES (6, 2, 'new', '2030-01-03'), (7, 9, 'stray', NULL);
-- step
DELETE FROM p WHERE id IN (1, 5);
-- step
UPDATE u SET age = 31, id = 9 WHERE id = 4;
