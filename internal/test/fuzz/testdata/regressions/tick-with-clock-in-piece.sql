-- A tick may build a view again if one of its pieces reads the clock.
-- setup
CREATE TABLE event (id INTEGER PRIMARY KEY, at INTEGER, due DATETIME, a INTEGER);
INSERT INTO event VALUES (26, 4107391201, '2100-02-27 12:00:00', 2);
CREATE TABLE post (id INT NOT NULL, title TEXT, body TEXT, c NUMERIC, PRIMARY KEY (id));
CREATE INDEX index25 ON post (c);
-- watch refresh=1m0s
SELECT DISTINCT (1.5 COLLATE BINARY) AS k68 FROM (SELECT json_group_object('k' || ifnull(x56.id, ''), x56.title) OVER (ORDER BY x56.id) AS k64 FROM post x56 WHERE (x56.c IN (SELECT sum(x60.a) FILTER (WHERE (date(x60.due) = date('now'))) AS k63 FROM event x60 GROUP BY NULL, x60.id))) x66;
-- step
-- Clock: 2100-03-03T06:19:59Z
