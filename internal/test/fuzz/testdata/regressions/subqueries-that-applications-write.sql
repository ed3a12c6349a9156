-- Feeds, latest children, and cursors that are given by a row.

-- setup
CREATE TABLE u (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, age INTEGER, tags AS (json_array(age)));
CREATE TABLE p (id INTEGER PRIMARY KEY, uid INTEGER, title TEXT, at DATETIME);
INSERT INTO u VALUES (1, 'a', 30), (2, 'B', NULL), (4, 'c', 20);
INSERT INTO p VALUES (1, 1, 'x', '2030-01-01'), (2, 1, 'b', '2030-01-02'), (3, 2, 'y', '2030-01-02'), (5, 1, 'z', 17);

-- watch incremental
SELECT id FROM p WHERE uid IN (SELECT id FROM u WHERE age > 25 UNION SELECT 2);
-- watch incremental
SELECT u.id, p.id FROM u LEFT JOIN p ON p.uid = u.id AND NOT EXISTS (SELECT 1 FROM p q WHERE q.uid = u.id AND q.id > p.id);
-- watch incremental
SELECT u.id, p.id FROM u LEFT JOIN p ON p.uid = u.id AND p.id IN (SELECT id FROM p q WHERE q.uid = u.id ORDER BY id DESC LIMIT 2);
-- watch ordered incremental
SELECT id, at FROM (SELECT id, at FROM p UNION ALL SELECT -id, name FROM u) WHERE at > '2030-01-01' ORDER BY at, id LIMIT 3;
-- watch ordered incremental
SELECT id FROM p WHERE (at, id) < (SELECT at, id FROM p WHERE id = 3) ORDER BY at DESC, id DESC LIMIT 2;
-- watch partial
SELECT id, (SELECT count(*) FROM (SELECT row_number() OVER (ORDER BY id DESC) AS n FROM p WHERE uid = u.id) WHERE n < 3) FROM u;
-- watch
SELECT upper(title) FROM p EXCEPT SELECT lower(title) FROM p EXCEPT SELECT name FROM u;

-- step
INSERT INTO p VALUES (6, 2, 'new', '2030-01-03'), (7, 9, 'stray', NULL);
-- step
DELETE FROM p WHERE id IN (1, 5);
-- step
UPDATE u SET age = 31, id = 9 WHERE id = 4;
