-- A join's probe and its residual must agree while two copies of a subquery differ in mid-step.
--   extra:   (14)
-- setup
CREATE TABLE u (id INTEGER PRIMARY KEY, a INTEGER, d INTEGER);
INSERT INTO u VALUES (6, 0, 1);
CREATE TABLE v (id INT NOT NULL, b BLOB NOT NULL, c INTEGER, PRIMARY KEY (b, id));
INSERT INTO v VALUES (5, 1, 1), (7, 3, 0);
-- watch
SELECT sum(x58.id) AS k63 FROM u x57 LEFT JOIN v x58 ON (x58.b > (SELECT sum(x61.id) FROM u x61 CROSS JOIN v x62 WHERE x62.b = x61.d)) > x57.a GROUP BY x58.c;
-- watch
SELECT u.id, v.id FROM u LEFT JOIN v ON v.c + (SELECT count(*) FROM u) = u.a + 2 OR v.id - (SELECT sum(d) FROM u) = u.a;
-- watch
SELECT u.id, v.id FROM u JOIN v ON v.id - (SELECT sum(d) FROM u) > u.a;
-- watch
SELECT id FROM u WHERE EXISTS (SELECT 1 FROM v WHERE v.id - (SELECT sum(d) FROM u) > u.a + 2);
-- step
UPDATE u SET d = 4;
-- step
UPDATE v SET b = 'A' WHERE id BETWEEN 6 AND 8;
-- step
INSERT INTO u VALUES (5, 1, 1);
-- step
DELETE FROM u WHERE id = 6;
-- step
INSERT INTO u VALUES (7, 0, 0), (8, 2, 2);
