-- With columnsize=0, only the index's totals show such a document.

-- setup
CREATE TABLE post (id INTEGER PRIMARY KEY, title TEXT, body TEXT);
CREATE VIRTUAL TABLE fts USING fts5(title, body, content='post', content_rowid='id', columnsize=0);
CREATE TRIGGER post_insert AFTER INSERT ON post BEGIN INSERT INTO fts (rowid, title, body) VALUES (new.id, new.title, new.body); END;
CREATE TRIGGER post_delete AFTER DELETE ON post BEGIN INSERT INTO fts (fts, rowid, title, body) VALUES ('delete', old.id, old.title, old.body); END;
CREATE TRIGGER post_update AFTER UPDATE ON post BEGIN INSERT INTO fts (fts, rowid, title, body) VALUES ('delete', old.id, old.title, old.body); INSERT INTO fts (rowid, title, body) VALUES (new.id, new.title, new.body); END;
INSERT INTO post VALUES (3, 'CAFE', 'cat red red');
-- watch
SELECT bm25(x285.fts) AS k290 FROM fts x285 WHERE x285.body MATCH 'cat';
-- step
INSERT INTO post VALUES (8, NULL, NULL);
