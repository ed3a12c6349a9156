-- A demand reads a UNION ALL whole, and the operator above then fetches it.

-- setup
CREATE TABLE a (id INTEGER PRIMARY KEY, u);
CREATE TABLE b (id INTEGER PRIMARY KEY, u);
CREATE TABLE c (id INTEGER PRIMARY KEY, x);
CREATE INDEX ia ON a (u);
CREATE INDEX ib ON b (u);

-- watch incremental params=[1]
SELECT * FROM c WHERE id IN (SELECT id FROM a WHERE u = ?1 UNION ALL SELECT id FROM b WHERE u = ?1);

-- step
INSERT INTO a VALUES (1, 1);
INSERT INTO c VALUES (1, 1);
