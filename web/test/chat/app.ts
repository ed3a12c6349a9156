// Runs examples/chat. .ci/chat builds it first.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

const built = process.env.CHAT_DIR ?? assert.fail("run this with .ci/chat");

export interface App {
  url: string;
  /** The directory of its database and its secret. */
  data: string;
  /** Sends SIGTERM, and gives the exit status. */
  stop(): Promise<unknown>;
  /** Starts it again on the same port. */
  restart(): Promise<unknown>;
  /** Runs SQL on its database, as another program would. */
  sql(script: string): string;
}

/** Starts the server for the length of a test, with no users. */
export async function startApp(t: TestContext): Promise<App> {
  const data = mkdtempSync(join(tmpdir(), "freshet-chat-"));
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(FRESHET_|HOST$)/.test(name)));
  let stop = (): Promise<unknown> => Promise.resolve();
  t.after(async () => {
    await stop();
    rmSync(data, { recursive: true });
  });

  async function listen(port: string): Promise<string> {
    const env = { ...inherited, DATA_DIR: data, PORT: port };
    const child = spawn(process.execPath, ["build/server.js"], { cwd: built, env, stdio: ["ignore", "pipe", "inherit"] });
    const closed = once(child, "close");
    stop = async () => {
      child.kill();
      await closed;
      return child.exitCode;
    };
    for await (const line of createInterface(child.stdout)) {
      return /^Open (http:\/\/127\.0\.0\.1:\d+)$/.exec(line)?.[1] ?? assert.fail(line);
    }
    assert.fail("the server ended before it listened");
  }

  const url = await listen("0");
  const sql = (input: string): string =>
    execFileSync(join(built, "node_modules/.bin/freshet"), ["shell", join(data, "chat.db")], { input, encoding: "utf8" });
  return { url, data, sql, stop: () => stop(), restart: () => listen(new URL(url).port) };
}

/** Adds the messages "old 1" and onwards to the only room, from its owner. */
export function addHistory(app: App, count: number): void {
  app.sql(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
    INSERT INTO messages (id, room, author, body) SELECT lower(hex(randomblob(16))), id, owner, 'old ' || i FROM n, rooms ORDER BY i;`);
}
