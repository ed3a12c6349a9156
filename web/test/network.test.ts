// A live page on a network that loses things, against a real handler.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { expectTitles, openBoard, serveBoard } from "./board.ts";
import { eventually, expectText, open } from "./browser.ts";
import { expectStatus, until } from "./live.ts";

async function add(page: Page, text: string): Promise<void> {
  await page.getByLabel("New").fill(text);
  await page.getByLabel("New").press("Enter");
}

for (const lost of ["answer", "command"] as const) {
  test(`a lost ${lost} is made up for, and the command happens once`, async (t) => {
    const { board, page } = await openBoard(t, 0);
    board.dropped.add(lost);
    await add(page, "milk");
    await until(() => board.counts[lost] >= 2, true);
    board.dropped.clear();
    await add(page, "eggs");
    await board.expectLog("add milk", "add eggs");
    await expectText(page.locator("[data-freshet-error]"), "");
  });
}

test("a repeat that reaches another run of the server is not run, and the user is told", async (t) => {
  const { board, page } = await openBoard(t, 0, /status of 409/);
  const lose = board.hold("answer");
  await add(page, "milk");
  await until(() => board.counts.answer, 1);
  board.dropped.add("stream");
  await board.server.kill();
  await board.server.restart();
  board.dropped.add("answer");
  const resume = board.hold("command");
  lose();
  await until(() => board.counts.command, 2);
  board.dropped.delete("answer");
  resume();
  await page.getByText("unknown whether").waitFor();
  assert.equal(await page.getByLabel("New").inputValue(), "milk");
  await board.expectLog();

  // The page still has the ticket of the first run.
  await add(page, "eggs");
  await board.expectLog("add eggs");
});

test("a command that is under way across a restart is not run, since the browser may have sent it twice", async (t) => {
  const { board, page } = await openBoard(t, 0, /status of 409/);
  const release = board.hold("command");
  await add(page, "milk");
  await until(() => board.counts.command, 1);
  await board.server.kill();
  await board.server.restart();
  release();
  await page.getByText("unknown whether").waitFor();
  await board.expectLog();
});

test("going offline is stale at once, and a command waits visibly", async (t) => {
  const { board, page } = await openBoard(t, 0, /INTERNET_DISCONNECTED/);
  await page.context().setOffline(true);
  board.dropped.add("stream"); // the emulation may let a new socket through
  await expectStatus(page, "stale");
  await add(page, "milk");
  await expectText(page.locator("[data-freshet-waiting]"), "You are offline. This will be sent when you are back.");
  board.dropped.clear();
  await page.context().setOffline(false);
  await expectTitles(page, "milk");
  await expectText(page.getByRole("alert"));
  await board.expectLog("add milk");
});

test("a command that gets no answer says so", async (t) => {
  const { board, page } = await openBoard(t, 0);
  const release = board.hold("answer");
  await add(page, "milk");
  await expectText(page.locator("[data-freshet-waiting]"), "Waiting for the server…");
  release();
  await expectText(page.getByRole("alert"));
});

test("a seventh window is live, and its commands work", async (t) => {
  const { board, page } = await openBoard(t, 0);
  const windows = [page];
  while (windows.length < 7) {
    const next = await page.context().newPage();
    await next.goto(board.url);
    await expectStatus(next, "live");
    windows.push(next);
  }
  await add(windows[6] as Page, "milk");
  for (const each of windows) {
    await each.bringToFront();
    await expectTitles(each, "milk");
  }
});

test("behind a proxy that passes no WebSocket, the page follows events", async (t) => {
  const board = await serveBoard(t, 2);
  board.webSockets = false;
  const page = await open(t, board.url);
  await page.getByRole("link", { name: "second" }).click();
  await eventually(() => page.locator(".item").count(), 1);
  await add(page, "milk");
  await expectTitles(page, "item 2", "milk");
  assert.doesNotMatch(board.streamed, /reset/);
});
