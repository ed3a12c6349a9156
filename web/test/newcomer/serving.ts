// The server's page: its commands, its queries file and its events.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { jwt, secret } from "../../../client/test/jwt.ts";
import { eventually, open } from "../browser.ts";
import { withDatabase } from "./commands.ts";
import { block } from "./manual.ts";
import { expectOutput } from "./output.ts";
import { onPort, run, serve, start, steps } from "./shell.ts";

/** Returns a new directory with the queries file, and the database that it needs, in which otter is in project 1. */
export async function withQueries(t: TestContext, name: string): Promise<string> {
  const dir = await withDatabase(t, name, { "queries.sql": block("docs/server.md#the-queries-file") });
  await run(t, dir, `freshet shell app.db <<'END'
ALTER TABLE issue ADD project INTEGER;
CREATE TABLE member (user TEXT, project INTEGER);
INSERT INTO member VALUES ('otter', 1);
END`);
  return dir;
}

/** Runs a script in a page of the server's own origin, and returns a reader of what it logs. */
export async function inBrowser(t: TestContext, url: string, script: string): Promise<() => string> {
  const page = await open(t, `${url}/healthz`, /404/); // there is no favicon
  await page.evaluate(`console.log = (...values) => console.info(values.map((v) => typeof v === "string" ? v : JSON.stringify(v)).join(" "))`);
  let logged = "";
  page.on("console", (message) => (logged += message.type() === "info" ? `${message.text()}\n` : ""));
  await page.evaluate(`{ ${script} }; undefined`);
  return () => logged;
}

export const devServer = (t: TestContext): Promise<void> => followAWrite(t, "dev", block("docs/server.md"), /"changes":1/);

export const besideAProgram = (t: TestContext): Promise<void> => followAWrite(t, "beside", block("README.md", 1), /^$/);

/** Runs three commands: one serves, one follows a count, and one adds to that. */
async function followAWrite(t: TestContext, name: string, script: string, written: RegExp): Promise<void> {
  const dir = await withDatabase(t, name);
  const [command = "", follow = "", write = "", ...more] = steps(script);
  assert.deepEqual(more, []);
  const { port } = await serve(t, dir, command);
  const stream = start(t, dir, onPort(port, follow));
  await eventually(() => Promise.resolve(stream.output().includes(`"rows":[{"n":2}]`)), true);
  assert.match(await run(t, dir, onPort(port, write)), written);
  await eventually(() => Promise.resolve(stream.output().includes(`"value":3`)), true);
}

export async function closedServer(t: TestContext): Promise<void> {
  const { url } = await serve(t, await withQueries(t, "closed"), block("docs/server.md", 1).replace("…", `'${secret}'`));
  async function call(method: string, user: string | null, name: string, params: object = {}): Promise<unknown> {
    const headers = { Origin: "https://app.example.com", ...(user && { Authorization: `Bearer ${jwt({ sub: user })}` }) };
    const response = await fetch(`${url}/v1/${method}`, { method: "POST", headers, body: JSON.stringify({ name, params }) });
    return response.ok ? ((await response.json()) as { rows: unknown }).rows : response.status;
  }
  const added = { id: 3, title: "Leak" };
  assert.deepEqual(await call("exec", "heron", "addIssue", { project: 1, title: "Spam" }), []);
  assert.deepEqual(await call("exec", "otter", "addIssue", { project: 1, title: "Leak" }), [{ id: 3 }]);
  assert.deepEqual(await call("query", "otter", "myIssues"), [added]);
  assert.deepEqual(await call("query", "heron", "myIssues"), []);
  assert.equal(await call("query", null, "myIssues"), 401);
  assert.deepEqual(await call("query", null, "feed", { limit: 1 }), [added]);
  assert.deepEqual(await call("query", null, "feed", { limit: -1 }), []);
}

export async function permissionCheck(t: TestContext): Promise<void> {
  const dir = await withQueries(t, "check");
  await run(t, dir, `echo "INSERT INTO issue (id, title, project) VALUES (9, 'Leak', 1);" | freshet shell app.db`);
  writeFileSync(join(dir, "queries.sql"), `-- name: inProject\n${block("docs/server.md#auth")}`);
  const { url } = await serve(t, dir, `freshet serve --queries queries.sql --jwt-secret '${secret}' app.db`);
  async function rowsOf(user: string): Promise<unknown> {
    const body = JSON.stringify({ name: "inProject", params: { project: 1 } });
    const response = await fetch(`${url}/v1/query`, { method: "POST", headers: { Authorization: `Bearer ${jwt({ sub: user })}` }, body });
    return ((await response.json()) as { rows: unknown }).rows;
  }
  assert.deepEqual(await rowsOf("otter"), [{ id: 9, title: "Leak" }]);
  assert.deepEqual(await rowsOf("heron"), []);
}

export async function definitions(t: TestContext): Promise<void> {
  const dir = await withQueries(t, "definitions");
  await run(t, dir, `echo "INSERT INTO issue (id, title, project) VALUES (9, 'Leak', 1);" | freshet shell app.db`);
  writeFileSync(join(dir, "queries.sql"), block("docs/server.md#definitions"));
  const { url } = await serve(t, dir, `freshet serve --queries queries.sql --jwt-secret '${secret}' app.db`);
  async function call(method: string, claims: Record<string, string>, name: string, params: object) {
    const headers = { Authorization: `Bearer ${jwt(claims)}` };
    const response = await fetch(`${url}/v1/${method}`, { method: "POST", headers, body: JSON.stringify({ name, params }) });
    return (await response.json()) as { rows?: unknown; changes?: number };
  }
  const renamed = { id: 9, title: "Flood" };
  assert.equal((await call("exec", { sub: "heron", role: "guest" }, "rename", renamed)).changes, 0);
  assert.equal((await call("exec", { sub: "heron", role: "admin" }, "rename", renamed)).changes, 1);
  assert.deepEqual((await call("query", { sub: "otter" }, "board", { project: 1 })).rows, [renamed]);
  assert.deepEqual((await call("query", { sub: "heron" }, "board", { project: 1 })).rows, []);
}

export async function serverSentEvents(t: TestContext): Promise<void> {
  const dir = await withQueries(t, "events");
  await run(t, dir, `echo 'DELETE FROM issue;' | freshet shell app.db`);
  const { url } = await serve(t, dir, "freshet serve --dev --queries queries.sql --heartbeat 200ms app.db");
  const shown = block("docs/server.md#server-sent-events", 1);
  const [first = "", second = ""] = shown.match(/(?<=^data: ).*\n/gm) ?? [];

  const logged = await inBrowser(t, url, block("docs/server.md#server-sent-events"));
  const stream = start(t, dir, `curl -N -G ${url}/v1/live -d name=feed --data-urlencode 'params={"limit":2}'`);
  await expectOutput(logged, first);
  await eventually(() => Promise.resolve(stream.output().includes(first)), true);
  await run(t, dir, `curl --fail ${url}/v1/exec -d '{"sql":"INSERT INTO issue (title) VALUES (?)","params":["Crash on save"]}'`);
  await expectOutput(logged, first + second);
  // Any number of heartbeats may come, at any time. The page shows one, after the write.
  const events = (): string[] => stream.output().replaceAll(`event: heartbeat\ndata: {"version":0}\n\n`, "").split("\n\n");
  await expectOutput(() => events().slice(0, 3).join("\n\n"), shown);
}
