import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import type { Locator, Page } from "playwright-core";
import { createPostgres, findPostgres } from "../../client/test/cluster.ts";
import { countHighlights, eventually, expectText, markup, open, overflowsSideways, press } from "./browser.ts";
import { slowLink } from "./chat/link.ts";
import { doubleClick } from "./clicks.ts";
import { start } from "./server.ts";

const editor = (page: Page, box: "Query" | "Write"): Locator => page.getByRole("textbox", { name: box, exact: true });

async function submit(page: Page, box: "Query" | "Write", sql: string, params: Record<string, string> = {}): Promise<void> {
  await editor(page, box).fill(sql);
  for (const [name, value] of Object.entries(params)) await page.locator(`#${box.toLowerCase()}`).getByLabel(name).fill(value);
  await page.keyboard.press("Control+Enter");
}

async function write(page: Page, sql: string, params?: Record<string, string>): Promise<void> {
  await submit(page, "Write", sql, params);
  await page.getByText("Committed").waitFor();
}

async function inspect(t: TestContext) {
  const server = await start(t, "serve", "--dev", "app.db");
  const page = await open(t, `${server.url}/inspector`);
  await write(page, "CREATE TABLE score (id INTEGER PRIMARY KEY, name TEXT, points); INSERT INTO score VALUES (1, 'otter', 10), (2, 'newt', 20)");
  return { server, page, cells: page.locator("#rows td") };
}

test("rows change live, and come back after a restart", async (t) => {
  const { server, page, cells } = await inspect(t);
  await submit(page, "Query", "SELECT name, points FROM score WHERE points >= :least ORDER BY points -- :not_one", { ":least": "15" });
  await expectText(cells, "newt", "20");
  const other = await open(t, page.url());
  const highlights = await countHighlights(page.locator("#rows"));
  await write(other, "UPDATE score SET points = points + ? RETURNING points", { "?1": "5" });
  await expectText(other.locator("#returned td"), "15", "25");
  await expectText(cells, "otter", "15", "newt", "25");
  assert.equal(await highlights(), 2, "a new row and a changed cell");

  await server.kill();
  await expectText(page.locator("#status, #query-status"), "Stale", "Stale");
  await server.restart();
  await write(other, "DELETE FROM score WHERE name = 'newt'");
  await expectText(cells, "otter", "15");
  await expectText(page.locator("#status, #query-status"), "Live", "Live");
});

test("every kind of value is shown as text, and a large result is cut", async (t) => {
  const { page, cells } = await inspect(t);
  const sql = `SELECT :text AS "${markup}", NULL AS __proto__, :big, :blob, 2.5, json_object(:text, json_array(1, NULL)) FROM score WHERE name <> '${markup}' LIMIT 1`;
  await submit(page, "Query", sql, { ":text": markup, ":big": "9007199254740993", ":blob": "x'00ff'" });
  await expectText(cells, markup, "NULL", "9007199254740993", "x'00ff' 2 B", "2.5", `{${markup}: [1, null]}`);
  await expectText(page.locator("#rows th").first(), markup);
  await page.locator("#graph").getByText("<script>").first().waitFor({ state: "attached" });

  await write(page, `CREATE TABLE "${markup}" AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) SELECT i FROM n`);
  await press(page, markup);
  await expectText(page.locator("#row-count"), "100 rows");
  await submit(page, "Query", `SELECT * FROM "${markup}"`);
  await expectText(page.locator("#row-count"), "5,000 rows, of which the first 200 are shown");
  assert.equal(await cells.count(), 200);
  await press(page, "Live views");
  await page.locator("#views").getByText(`SELECT * FROM "${markup}"`, { exact: true }).waitFor();
  await expectText(page.locator("#views-problem"), "");
});

