-- SQL leaves these open, but programs rely on what SQLite does.

-- setup
CREATE TABLE u (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, age INTEGER, tags AS (json_array(age)));
CREATE TABLE p (id INTEGER PRIMARY KEY, uid INTEGER, title TEXT, at DATETIME);
INSERT INTO u VALUES (1, 'a', 30), (2, 'B', NULL), (4, 'c', 20);
INSERT INTO p VALUES (1, 1, 'x', '2030-01-01'), (2, 1, 'b', '2030-01-02'), (3, 2, 'y', '2030-01-02'), (5, 1, 'z', 17);

-- watch incremental
SELECT uid, title FROM (SELECT * FROM p ORDER BY id DESC LIMIT 99) GROUP BY uid;
-- watch ordered incremental
SELECT DISTINCT uid FROM (SELECT uid FROM p ORDER BY id DESC LIMIT 99) LIMIT 2;
-- watch partial
SELECT json_group_array(id) FROM (SELECT id, row_number() OVER (PARTITION BY uid ORDER BY id DESC) AS n FROM p) WHERE n > 0;
-- watch incremental
SELECT uid, title, max(id) FILTER (WHERE id < 6) FROM p WHERE uid < 9 GROUP BY uid;

-- step
INSERT INTO p VALUES (6, 2, 'new', '2030-01-03'), (7, 9, 'stray', NULL);
-- step
DELETE FROM p WHERE id IN (1, 5);
-- step
UPDATE u SET age = 31, id = 9 WHERE id = 4;
