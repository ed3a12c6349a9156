-- A scan that hears of only some keys must never show two rows for a unique one.
-- setup
CREATE TABLE v (id INTEGER PRIMARY KEY);
CREATE TABLE w (id INT NOT NULL, b TEXT, PRIMARY KEY (id));
INSERT INTO w VALUES (0, 'é'), (2, 'a'), (1, 'a'), (8, 'a '), (4, 'A');
-- watch
SELECT (SELECT x89.b FROM w x89 WHERE x89.id = x88.id) AS k101 FROM v x88;
-- watch
SELECT w.id, w.b, count(*) FROM (SELECT id FROM v ORDER BY id LIMIT 5) v JOIN w ON w.id = v.id GROUP BY w.id;
-- watch
SELECT DISTINCT w.id FROM w WHERE id IN (SELECT id FROM v ORDER BY id LIMIT 5) ORDER BY w.id LIMIT 2;
-- step
REPLACE INTO w VALUES (2, 'é');
-- step
REPLACE INTO v VALUES (8);
-- step
REPLACE INTO v VALUES (2);
-- Nothing is read before the next step.
-- step
DELETE FROM w; REPLACE INTO w VALUES (1, NULL), (5, 'b'), (5, 'b'), (9, 'A'), (7, NULL), (8, 'b');
-- Nothing is read before the next step.
-- step
REPLACE INTO w VALUES (2, 'é');
