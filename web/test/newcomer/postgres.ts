// The Postgres page's commands, on a private server that starts with the default settings.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { createPostgres, findPostgres } from "../../../client/test/cluster.ts";
import { eventually } from "../browser.ts";
import { block } from "./manual.ts";
import { directory, onPort, run, serve, start, steps, type Server } from "./shell.ts";

const tables = `CREATE TABLE issue (id serial PRIMARY KEY, title text); CREATE TABLE account (id int PRIMARY KEY, name text, secret text);
INSERT INTO account VALUES (1, 'otter', 'fish');`;

const shop = `CREATE TYPE role AS ENUM ('viewer', 'editor'); CREATE TABLE account (id int PRIMARY KEY, name text, role role, tags text[]);
CREATE SCHEMA billing; CREATE TABLE billing.entry (id int PRIMARY KEY, account int, amount numeric, at timestamptz);
INSERT INTO account VALUES (1, 'otter', 'editor', '{beta}'), (2, 'newt', 'viewer', '{beta}');
INSERT INTO billing.entry VALUES (1, 1, 9.50, '2024-03-01');`;

const ready = ({ url }: Server): Promise<void> => eventually(async () => (await fetch(`${url}/readyz`)).status, 200);

export async function postgresPage(t: TestContext): Promise<void> {
  const bin = findPostgres() ?? assert.fail("Postgres is not installed");
  const cluster = mkdtempSync(join(tmpdir(), "freshet-postgres-")); // not in home, which only we may enter
  const postgres = await createPostgres(bin, cluster, []);
  t.after(async () => {
    await postgres.stop();
    rmSync(cluster, { recursive: true });
  });
  await postgres.start();
  // The page names no port, so these lead every command to this server.
  const there = (script: string): string => `export PATH='${bin}':$PATH PGHOST=127.0.0.1 PGPORT=${postgres.port} PGUSER=app\n${script}`;
  const dir = directory("postgres", { "tables.sql": tables, "shop.sql": shop, "set-up.sql": block("docs/postgres.md#set-up") });
  await run(t, dir, there(`psql -U postgres -c 'CREATE ROLE app LOGIN' -c 'CREATE DATABASE app OWNER app'; psql -v ON_ERROR_STOP=1 -f tables.sql`));

  const [configure = "", follow = "", watch = "", ...more] = steps(block("docs/postgres.md"));
  assert.deepEqual(more, []);
  assert.deepEqual(steps(block("README.md", 2)), [follow, watch]);
  await run(t, dir, there(configure));
  await postgres.stop();
  await postgres.start();

  await t.test("a node follows every table, and reads its own write", async (t) => {
    const node = await serve(t, dir, there(follow));
    await ready(node);
    const stream = start(t, dir, onPort(node.port, watch));
    await eventually(() => Promise.resolve(stream.output().includes(`"rows":[{"n":0}]`)), true);
    assert.match(await run(t, dir, there(onPort(node.port, block("docs/postgres.md#writing")))), /"rows":\[\{"n":1\}\]/);
    await eventually(() => Promise.resolve(stream.output().includes(`"value":1`)), true);
  });

  await t.test("unfollow removes its slot", async (t) => {
    const slots = (which: string): Promise<string> => run(t, dir, there(`psql -At -c 'SELECT count(*) FROM pg_replication_slots WHERE ${which}'`));
    await eventually(() => slots("NOT active"), "1\n");
    await run(t, dir, there(block("docs/postgres.md#operation")));
    assert.equal(await slots("true"), "0\n");
  });

  await t.test("a role with few rights follows some columns", async (t) => {
    await run(t, dir, there("psql -U postgres -v ON_ERROR_STOP=1 -f set-up.sql app"));
    const node = await serve(t, dir, there("freshet serve --dev --from postgres://freshet@localhost/app --publication live some.db"));
    await ready(node);
    const answer = await fetch(`${node.url}/v1/query`, { method: "POST", body: JSON.stringify({ sql: "SELECT * FROM account" }) });
    assert.deepEqual(((await answer.json()) as { rows: unknown }).rows, [{ id: 1, name: "otter" }]);
  });

  await t.test("the query gives Postgres's values", async (t) => {
    await run(t, dir, there("psql -U postgres -c 'CREATE DATABASE shop OWNER app'; psql -v ON_ERROR_STOP=1 -f shop.sql shop"));
    const node = await serve(t, dir, there("freshet serve --dev --from postgres://app@localhost/shop shop.db"));
    await ready(node);
    const body = JSON.stringify({ sql: block("docs/postgres.md#queries"), params: { since: "2024-01-01T00:00:00Z", tag: "beta" } });
    const answer = await fetch(`${node.url}/v1/query`, { method: "POST", body });
    assert.deepEqual(((await answer.json()) as { rows: unknown }).rows, [{ name: "otter", entries: [{ id: 1, amount: 9.5 }] }]);
  });
}
