// examples/chat, from its README to two users in a room. web/test/chat tests the rest of it.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { enter, expectMessages, meet } from "../chat/user.ts";
import { withTarball } from "./install.ts";
import { block, checkout } from "./manual.ts";
import { home, run, serve, steps } from "./shell.ts";

const chat = join(home, "chat");

const readme = (): string[] => steps(withTarball(block("examples/chat/README.md")));

export async function buildChat(t: TestContext): Promise<void> {
  cpSync(join(checkout, "examples/chat"), chat, { recursive: true });
  for (const step of readme().slice(0, -1)) await run(t, chat, step);
}

export async function useChat(t: TestContext): Promise<void> {
  const { url } = await serve(t, chat, `PORT=8080 ${readme().at(-1) ?? ""}`);
  const [otter, heron] = await meet(t, url);
  await enter(otter, "Message", "anybody here?");
  await expectMessages(heron, "anybody here?");
  await otter.getByLabel("Remove heron").click();
  await heron.getByText("You are not a member of this room.").waitFor();
}

/** Returns the SQL of a name or a definition, with its definitions written out. */
function sqlOf(name: string): string {
  const sql = new RegExp(`^-- (?:name|define): ${name}\\n([^;]*)`, "m").exec(readFileSync(join(chat, "queries.sql"), "utf8"))?.[1];
  return (sql ?? assert.fail(`there is no ${name}`)).replace(/\{(\w+)\}/g, (_, used: string) => `(${sqlOf(used)})`);
}

/** The installed command finds the page's queries incremental, indexed and exact, on the file that useChat left. */
export async function inspectChat(t: TestContext): Promise<void> {
  const ids = await run(t, chat, `sqlite3 data/chat.db "SELECT sessions.id, rooms.id FROM sessions JOIN rooms ON owner = user"`);
  const [session = "", room = ""] = ids.trim().split("|");
  for (const [name, params] of Object.entries({ rooms: "", messages: `-p 'room="${room}"' -p limit=100` })) {
    const freshet = (command: string): Promise<string> =>
      run(t, chat, `freshet ${command} data/chat.db - -p 'auth_session="${session}"' ${params} <<'END'\n${sqlOf(name)}\nEND`);
    const { mode, indexes } = JSON.parse(await freshet("explain --json")) as { mode: string; indexes?: string[] };
    assert.deepEqual({ name, mode, indexes }, { name, mode: "incremental", indexes: undefined });
    assert.match(await freshet("verify --writes 100"), /^ok: /m);
  }
}
