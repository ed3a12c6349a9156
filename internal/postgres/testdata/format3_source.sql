-- What Postgres had when format3.sql was made.
CREATE SCHEMA extension;
CREATE EXTENSION citext SCHEMA extension;
CREATE TYPE mood AS ENUM ('sad', 'so so');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN price AS numeric(8,2) CHECK (VALUE >= 0);
CREATE TABLE every (
  id int4 PRIMARY KEY, bool bool NOT NULL, int2 int2, int8 int8, float4 float4, float8 float8, numeric numeric, price price,
  text text, varchar varchar(9), bpchar char(4), citext extension.citext, bytea bytea, uuid uuid,
  date date, time time, timestamp timestamp(3), timestamptz timestamptz, interval interval, json json, jsonb jsonb,
  mood mood, pair pair, inet inet, ints int[], texts text[], floats float8[], blobs bytea[], prices price[]);
INSERT INTO every VALUES
  (1, true, -2, 9007199254740993, 0.1, 1e100, 1234.500, 19.9, 'é''', 'b', 'ab', 'Ab', '\x00ff', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
    '2024-02-29', '09:05:00.5', '1999-12-31 23:59:59.999', '2024-03-01 01:00+02', '1 mon 2 days 03:00', '{"b": 1,  "a": 2}', '{"b": 1.50, "a": []}',
    'so so', '(1,"a b")', '10.0.0.1/8', '{1,NULL}', '{"a,\"b",é}', '{0.5,NaN}', '{"\\x01"}', '{1.5}'),
  (2, false, NULL, NULL, '-Infinity', 'NaN', -0.001, 0, '', NULL, '', NULL, '', NULL,
    'infinity', '24:00', '-infinity', '0044-03-15 12:00+00 BC', '-1 day', 'null', '"x"',
    'sad', '(,)', NULL, '[0:1][1:1]={{1},{2}}', '{}', NULL, NULL, NULL);
CREATE TABLE "Word" ("Text" text COLLATE "sv-x-icu" PRIMARY KEY, rowid numeric);
INSERT INTO "Word" VALUES ('ärta', 'NaN'), ('Zebra', 'Infinity'), ('apa', 0);
CREATE INDEX next ON every ((int2 + 1) DESC);
CREATE TABLE bare (n int);
CREATE VIEW one AS SELECT 1 AS one;
