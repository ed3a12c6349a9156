-- A qualified star shows its own table, and a subquery's column is named by its text as written.

-- setup
CREATE TABLE u (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, age INTEGER, tags AS (json_array(age)));
CREATE TABLE p (id INTEGER PRIMARY KEY, uid INTEGER, title TEXT, at DATETIME);
INSERT INTO u VALUES (1, 'a', 30), (2, 'B', NULL), (4, 'c', 20);
INSERT INTO p VALUES (1, 1, 'x', '2030-01-01'), (2, 1, 'b', '2030-01-02'), (3, 2, 'y', '2030-01-02'), (5, 1, 'z', 17);

-- watch incremental
SELECT u.*, p.* FROM u FULL JOIN p USING (id);
-- watch incremental
SELECT u.* FROM u RIGHT JOIN p USING (id);
-- watch incremental
SELECT id, b.title FROM u FULL JOIN p a USING (id) FULL JOIN (SELECT uid AS id, title FROM p) b USING (id);
-- watch incremental
SELECT "uid*2" FROM (SELECT uid*2 FROM p);
-- watch incremental
SELECT column1, true FROM (SELECT uid AS true FROM p);

-- step
INSERT INTO p VALUES (6, 2, 'new', '2030-01-03'), (7, 9, 'stray', NULL);
-- step
DELETE FROM p WHERE id IN (1, 5);
-- step
UPDATE u SET age = 31, id = 9 WHERE id = 4;
