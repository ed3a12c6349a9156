// Signing in, and the rules that hold whatever a page sends.
import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { expectText, open, press } from "../browser.ts";
import { startApp } from "./app.ts";
import * as user from "./user.ts";

const { enter, expectMessages, expectStatus, password, signIn } = user;

interface Answer {
  result?: { rows?: Record<string, unknown>[]; changes?: number };
  error?: { message: string };
}

const tokenOf = (page: Page): Promise<string> => page.evaluate(async () => (await fetch("/token", { method: "POST" })).text());

/** Goes round the page's code, to call a name on a socket of its own. It gives the rows, the changes or the error's message. */
async function call(page: Page, token: string, method: "query" | "exec", name: string, params: object = {}): Promise<unknown> {
  const batch = [
    { jsonrpc: "2.0", method: "auth", params: { token } },
    { jsonrpc: "2.0", id: 1, method, params: { name, params } },
  ];
  const text = await page.evaluate((request) => {
    const socket = new WebSocket("/v1/ws");
    socket.addEventListener("open", () => socket.send(request));
    return new Promise<string>((resolve) => socket.addEventListener("message", (event) => resolve(String(event.data))));
  }, JSON.stringify(batch));
  const [{ result, error }] = JSON.parse(text) as [Answer];
  return error?.message ?? result?.rows ?? result?.changes;
}

test("accounts", async (t) => {
  const app = await startApp(t);
  const [[otter, heron], crow] = await Promise.all([user.meet(t, app.url), user.signUp(t, app.url, "crow")]);
  const room = otter.url().split("/").at(-1);
  await enter(otter, "Message", "members only");
  await expectMessages(heron, "members only");

  await t.test("a bad sign-up or sign-in says why, and keeps the name", async (t) => {
    const page = await open(t, app.url, /status of 400/);
    for (const [name, secret, button, reason] of [
      ["otter", "another password", "Create account", "That name is taken."],
      ["otter", "another password", "Sign in", "The name or the password is wrong."],
      ["vole", password, "Sign in", "The name or the password is wrong."],
      ["vole", "short", "Create account", "A password has at least 8 characters."],
      ['"><b>', password, "Create account", "A name has 1 to 24 letters from a to z, digits or hyphens."],
    ] as const) {
      await signIn(page, name, button, secret);
      await expectText(page.getByRole("alert"), reason);
      assert.equal(await page.getByLabel("Name").inputValue(), name);
    }
    assert.deepEqual(await page.context().cookies(), []);
  });

  await t.test("the cookie is hidden from scripts, and no other site can post", async () => {
    const [cookie] = await otter.context().cookies();
    assert.ok(cookie?.httpOnly);
    assert.equal(cookie.sameSite, "Lax");
    for (const path of ["/", "/token", "/sign-out"]) {
      for (const origin of [{ Origin: "http://elsewhere.example" }, { Origin: "http://127.0.0.1" }, undefined]) {
        const headers: Record<string, string> = { ...origin, Cookie: `session=${cookie.value}` };
        const body = new URLSearchParams({ name: "otter", password });
        assert.equal((await fetch(app.url + path, { method: "POST", headers, body, redirect: "manual" })).status, 403);
      }
    }
    assert.equal((await fetch(`${app.url}/token`, { method: "POST", headers: { Origin: app.url } })).status, 401);
  });

  await t.test("the rules hold on the server", async () => {
    const [owner, member, outsider] = [await tokenOf(otter), await tokenOf(heron), await tokenOf(crow)];
    const [{ id }] = (await call(crow, member, "query", "messages", { room, limit: 1 })) as [{ id: string }];
    const fresh = "f".repeat(32);

    assert.deepEqual(await call(crow, outsider, "query", "messages", { room, limit: 1 }), []);
    assert.deepEqual(await call(crow, owner, "query", "credentials", { name: "otter" }), []);
    for (const [token, name, params] of [
      [outsider, "send", { id: fresh, room, body: "let me in" }],
      [outsider, "invite", { room, user: "crow" }],
      [member, "invite", { room, user: "crow" }],
      [member, "removeMember", { room, user: "otter" }],
      [member, "editMessage", { id, body: "forged" }],
      [member, "deleteMessage", { id }],
      [owner, "removeMember", { room, user: "otter" }],
      [outsider, "startSession", { id: fresh, user: "otter", seconds: 60 }],
    ] as const) {
      assert.equal(await call(crow, token, "exec", name, params), 0, name);
    }
    assert.match(String(await call(crow, outsider, "exec", "createRoom", { id: room, name: "mine" })), /^UNIQUE/);
    for (const body of [" ", "x".repeat(2001), "x\0" + "x".repeat(8000)]) {
      assert.match(String(await call(crow, member, "exec", "send", { id: fresh, room, body })), /1 to 2,000 characters/);
    }
    assert.doesNotMatch(await (await crow.request.get(otter.url())).text(), /members only|river/);
  });

  await t.test("after a restart, pages carry on, and send what waited", async () => {
    assert.equal(await app.stop(), 0);
    assert.ok(!existsSync(join(app.data, "chat.db-wal")), "the database was not closed");
    assert.equal(statSync(join(app.data, "secret")).mode & 0o077, 0);
    await expectText(otter.getByRole("status"), "Reconnecting…");
    await enter(otter, "Message", "anybody there?");
    await app.restart();
    for (const page of [otter, heron]) await expectMessages(page, "members only", "anybody there?");
  });

  await t.test("a page that cannot fetch a token keeps its rows, and tries again", async () => {
    await otter.route("**/token", (route) => route.abort("connectionrefused"));
    await app.stop();
    await expectStatus(otter, "stale");
    await Promise.all([otter.waitForEvent("requestfailed"), app.restart()]);
    await expectMessages(otter, "members only", "anybody there?");
    await otter.unroute("**/token");
    for (const page of [otter, heron]) await expectStatus(page, "live");
  });

  await t.test("signing out ends the session in every tab, and its token too", async () => {
    const token = await tokenOf(heron);
    const tab = await heron.context().newPage();
    await tab.goto(heron.url());
    await expectStatus(tab, "live");
    await press(heron, "Sign out");
    for (const page of [heron, tab]) await page.getByLabel("Password").waitFor();
    assert.deepEqual(await call(crow, token, "query", "rooms"), []);
    await signIn(tab, "heron", "Sign in");
    await expectMessages(tab, "members only", "anybody there?");
  });
});
