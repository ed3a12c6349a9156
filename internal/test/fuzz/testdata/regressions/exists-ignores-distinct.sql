-- SQLite drops the DISTINCT of an EXISTS even under an OFFSET, but not that of a subquery in its FROM.

-- setup
CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER);
INSERT INTO t VALUES (1, 7), (2, 7);

-- watch incremental
SELECT EXISTS (SELECT DISTINCT v FROM t LIMIT 1 OFFSET 1) AS own, EXISTS (SELECT * FROM (SELECT DISTINCT v FROM t) LIMIT 1 OFFSET 1) AS derived;

-- step
UPDATE t SET v = 8 WHERE id = 2;
-- step
DELETE FROM t WHERE id = 2;
