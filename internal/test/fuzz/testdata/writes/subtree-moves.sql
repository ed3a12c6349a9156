-- With no ORDER BY, ancestors come nearest first and descendants level by level.
-- setup
CREATE TABLE node (id INTEGER PRIMARY KEY, parent INTEGER);
INSERT INTO node VALUES (1, 4), (2, 5), (3, 1), (4, 5), (5, NULL);
-- watch ordered params=[3]
WITH RECURSIVE up(id) AS (SELECT ? UNION SELECT parent FROM up JOIN node USING (id)) SELECT id FROM up /* in order */;
-- watch ascending=2
WITH RECURSIVE down(id, depth) AS (
  SELECT 5, 0 UNION ALL SELECT node.id, depth + 1 FROM down JOIN node ON parent = down.id WHERE depth < 4)
SELECT id, depth FROM down /* in order */;
-- step
UPDATE node SET parent = 2 WHERE id = 4;
-- step
UPDATE node SET parent = 3 WHERE id = 5;
-- step
DELETE FROM node WHERE id = 2;
