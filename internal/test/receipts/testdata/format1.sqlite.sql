-- Receipts in format 1, as SQLite has them.
CREATE TABLE freshet_receipt (
	owner    TEXT NOT NULL, -- the user, or '' for all who are not signed in
	client   TEXT NOT NULL,
	oldest   INTEGER NOT NULL,
	last     INTEGER NOT NULL,
	written  INTEGER NOT NULL, -- in Unix milliseconds
	outcomes TEXT NOT NULL,
	PRIMARY KEY (owner, client));
INSERT INTO "freshet_receipt" VALUES('','a client of the fixture',2,5,1799073414209,'2 {"changes":1,"columns":["id"],"rows":[{"id":1}]}
4 {"error":{"code":-32000,"message":"no such table: absent","data":{"line":1,"column":13}}}
5 {"changes":1,"columns":["big"],"rowsDropped":true}
');
CREATE TABLE freshet_receipt_format (format INTEGER PRIMARY KEY);
INSERT INTO "freshet_receipt_format" VALUES(1);
CREATE INDEX freshet_receipt_by_owner ON freshet_receipt (owner, written);
CREATE INDEX freshet_receipt_by_time ON freshet_receipt (written);
