// The manual's shell commands and SQL, with the installed command.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { block } from "./manual.ts";
import { expectOutput } from "./output.ts";
import { directory, home, run, start } from "./shell.ts";

/** Returns a new directory with the database that the command line's page makes. */
export async function withDatabase(t: TestContext, name: string, files?: Record<string, string>): Promise<string> {
  const dir = directory(name, files);
  await run(t, dir, block("docs/cli.md"));
  return dir;
}

export async function commandLinePage(t: TestContext): Promise<void> {
  const dir = await withDatabase(t, "cli");
  for (const [section, index] of [["watch", 0], ["watch", 1], ["explain", 0], ["shell", 0], ["verify", 0]] as const) {
    const [command = "", ...shown] = block(`docs/cli.md#${section}`, index).replace(/^\$ /, "").split("\n");
    const job = start(t, dir, command);
    if (section !== "watch") await job.ended;
    await expectOutput(job.output, shown.join("\n"));
  }
}

export async function protocolPage(t: TestContext): Promise<void> {
  const output = await run(t, home, block("docs/protocol.md"));
  await expectOutput(() => output, block("docs/protocol.md", 1));
}

export async function typesPage(t: TestContext): Promise<void> {
  const written = await run(t, directory("types"), `${block("docs/types.md")}cat src/names.ts`);
  assert.ok(written.includes(block("docs/types.md", 1)), written);
}

export async function sqlPage(t: TestContext): Promise<void> {
  const dir = directory("sql");
  await run(t, dir, `freshet shell app.db <<'END'
CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT, points INTEGER);
CREATE TABLE issue (id INTEGER PRIMARY KEY, title TEXT, author INTEGER, open INTEGER, created INTEGER,
  tags TEXT, parent INTEGER, project INTEGER, votes INTEGER);
CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER, author INTEGER, body TEXT);
CREATE TABLE member (user INTEGER, project INTEGER);
CREATE VIRTUAL TABLE search USING fts5 (title, content = issue, content_rowid = id);
END`);
  for (const section of ["incremental", "pages", "tags-and-lists", "trees-and-graphs", "ranks-and-windows", "search", "the-clock"]) {
    for (const query of block(`docs/sql.md#${section}`).split(";\n").filter(Boolean)) {
      const plan = await run(t, dir, `freshet explain --refresh 1m app.db - <<'END'\n${query}\nEND`);
      assert.equal(plan.split("\n")[0], "mode: incremental", query);
    }
  }
}
