// examples/chat, from its README to two users in a room.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";
import type { Page } from "playwright-core";
import { eventually, expectText, markup, open, press } from "../browser.ts";
import { expectBuiltFromHead, withTarball } from "./install.ts";
import { block, checkout } from "./manual.ts";
import { home, run, serve, start, steps } from "./shell.ts";

export const chat = join(home, "chat");

const readme = (): string[] => steps(withTarball(block("examples/chat/README.md")));

export async function buildChat(t: TestContext): Promise<void> {
  cpSync(join(checkout, "examples/chat"), chat, { recursive: true });
  for (const step of [...readme().slice(0, -1), "go build"]) await run(t, chat, step);
  await expectBuiltFromHead(t, join(chat, "chat"));
}

async function submit(page: Page, field: string, text: string, button: string): Promise<void> {
  await page.getByLabel(field).fill(text);
  await press(page, button);
}

async function signIn(t: TestContext, url: string, user: string): Promise<Page> {
  const page = await open(t, url);
  await page.getByText("For development only").waitFor();
  await submit(page, "Name", user, "Sign in");
  await expectText(page.getByRole("status"), `${user}: live`);
  return page;
}

const expectRooms = (page: Page, ...names: string[]): Promise<void> => expectText(page.locator("nav > button"), ...names);

async function expectMessages(page: Page, ...texts: string[]): Promise<void> {
  await page.locator("ol.live").waitFor({ state: "attached" });
  await expectText(page.locator("ol.live li"), ...texts);
}

/** Goes round the page, to ask the server itself for what the user may not have in room 1. */
async function expectOutsider(url: string, user: string): Promise<void> {
  const token = await (await fetch(`${url}/dev/login?user=${user}`, { method: "POST" })).text();
  const post = (path: string, body?: object, as = token): Promise<Response> =>
    fetch(url + path, { method: "POST", headers: as ? { Authorization: `Bearer ${as}` } : {}, body: JSON.stringify(body) });
  const call = async (method: string, name: string, params: object) =>
    (await (await post(`/live/v1/${method}`, { name, params })).json()) as { rows?: unknown[]; changes?: number };

  assert.deepEqual((await call("query", "messages", { room: 1 })).rows, []);
  assert.equal((await call("exec", "send", { room: 1, body: "let me in" })).changes, 0);
  assert.equal((await post("/live/v1/query", { name: "messages", params: { room: 1, auth_sub: "otter" } })).status, 403);
  assert.equal((await post("/live/v1/query", { sql: "SELECT * FROM messages" })).status, 403);
  assert.equal((await post("/live/v1/query", { name: "rooms" }, "")).status, 401);
  for (const action of ["invite", "remove"]) {
    assert.equal((await post(`/rooms/1/${action}?name=${user}`)).status, 403);
    assert.equal((await post(`/rooms/1/${action}?name=${user}`, undefined, "")).status, 401);
  }
}

export async function useChat(t: TestContext): Promise<void> {
  const { url } = await serve(t, chat, readme().at(-1) ?? "");
  const [otter, heron] = [await signIn(t, url, "otter"), await signIn(t, url, "heron")];
  const watch = start(t, chat, `freshet watch --json chat.db 'SELECT count(*) AS n FROM messages'`);
  const expectCount = (n: number): Promise<void> => eventually(() => Promise.resolve(/"n":(\d+)\}\]\}\n$/.exec(watch.output())?.[1]), String(n));
  await expectCount(0);

  await submit(otter, "New room", "river", "Create");
  await submit(otter, "Message", "anybody here?", "Send");
  await expectMessages(otter, "otter anybody here?");
  await submit(heron, "New room", "nest", "Create");
  await expectRooms(heron, "nest");
  await expectMessages(heron);
  await expectOutsider(url, "heron");

  await submit(otter, "New member", "heron", "Invite");
  await expectRooms(heron, "river", "nest");
  await press(heron, "river");
  await expectMessages(heron, "otter anybody here?");
  await submit(heron, "Message", markup, "Send");
  const both = ["otter anybody here?", `heron ${markup}`];
  for (const page of [otter, heron]) {
    await expectMessages(page, ...both);
    await expectText(page.locator("aside b"), "heron", "otter");
  }

  // Heron has chosen the room, so its list stays on the page and subscribed. Only the server can empty it.
  await press(otter, "Remove");
  await expectRooms(heron, "nest");
  await expectMessages(heron);
  await submit(otter, "Message", "alone again", "Send");
  await expectMessages(otter, ...both, "otter alone again");
  await submit(heron, "Message", "hello?", "Send");
  await heron.getByRole("alert").getByText("Only a member").waitFor();
  await expectMessages(heron);
  await expectOutsider(url, "heron");
  await expectRooms(otter, "river");
  await expectCount(3);
}

/** The installed command finds the app's queries incremental, indexed and exact, on the file that useChat left. */
export async function inspectChat(t: TestContext): Promise<void> {
  for (const [name, params] of Object.entries({ rooms: "", messages: "-p room=1" })) {
    const freshet = (command: string): Promise<string> =>
      run(t, chat, `sed -n '/^-- name: ${name}$/,/;$/p' queries.sql | freshet ${command} chat.db - -p auth_sub=otter ${params}`);
    const { mode, indexes } = JSON.parse(await freshet("explain --json")) as { mode: string; indexes?: string[] };
    assert.deepEqual({ name, mode, indexes }, { name, mode: "incremental", indexes: undefined });
    assert.match(await freshet("verify --writes 100"), /^ok: /m);
  }
}
