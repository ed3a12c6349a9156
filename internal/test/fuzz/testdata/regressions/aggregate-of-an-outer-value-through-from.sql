-- An aggregate belongs to the SELECT whose column it names, even if that column only repeats an outer one.

-- setup
CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER);
INSERT INTO t VALUES (1, 5), (2, 7);

-- watch incremental
SELECT id, (SELECT sum(k) FROM (SELECT o.a AS k FROM t)) FROM t o;
-- watch
SELECT (SELECT sum(o.a) FROM t) FROM t o;

-- step
INSERT INTO t VALUES (3, 1);