test("a field takes an array or an object", async (t) => {
  const { page, cells } = await inspect(t);
  const values = { ":ids": "[7, 9007199254740993]", ":doc": '{"a": "b"}' };
  await submit(page, "Query", "SELECT value, :doc ->> 'a' FROM json_each(:ids)", values);
  await expectText(cells, "7", "b", "9007199254740993", "b");
});

test("an error points at its place, and a refresh interval allows the clock", async (t) => {
  const { page, cells } = await inspect(t);
  await submit(page, "Query", "SELECT id,\n  '🦦', nmae FROM score");
  await expectText(page.locator("#query .problem"), "Line 2, column 8: no such column: nmae");
  await expectText(page.locator("#query mark, #query-status"), "nmae", "Error");
  await press(page, "Line 2, column 8");
  await page.keyboard.type("1 AS ");
  await page.keyboard.press("Control+Enter");
  await expectText(cells, "1", "🦦", "1", "2", "🦦", "1");

  await submit(page, "Query", "SELECT unixepoch('now', 'subsec')");
  await expectText(page.locator("#query-status"), "Error");
  await page.getByLabel("Refresh").fill("0.1");
  await press(page, "Watch");
  const first = await cells.textContent();
  await eventually(async () => (await cells.textContent()) !== first, true);

  await submit(page, "Write", "DELETE FROM nothing_here");
  await page.locator("#write .problem").getByText("no such table").waitFor();
});

test("the plan is a graph, and its advice goes once it is taken", async (t) => {
  const { page } = await inspect(t);
  await submit(page, "Query", "SELECT name, hex(name) FROM score ORDER BY points LIMIT 1");
  await expectText(page.locator("#mode"), "partial");
  const names = await page.locator("#graph svg .operator .name").allTextContents();
  assert.deepEqual([names[0], names.includes("take"), names.at(-1)], ["result", true, "scan"]);
  assert.equal(await page.locator("#graph .edge").count(), names.length - 1);
  assert.equal(await page.locator("#graph .operator:has(.mode):has(.reason)").count(), names.length);
  assert.match(await page.locator("#indexes code").innerText(), /^CREATE INDEX .*points/);

  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await overflowsSideways(page), false);
  await press(page, "Copy to Write");
  await press(page, "Run");
  await page.locator("#advice").waitFor({ state: "hidden" });
  await page.locator("#graph svg").waitFor();
});

test("a double click or a held key commits once", async (t) => {
  const { page, cells } = await inspect(t);
  const committed = (points: string) => expectText(page.locator("#write:not([aria-busy]) h2, #rows td"), "Write", points);
  await submit(page, "Query", "SELECT points FROM score WHERE id = 1");
  await editor(page, "Write").fill("UPDATE score SET points = points + 1 WHERE id = 1");
  await doubleClick(page.getByRole("button", { name: "Run" }), () => committed("11"));
  await submit(page, "Query", "SELECT name, points FROM score WHERE id = 1");
  await expectText(cells, "otter", "11");
  await submit(page, "Query", "SELECT points FROM score WHERE id = 1");

  await editor(page, "Write").focus();
  await page.keyboard.down("Control");
  await page.keyboard.down("Enter");
  await committed("12");
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await page.keyboard.up("Control");
  await submit(page, "Query", "SELECT id, points FROM score WHERE id = 1");
  await expectText(cells, "1", "12");
});

test("the outcome of a slow write is not taken for that of newer SQL", async (t) => {
  const { server } = await inspect(t);
  const link = await slowLink(t, server.url);
  const page = await open(t, `${link.url}/inspector`);
  await expectText(page.locator("#status"), "Live");
  for (const [sql, outcome] of [
    ["DELETE FROM score", "The earlier SQL is committed, 2 rows changed"],
    ["DELETE FROM nothing_here", "The earlier SQL failed: no such table: nothing_here"],
  ] as const) {
    const release = link.hold("browser");
    await submit(page, "Write", sql);
    await submit(page, "Write", "DROP TABLE score");
    await expectText(page.locator("#write .problem"), "This was not run, because the last write had not finished.");
    release();
    await page.getByText(outcome).waitFor();
    assert.equal(await editor(page, "Write").inputValue(), "DROP TABLE score");
  }
});

