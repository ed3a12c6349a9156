-- Ranks within moving bounds or under an OR, counts over a self join, and probes up to a moving bound, with ties and NULLs.
-- setup
CREATE TABLE p (id INTEGER PRIMARY KEY, g INTEGER, s INTEGER);
CREATE TABLE e (id INTEGER PRIMARY KEY, p INTEGER, at INTEGER);
CREATE INDEX p_g ON p (g);
CREATE INDEX e_p ON e (p, at);
CREATE INDEX e_at ON e (at);
INSERT INTO p VALUES (1, 1, 3), (2, NULL, 5), (3, 2, 2), (4, NULL, 1), (5, NULL, 5), (6, 3, 3), (7, NULL, 2), (8, 3, 4);
INSERT INTO e VALUES (1, 2, 4107390960), (2, NULL, 4107391080), (3, 1, NULL), (4, 4, 4107391080), (5, 2, 4107391020), (6, 1, 4107391080);
-- watch
WITH r AS (SELECT id, g, rank() OVER (ORDER BY s DESC) n FROM p) SELECT * FROM r WHERE n <= 2 OR id = 5;
-- watch
WITH r AS (SELECT id, g, row_number() OVER (ORDER BY s DESC, id) n FROM p) SELECT * FROM r WHERE g = 1 OR (n BETWEEN 2 AND 3 AND id > 2) OR id = 7;
-- watch
SELECT * FROM (SELECT id, g, rank() OVER (PARTITION BY g ORDER BY s) n, sum(s) OVER (PARTITION BY g ORDER BY s) FROM p) WHERE n = 1 OR id = 3;
-- watch
SELECT * FROM (SELECT g, rank() OVER (ORDER BY sum(s) DESC) n FROM p GROUP BY g) WHERE n < 2 OR g = 2;
-- watch
SELECT * FROM (SELECT p.id, e.id e, rank() OVER (ORDER BY s, at) n FROM p LEFT JOIN e ON e.p = p.id) WHERE n <= 3 OR id = 2;
-- watch
WITH r AS (SELECT id, g, row_number() OVER (ORDER BY s DESC, id) n FROM p) SELECT * FROM r WHERE n BETWEEN (SELECT n FROM r WHERE id = 4) - 1 AND (SELECT n FROM r WHERE id = 4) + 1;
-- watch
WITH r AS (SELECT id, g, rank() OVER (ORDER BY s DESC) n FROM p) SELECT r.* FROM r, r me WHERE me.id = 4 AND r.n BETWEEN me.n - 2 AND me.n + 1;
-- watch
WITH r AS (SELECT id, g, dense_rank() OVER (ORDER BY s DESC) n FROM p) SELECT r.*, p.s FROM r me, r, p WHERE me.id = 2 AND p.id = r.id AND r.n = me.n - 1;
-- watch
WITH r AS (SELECT id, g, row_number() OVER (ORDER BY s DESC, id) n FROM p) SELECT * FROM r WHERE n <= (SELECT s FROM p WHERE id = 1);
-- watch
WITH r AS (SELECT id, g, row_number() OVER (ORDER BY s DESC, id) n FROM p) SELECT id, (SELECT sum(r.id) FROM r, r me WHERE me.id = q.id AND r.n > me.n AND r.n < me.n + 3) FROM p q;
-- watch
SELECT count(b.id), count(*), sum(b.s), total(b.g), count(DISTINCT b.s) FROM p a LEFT JOIN p b ON b.s > a.s WHERE a.id = 1;
-- watch
SELECT a.g, count(b.g), count(*) FROM p a LEFT JOIN p b ON b.g = a.g AND b.s > a.s WHERE a.id = 2;
-- watch
SELECT a.s, count(b.id) FROM p b RIGHT JOIN p a ON b.s <= a.s WHERE a.id = 2 GROUP BY a.id;
-- watch
SELECT a.g, count(*), avg(b.s) FROM p a JOIN p b ON b.s > a.s WHERE a.id = 3 GROUP BY a.id;
-- watch
SELECT a.g, count(*) FROM p a JOIN p b ON b.s > a.s WHERE a.id = 3;
-- watch
SELECT a.g + 1, sum(b.g) FROM p a JOIN p b ON b.s < a.s WHERE a.id = 3 GROUP BY 1;
-- watch
SELECT count(*) FROM p WHERE s > coalesce((SELECT s FROM p WHERE id = 1), 0);
-- watch
SELECT count(*) FROM p WHERE s <= (SELECT ifnull(s, 2) FROM p WHERE id = 1);
-- watch refresh=1m0s
SELECT p.id, count(e.id) FROM p LEFT JOIN e ON e.p = p.id AND e.at > unixepoch('now', '-3 minutes') GROUP BY p.id;
-- watch refresh=1m0s
SELECT p.id, e.id FROM p LEFT JOIN e ON e.p = p.id AND e.at BETWEEN unixepoch('now', '-3 minutes') AND unixepoch('now');
-- watch refresh=1m0s
SELECT id FROM p WHERE NOT EXISTS (SELECT 1 FROM e WHERE e.p = p.id AND at <= unixepoch('now', '-3 minutes'));
-- watch refresh=1m0s
SELECT p.id, e.id FROM p JOIN e ON e.p = p.id WHERE at >= unixepoch('now', '-3 minutes') AND at < unixepoch('now') ORDER BY at DESC, e.id DESC LIMIT 3;
-- watch refresh=1m0s
SELECT p.id, e.id FROM p JOIN e ON e.p = p.id WHERE at < unixepoch('now', '-3 minutes') ORDER BY p.id, at DESC, e.id DESC LIMIT 3;
-- watch
SELECT p.id, e.id FROM p JOIN e ON e.p = p.id WHERE g = 1 AND at > (SELECT at FROM e WHERE id = 1) ORDER BY at, e.id LIMIT 3;
-- watch refresh=1m0s
SELECT id, (SELECT count(*) FROM e WHERE e.p = p.id AND at > unixepoch('now', '-3 minutes')) FROM p;
-- watch refresh=1m0s
SELECT id FROM e WHERE (unixepoch('now') - at) / 60 < 2;
-- step
-- Clock: 2100-02-27T06:01:00Z
-- step
REPLACE INTO e VALUES (6, 4, 4107391260);
REPLACE INTO e VALUES (3, 2, 4107390960);
DELETE FROM p WHERE id = 1;
REPLACE INTO p VALUES (7, 3, 3);
-- step
-- Clock: 2100-02-27T06:02:00Z
-- step
DELETE FROM e WHERE id = 2;
-- step
REPLACE INTO e VALUES (4, 1, 4107391380);
-- step
-- Clock: 2100-02-27T06:03:00Z
-- step
REPLACE INTO p VALUES (6, 3, 2);
REPLACE INTO p VALUES (4, 1, 2);
REPLACE INTO p VALUES (5, 2, NULL);
REPLACE INTO e VALUES (5, 2, 4107391260);
-- step
REPLACE INTO e VALUES (7, 2, 4107391260.5);
REPLACE INTO p VALUES (8, 1, 2);
DELETE FROM e WHERE id = 6;
REPLACE INTO p VALUES (3, 1, 4);
-- step
REPLACE INTO p VALUES (7, 1, 1);
-- step
REPLACE INTO e VALUES (3, 3, 4107391440);
DELETE FROM p WHERE id = 6;
DELETE FROM p WHERE id = 4;
REPLACE INTO e VALUES (8, 2, 4107391440);
-- step
REPLACE INTO e VALUES (4, NULL, NULL);
REPLACE INTO e VALUES (5, 1, 4107391380);
-- step
-- Clock: 2100-02-27T06:04:00Z
-- step
DELETE FROM e WHERE id = 2;
REPLACE INTO p VALUES (7, NULL, 5);
-- step
REPLACE INTO e VALUES (8, 3, 4107391260);
REPLACE INTO e VALUES (6, NULL, 4107391320);
REPLACE INTO p VALUES (1, 2, 2);
DELETE FROM p WHERE id = 8;
-- step
-- Clock: 2100-02-27T06:05:00Z
-- step
DELETE FROM p WHERE id = 3;
-- step
REPLACE INTO e VALUES (1, 4, 4107391380.5);
REPLACE INTO p VALUES (9, 2, 6);
REPLACE INTO p VALUES (2, 2, 3);
REPLACE INTO p VALUES (6, NULL, NULL);
-- step
-- Clock: 2100-02-27T06:07:00Z
-- step
DELETE FROM e WHERE id = 7;
REPLACE INTO e VALUES (7, NULL, 4107391500.5);
-- step
REPLACE INTO e VALUES (7, 4, 4107391440);
REPLACE INTO e VALUES (8, 3, 4107391380);
-- step
REPLACE INTO p VALUES (3, 1, 6);
-- step
DELETE FROM e WHERE id = 5;
-- step
REPLACE INTO p VALUES (4, 2, 3);
REPLACE INTO e VALUES (1, 3, 4107391680);
REPLACE INTO e VALUES (9, 2, 4107391380);
REPLACE INTO p VALUES (6, 1, 2);
-- step
REPLACE INTO e VALUES (3, 1, 4107391500.5);
REPLACE INTO e VALUES (2, 4, 4107391380);
REPLACE INTO p VALUES (6, 1, 2);
REPLACE INTO p VALUES (9, NULL, 4);
-- step
REPLACE INTO e VALUES (2, 4, 4107391680);
REPLACE INTO e VALUES (5, 2, 4107391440);
-- step
DELETE FROM p WHERE id = 6;
REPLACE INTO p VALUES (6, 1, 6);
REPLACE INTO e VALUES (5, 4, 4107391740);
REPLACE INTO p VALUES (7, 2, NULL);
-- step
DELETE FROM e WHERE id = 6;
REPLACE INTO p VALUES (4, 2, 1);
REPLACE INTO e VALUES (5, 1, 4107391620);
REPLACE INTO e VALUES (1, 1, 4107391320);
-- step
-- Clock: 2100-02-27T06:08:00Z
-- step
REPLACE INTO p VALUES (2, 1, NULL);
-- step
REPLACE INTO p VALUES (7, 1, 1);
REPLACE INTO e VALUES (9, 1, 4107391500);
REPLACE INTO p VALUES (8, 3, 1);
DELETE FROM p WHERE id = 5;
-- step
REPLACE INTO e VALUES (1, 2, NULL);
REPLACE INTO p VALUES (3, NULL, 2);
-- step
-- Clock: 2100-02-27T06:10:00Z
-- step
REPLACE INTO e VALUES (8, 2, 4107391800);
-- step
REPLACE INTO e VALUES (4, 3, 4107391740);
REPLACE INTO e VALUES (7, 4, 4107391620);
REPLACE INTO e VALUES (5, NULL, 4107391620);
REPLACE INTO e VALUES (2, 3, 4107391860);
-- step
REPLACE INTO p VALUES (1, 2, 2);
-- step
REPLACE INTO p VALUES (3, 1, 1);
REPLACE INTO p VALUES (2, 1, 3);
REPLACE INTO e VALUES (1, 1, 4107391740);
DELETE FROM p WHERE id = 6;
-- step
-- Clock: 2100-02-27T06:11:00Z
-- step
REPLACE INTO e VALUES (2, 3, 4107391740);
DELETE FROM e WHERE id = 7;
-- step
REPLACE INTO e VALUES (6, 2, 4107391740.5);
REPLACE INTO e VALUES (5, NULL, 4107391860);
