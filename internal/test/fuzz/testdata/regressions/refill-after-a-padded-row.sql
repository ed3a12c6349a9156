-- A page ends in a padded row, whose NULLs are where a refill starts in columns that have none.
-- setup
CREATE TABLE u (id INT NOT NULL, a INTEGER NOT NULL, b INTEGER, PRIMARY KEY (id, a DESC)) WITHOUT ROWID;
CREATE INDEX u_b ON u (b);
INSERT INTO u VALUES (3, 0, 1), (4, 0, 2);
-- watch ordered
SELECT x.id, y.id FROM u x LEFT JOIN u y ON x.id = y.b ORDER BY x.id, x.a, y.id DESC NULLS FIRST, y.a LIMIT 2;
-- watch ordered
SELECT x.id, y.id FROM u x LEFT JOIN u y ON x.id = y.b ORDER BY x.id, x.a, y.id NULLS LAST, y.a DESC LIMIT 2;
-- watch ordered
SELECT x.id, y.b FROM u x LEFT JOIN u y ON x.b = y.id ORDER BY x.id, x.a, y.id DESC NULLS FIRST, y.a LIMIT 2;
-- step
INSERT INTO u VALUES (6, 1, 4), (2, 5, 9);
-- step
DELETE FROM u WHERE id = 2;
-- step
DELETE FROM u WHERE id = 3;