test("the tables, the plan and the advice follow another process's migration", async (t) => {
  const directory = mkdtempSync(join(tmpdir(), "freshet-shared-"));
  const serve = () => start(t, "serve", "--dev", join(directory, "app.db"));
  const [server, other] = [await serve(), await serve()];
  t.after(() => rmSync(directory, { recursive: true }));
  const migrate = async (sql: string): Promise<void> => assert.ok((await fetch(`${other.url}/v1/exec`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ sql }),
  })).ok);
  await followsMigrations(await open(t, `${server.url}/inspector`), migrate);
});

async function followsMigrations(page: Page, migrate: (sql: string) => Promise<unknown>): Promise<void> {
  const tables = page.locator("#tables button", { hasText: /prize|best/ });
  await expectText(page.locator("#status"), "Live");
  await migrate("CREATE TABLE prize (id int PRIMARY KEY, points int); CREATE VIEW best AS SELECT id FROM prize ORDER BY points LIMIT 1");
  await expectText(tables, "best", "prize");
  await submit(page, "Query", "SELECT id FROM best");
  await page.locator("#indexes").getByText("points").waitFor();

  // A plan that stays the same is not drawn again, which would end a selection in it.
  const graph = await page.locator("#graph svg").elementHandle();
  await migrate("CREATE TABLE prizes (id int PRIMARY KEY)");
  await expectText(tables, "best", "prize", "prizes");
  assert.equal(await graph.evaluate((element) => element.isConnected), true);

  await migrate("CREATE INDEX prize_points ON prize (points); DROP TABLE prizes");
  await page.locator("#advice").waitFor({ state: "hidden" });
  await expectText(tables, "best", "prize");
  await migrate("DROP VIEW best; CREATE VIEW best AS SELECT max(id) AS id FROM prize GROUP BY points");
  await page.locator("#graph .detail", { hasText: "max" }).first().waitFor();
}

test("what was typed comes back after a click replaces it", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  const page = await open(t, `${url}/inspector`);
  const typed = "SELECT :half, :auth_sub FROM a_thou";
  await editor(page, "Query").fill(typed);
  await page.getByLabel(":half").fill("0.5");
  await page.getByLabel("Refresh").fill("3");
  await press(page, "user");
  await press(page, "leaderboard");
  await expectText(page.locator("#rows th"), "name", "closed");
  await page.keyboard.press("Control+z");
  assert.equal(await editor(page, "Query").inputValue(), typed);
  assert.deepEqual([await page.getByLabel(":half").inputValue(), await page.getByLabel("Refresh").inputValue()], ["0.5", "3"]);

  // Nor does Undo lose what was typed since.
  await editor(page, "Write").fill("DELETE FROM");
  await press(page, "pauseTeam");
  await editor(page, "Write").fill("UPDATE");
  for (const text of ["DELETE FROM", "UPDATE"]) {
    await press(page, "Undo");
    assert.equal(await editor(page, "Write").inputValue(), text);
  }
});

test("a whole REAL stays one in a field, in a cell and in a view that is opened", async (t) => {
  const { page, cells } = await inspect(t);
  const sql = `SELECT typeof(:n), :n, :n / 2, :text, json_array(:n, 5), typeof(:round)`;
  const want = ["real", "5.0", "2.5", 'a "5.0" \\', "[5.0, 5]", "real"];
  await submit(page, "Query", sql, { ":n": "5.0", ":text": 'a "5.0" \\', ":round": "1e3" });
  await expectText(cells, ...want);

  const other = await open(t, page.url());
  await press(other, "Live views");
  await other.locator("#views").getByText(":n = 5.0").click();
  await expectText(other.locator("#rows td"), ...want);
  await write(other, "UPDATE score SET points = ? WHERE id = 1 RETURNING typeof(points), points", { "?1": "-7.0" });
  await expectText(other.locator("#returned td"), "real", "-7.0");
});

