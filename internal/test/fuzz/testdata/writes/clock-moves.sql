-- Each query reads the clock at the start of its own interval, whichever way that moves.
-- setup
CREATE TABLE event (id INTEGER PRIMARY KEY, due TEXT);
INSERT INTO event VALUES (1, '2100-03-01 01:00:00'), (2, '2100-03-02 00:00:00'), (3, NULL);
-- watch refresh=1h
SELECT id, CURRENT_TIMESTAMP FROM event WHERE due IS NULL OR due > datetime('now');
-- watch refresh=24h
SELECT id, CURRENT_TIMESTAMP FROM event WHERE date(due) = date('now');
-- step
-- Clock: 2100-03-01T00:59:59Z
-- step
-- Clock: 2100-03-01T01:00:00Z
-- step
INSERT INTO event VALUES (4, '2100-03-02 12:00:00');
-- Clock: 2100-03-02T06:30:00Z
-- Away: [2]
-- step
-- Clock: 2100-02-28T23:00:00Z
