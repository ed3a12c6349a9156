-- A bound from an untyped column is not converted to the affinity of the index that it seeks in.

-- setup
CREATE TABLE t (id INT NOT NULL, a TEXT NOT NULL, e TEXT, PRIMARY KEY (a, id));
CREATE INDEX index1 ON t (e);
INSERT INTO t VALUES (11, 'a ', '1');
CREATE TABLE w (id INTEGER, b);
INSERT INTO w VALUES (0, 3);

-- watch incremental
SELECT NULL AS k64 FROM w x59 WHERE (EXISTS (SELECT 1 FROM t x60 WHERE x60.e > x59.b));