test("views are listed with their subscribers, and refreshed", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  await open(t, url);
  const page = await open(t, `${url}/inspector`);
  await press(page, "Live views");
  const view = page.locator("#views tr", { hasText: ":limit = 40" });
  await expectText(view.locator("b, .badge, td:nth-child(3)"), "issues", "incremental", "1");
  assert.match(await view.locator("td").last().innerText(), /^[\d.]+ KiB$/);
  await page.locator("#totals").getByText("Memory").waitFor();
  await open(t, url);
  await expectText(view.locator("td:nth-child(3)"), "2");

  await view.getByRole("button").click();
  await expectText(page.locator("#row-count"), "40 rows");
  await press(page, "leaderboard");
  await expectText(page.locator("#rows th"), "name", "closed");
});

test("a named query that reads a claim can be tried as any user", async (t) => {
  const queries = join(import.meta.dirname, "queries.sql");
  const { url } = await start(t, "serve", "--dev", "--queries", queries, "app.db");
  const page = await open(t, `${url}/inspector`);
  await press(page, "whoami");
  await page.getByLabel(":as_sub").fill("heron");
  await page.keyboard.press("Enter");
  await expectText(page.locator("#rows td"), "heron");
  await submit(page, "Query", "SELECT :auth_sub");
  await expectText(page.locator("#rows td"), "NULL");
});

test("the admin token signs in, and a wrong one is refused", async (t) => {
  const token = `a-long-admin-token-"><b>&amp;-0123456789`;
  const { url } = await start(t, "serve", "--admin-token", token, "app.db");
  const page = await open(t, `${url}/inspector`, /status of 401/);
  await page.getByLabel("Admin token").fill("wrong");
  await press(page, "Sign in");
  await expectText(page.getByRole("alert"), "That is not the admin token.");

  await page.getByLabel("Admin token").fill(token);
  await press(page, "Sign in");
  await submit(page, "Query", "SELECT 6 * 7");
  await expectText(page.locator("#rows td"), "42");
  assert.equal(page.url(), `${url}/inspector`);

  // Both pages were answers to a POST, which a browser does not repeat by itself.
  for (const move of ["goBack", "goForward"] as const) {
    await page[move]();
    await page.getByLabel("Admin token").waitFor();
  }
});

const bin = findPostgres();

test("on a node, tables, parameters and numbers are Postgres's, and migrations are followed", { skip: !bin }, async (t) => {
  const directory = mkdtempSync(join(tmpdir(), "freshet-postgres-"));
  const postgres = await createPostgres(bin ?? "", directory);
  t.after(async () => {
    await postgres.stop();
    rmSync(directory, { recursive: true });
  });
  await postgres.start();
  await postgres.write(`CREATE SCHEMA shop; CREATE TABLE shop."Item" (id int PRIMARY KEY, price numeric)`);
  const server = await start(t, "serve", "--dev", "--from", postgres.url, "--write-to", postgres.url, "replica.db");
  await eventually(async () => (await fetch(`${server.url}/readyz`)).ok, true);
  const page = await open(t, `${server.url}/inspector`);
  const cells = page.locator("#rows td");
  await page.locator("#tables").getByRole("button", { name: 'shop."Item"' }).click();
  await write(page, 'INSERT INTO shop."Item" VALUES (1, $1::numeric)', { $1: "1.000000000000000001" });
  await expectText(cells, "1", "1.000000000000000001");
  await submit(page, "Query", `SELECT $$:a$$ || $q$ $1 $q$ || E'\\':b', '{"k":1}'::jsonb ? :key, (ARRAY[:n::int, 2])[1:id] FROM shop."Item"`, {
    ":key": "k",
    ":n": "7",
  });
  await expectText(cells, ":a $1 ':b", "true", "[7]");
  await followsMigrations(page, postgres.write);
});
