import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, open } from "./browser.ts";
import { start } from "./server.ts";

test("a browser's own EventSource reads a live query, and comes back after a restart", async (t) => {
  const server = await start(t, "serve", "--dev", "app.db");
  async function exec(sql: string, ...params: string[]): Promise<void> {
    const response = await fetch(`${server.url}/v1/exec`, { method: "POST", body: JSON.stringify({ sql, params }) });
    assert.equal(response.status, 200, await response.text());
  }
  await exec("CREATE TABLE note (id INTEGER PRIMARY KEY, body TEXT)");

  const page = await open(t, `${server.url}/inspector`);
  const received = await page.evaluateHandle((sql) => {
    const events: unknown[] = [];
    new EventSource(`/v1/live?sql=${encodeURIComponent(sql)}`).addEventListener("message", (event: MessageEvent<string>) => {
      const { rows, patch } = JSON.parse(event.data) as { rows?: unknown; patch?: unknown };
      events.push(rows ? { rows } : { patch });
    });
    return events;
  }, "SELECT body FROM note ORDER BY id");
  const expect = (...events: unknown[]): Promise<void> => eventually(() => received.jsonValue(), events);
  await expect({ rows: [] });

  const body = "one\r\n\r\nid: 1\ndata: two\u2028\0🦦";
  const added = { patch: [{ op: "add", path: "/0", value: { body } }] };
  await exec("INSERT INTO note VALUES (1, ?)", body);
  await expect({ rows: [] }, added);

  await server.kill();
  await server.restart();
  await expect({ rows: [] }, added, { rows: [{ body }] });
  await exec("DELETE FROM note");
  await expect({ rows: [] }, added, { rows: [{ body }] }, { patch: [{ op: "remove", path: "/0" }] });
});
