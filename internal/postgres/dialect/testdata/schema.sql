CREATE EXTENSION citext;
CREATE SCHEMA billing;
CREATE TYPE role AS ENUM ('viewer', 'editor', 'admin');
CREATE TYPE address AS (city text, zip int);
CREATE DOMAIN price AS numeric(12,2) CHECK (VALUE > -1000);
CREATE TABLE users (
  id int PRIMARY KEY, uid uuid UNIQUE, email citext NOT NULL UNIQUE, name text, nick varchar(20), code char(4), role role NOT NULL,
  "isActive" boolean NOT NULL, tags text[], scores int[], prefs jsonb, raw json, home address, ip inet, boss int, born date, rating float8);
CREATE TABLE posts (
  id bigint PRIMARY KEY, author int, title text COLLATE "en-x-icu" NOT NULL, votes int, "createdAt" timestamptz NOT NULL, day date,
  words int GENERATED ALWAYS AS (length(title) * 2) STORED);
CREATE INDEX ON posts (author, "createdAt" DESC);
CREATE TABLE comments (id int PRIMARY KEY, post bigint NOT NULL, author int, body text);
CREATE INDEX ON comments (post);
CREATE TABLE billing.entry (id int PRIMARY KEY, owner int NOT NULL, amount price NOT NULL, share numeric, term interval, at timestamp, ratio real, big bigint);
CREATE DOMAIN sortable AS text COLLATE "en-x-icu";
CREATE TABLE doc (id int PRIMARY KEY, author int, slug citext, words tsvector GENERATED ALWAYS AS (to_tsvector('simple', id::text)) STORED);
CREATE UNIQUE INDEX ON doc (slug text_ops);
INSERT INTO doc VALUES (1, 1, 'a'), (2, 1, 'A');
CREATE FUNCTION concat(int, int) RETURNS int RETURN 0;
CREATE TABLE log (note text, level int);
CREATE TABLE animal (id int PRIMARY KEY, name text);
CREATE TABLE bird (wings int, PRIMARY KEY (id)) INHERITS (animal);
CREATE TABLE item (id int PRIMARY KEY, a int, "A" int);
CREATE TABLE "Item" (id int PRIMARY KEY);
CREATE VIEW staff AS SELECT id, name, email FROM users WHERE role >= 'editor' AND email <> 'NOBODY@example.com' AND nick IN ('her', 'nw', 'x');
CREATE VIEW first_mail AS SELECT min(email), string_agg(concat_ws('-', id, replace(email, 'EXAMPLE', 'x')), '' ORDER BY id) FILTER (WHERE email LIKE '%E%') FROM users;
CREATE VIEW billing.balance (who, total) AS SELECT owner, sum(amount) FROM billing.entry GROUP BY owner;

INSERT INTO users VALUES
  (1, 'a0000000-0000-4000-8000-00000000000a', 'Émile@example.com', 'Otter', 'ott', 'ab', 'viewer', true, '{new,beta}', '{3,1,2}',
    '{"dark": true, "size": 3, "langs": ["en", "fr"], "n": {"a": 1.50}}', '{"b" : 1,  "a": [1, 2]}', '(Oslo,150)', '10.0.0.1', NULL, '1990-02-28', 4.5),
  (2, 'b0000000-0000-4000-8000-00000000000b', 'heron@example.com', 'heron', 'her', 'ab  ', 'editor', false, '{}', '{1,NULL}',
    '{"dark": false, "langs": []}', '[]', '(,)', NULL, 1, '2000-02-29', 'NaN'),
  (3, NULL, 'NEWT@example.com', NULL, 'nw', NULL, 'admin', true, '{beta}', NULL, NULL, NULL, NULL, NULL, 2, NULL, NULL),
  (4, NULL, 'wren@example.com', 'Wren', NULL, 'c', 'admin', true, NULL, '{{1,2},{3,4}}', 'null', 'null', '("Rio, RJ",)', '::1', 2, '1985-12-31', -0.25);
INSERT INTO posts (id, author, title, votes, "createdAt", day) VALUES
  (1, 1, 'apple', 5, '2024-03-01 23:30:00+00', '2024-03-01'), (2, 1, 'Banana', NULL, '2024-03-01 09:00:00.5+00', '2024-03-02'),
  (3, 1, 'cherry', 5, '2024-03-02 00:00:00+00', NULL), (4, 2, 'Éclair', 9, '2024-04-10 12:00:00+00', '2024-04-10'),
  (5, NULL, 'Zebra', 0, '2023-12-31 23:59:59.999999+00', '2023-12-31');
INSERT INTO comments VALUES (1, 1, 2, 'first'), (2, 1, 3, NULL), (3, 4, 1, 'it''s "fine"'), (4, 9, NULL, 'lost');
INSERT INTO billing.entry VALUES
  (1, 1, 0.10, 1.0, '2 days', '2024-01-31 10:00', 0.1, 9223372036854775807), (2, 1, 0.20, 1.000000000000000001, '47 hours', '2024-02-01 00:00', 1.5, 5),
  (3, 1, -0.30, NULL, '3 hours', NULL, NULL, NULL), (4, 2, 19.99, 7, NULL, '2024-02-03 12:00', -2, 9223372036854775807);
INSERT INTO log VALUES ('a', 1), ('a', 1), (NULL, NULL);
ALTER TABLE log REPLICA IDENTITY FULL;
INSERT INTO animal VALUES (1, 'newt');
INSERT INTO bird VALUES (1, 'wren', 2), (3, 'heron', 2);
INSERT INTO item VALUES (1, 2, 3);
INSERT INTO "Item" VALUES (7);
