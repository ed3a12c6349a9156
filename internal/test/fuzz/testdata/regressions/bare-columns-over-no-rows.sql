-- With no rows, a column that a subquery computes is NULL unless SQLite flattens the subquery.

-- setup
CREATE TABLE u (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, age INTEGER, tags AS (json_array(age)));
CREATE TABLE p (id INTEGER PRIMARY KEY, uid INTEGER, title TEXT, at DATETIME);
INSERT INTO u VALUES (1, 'a', 30), (2, 'B', NULL), (4, 'c', 20);
INSERT INTO p VALUES (1, 1, 'x', '2030-01-01'), (2, 1, 'b', '2030-01-02'), (3, 2, 'y', '2030-01-02'), (5, 1, 'z', 17);

-- watch incremental
SELECT count(*), total FROM p, (SELECT coalesce(sum(age), 0) AS total FROM u) WHERE p.id = 1;
-- watch incremental
SELECT count(*), k FROM (SELECT coalesce(uid, 7) AS k FROM p WHERE id = 1);
-- watch incremental
SELECT count(*), tags FROM u WHERE id = 4;

-- step
INSERT INTO p VALUES (6, 2, 'new', '2030-01-03'), (7, 9, 'stray', NULL);
-- step
DELETE FROM p WHERE id IN (1, 5);
-- step
UPDATE u SET age = 31, id = 9 WHERE id = 4;
