-- A compound in FROM whose arms differ in affinity or collation is maintained for the values on which all of SQLite's plans agree.

-- setup
CREATE TABLE sale (id INTEGER PRIMARY KEY, cents INTEGER CHECK (typeof(cents) = 'integer' AND abs(cents) < 1000), rate REAL CHECK (typeof(rate) = 'real'), note TEXT COLLATE NOCASE);
INSERT INTO sale VALUES (1, 5, 1.5, 'A'), (2, 7, 2, 'b');

-- watch incremental params=[-6]
SELECT id, cents FROM (SELECT id, cents FROM sale UNION ALL SELECT -id, -cents FROM sale) WHERE cents > ?;
-- watch incremental
SELECT rate, typeof(rate) FROM (SELECT rate FROM sale UNION ALL SELECT 0 UNION ALL SELECT cents FROM sale);
-- watch incremental
SELECT note FROM (SELECT note FROM sale UNION ALL SELECT 'a') WHERE note = 'a';
-- watch incremental
SELECT note FROM (SELECT 'a' AS note UNION ALL SELECT note FROM sale) WHERE note = 'a';

-- step
INSERT INTO sale VALUES (3, 6, 3, 'a');
-- step
UPDATE sale SET cents = 1 WHERE id = 2;
