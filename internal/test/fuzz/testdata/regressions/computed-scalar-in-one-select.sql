-- The subquery's column and its computed value have one ID.

-- setup
CREATE TABLE t (id INTEGER PRIMARY KEY, c INTEGER);
CREATE TABLE event (id INTEGER PRIMARY KEY, at INTEGER, due TEXT, b TEXT);
-- watch
SELECT DISTINCT x40.c AS k44 FROM t x40 WHERE (x40.id > (SELECT (x41.b - x41.due) FROM event x41 WHERE x41.id = 0)) GROUP BY x40.c;
