// The npm package's launcher, in the project that installPackages left.
import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { version } from "./packages.ts";
import { directory, run, serve } from "./shell.ts";

const app = directory("installed");

export async function launcherEndsAsTheBinary(t: TestContext): Promise<void> {
  assert.match(await run(t, app, `echo 'SELECT 6 * 7;' | npx freshet shell 'two $words.db'`), /\b42\b/);
  assert.ok(existsSync(join(app, "two $words.db")));
  assert.match(await run(t, app, `npx freshet nonsense 2>&1 || echo "status $?"`), /^freshet: unknown command "nonsense".*\nstatus 1\n$/s);
}

export async function launcherSaysWhatIsMissing(t: TestContext): Promise<void> {
  const name = `freshet-bin-${process.platform}-${process.arch}`;
  const dir = directory("incomplete");
  cpSync(join(app, "node_modules/freshet"), join(dir, "node_modules/freshet"), { recursive: true });
  async function expectFailure(reason: string): Promise<void> {
    const printed = await run(t, dir, `node_modules/freshet/launcher.js --version 2>&1 || echo "status $?"`);
    for (const part of [reason, `/path/to/${name}-${version}.tgz`, "status 1"]) assert.ok(printed.includes(part), printed);
  }
  await expectFailure("is not installed");
  directory(`incomplete/node_modules/${name}`, { "package.json": `{ "version": "0.0.1" }` });
  await expectFailure("has version 0.0.1");
}

/** A terminal or a supervisor signals the whole process group, and a program signals its own child. */
export async function signalsStopTheServer(t: TestContext): Promise<void> {
  const launcher = "node_modules/.bin/freshet";
  for (const [command, signal, target] of [
    [launcher, "SIGINT", "group"],
    [launcher, "SIGINT", "child"],
    [launcher, "SIGTERM", "group"],
    [launcher, "SIGTERM", "child"],
    ["npx freshet", "SIGINT", "group"],
    ["npx freshet", "SIGTERM", "group"],
    ["npx freshet", "SIGTERM", "child"],
  ] as const) {
    await t.test(`${signal} to the ${target}: ${command}`, async (t) => {
      const server = await serve(t, app, `exec ${command} serve --dev app.db`);
      const written = await fetch(`${server.url}/v1/exec`, { method: "POST", body: `{"sql":"CREATE TABLE ${signal}_${server.port} (a)"}` });
      assert.equal(written.status, 200);
      assert.ok(existsSync(join(app, "app.db-wal")));

      process.kill(target === "group" ? -server.pid : server.pid, signal);
      await server.ended; // once no process has its output open
      assert.ok(!existsSync(join(app, "app.db-wal")), "the database was not closed");
      if (command === launcher) server.output(); // throws unless the status is 0; npm has statuses of its own
    });
  }
}
