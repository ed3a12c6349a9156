-- One part with no rule makes the whole query a rerun, wherever it is.

-- setup
CREATE TABLE t (id INTEGER PRIMARY KEY, e INTEGER);
INSERT INTO t VALUES (1, 5), (2, NULL);

-- watch ordered
SELECT +e FROM t UNION SELECT min(3) FROM t JOIN (SELECT first_value(e) OVER (ORDER BY id) AS k FROM t) GROUP BY k, e ORDER BY 1 LIMIT 4;

-- step
INSERT INTO t VALUES (0, 1);
