-- Receipts in format 1, as Postgres has them.
CREATE SCHEMA freshet_private;
CREATE TABLE freshet_private.receipt_format (format int PRIMARY KEY);
INSERT INTO freshet_private.receipt_format VALUES (1);
CREATE TABLE freshet_private.receipt (
  owner bytea, client bytea, oldest int8 NOT NULL, last int8 NOT NULL, written int8 NOT NULL, outcomes bytea NOT NULL,
  PRIMARY KEY (owner, client));
CREATE INDEX receipt_by_owner ON freshet_private.receipt (owner, written);
CREATE INDEX receipt_by_time ON freshet_private.receipt (written);
INSERT INTO freshet_private.receipt VALUES ('','a client of the fixture',2,5,1799073414209,'2 {"changes":1,"columns":["id"],"rows":[{"id":1}]}
4 {"error":{"code":-32000,"message":"no such table: absent","data":{"line":1,"column":13}}}
5 {"changes":1,"columns":["big"],"rowsDropped":true}
');
