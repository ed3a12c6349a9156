-- The window's last row changes its join key, so a refill starts at a partner that it no longer has.

-- setup
CREATE TABLE a (id INTEGER PRIMARY KEY, n INTEGER);
CREATE TABLE b (k TEXT, n INTEGER, PRIMARY KEY (k, n)) WITHOUT ROWID;
CREATE INDEX b_n ON b (n, k);
INSERT INTO a VALUES (1, 1);
INSERT INTO b VALUES ('x', 1), ('y', 1), ('x', 2), ('y', 2), ('x', 0), ('y', 0);

-- watch ordered incremental
SELECT a.id, b.k, b.n FROM a JOIN b USING (n) ORDER BY a.id, b.k, b.n LIMIT 1;

-- step
UPDATE a SET n = 2;
-- step
UPDATE a SET n = 0;
