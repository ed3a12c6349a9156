// Changes of a live page's query, against a real handler.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { expectTitles, openBoard, painted, scrollOf } from "./board.ts";
import { eventually, expectText, press } from "./browser.ts";
import { expectStatus, tree, typing, until } from "./live.ts";

const follow = (page: Page, name: string): Promise<void> => page.getByRole("link", { name }).click();
const expectQuery = (page: Page, query: string): Promise<void> => eventually(() => page.evaluate(() => location.search + location.hash), query);
const expectRows = (page: Page, count: number): Promise<void> => eventually(() => page.locator(".item").count(), count);
const go = (page: Page, delta: number): Promise<void> => page.evaluate((delta) => history.go(delta), delta);

test("a new comment is sent alone, and drafts stay in theirs", async (t) => {
  const { board, page } = await openBoard(t);
  await board.post({ command: "comment", id: "2", text: "first" });
  await page.getByLabel("Reply to first").fill("draft");
  await board.post({ command: "comment", id: "2", text: "second" });
  await page.getByLabel("Reply to second").waitFor();
  assert.doesNotMatch(board.streamed, /item 2/);
  await board.post({ command: "rename", id: "2", text: "moved" });
  await board.post({ command: "tick", id: "2" });
  await expectTitles(page, "item 1", "item 3", "moved");
  assert.equal(await typing(page.getByLabel("Reply to first")), "draft[]");
  assert.deepEqual(await tree(page), await tree(page, await (await fetch(board.url)).text()));
});

test("a link gets only the difference, and Back and Forward restore the scroll", async (t) => {
  const { board, page } = await openBoard(t, 100);
  await page.getByLabel("New").fill("draft");
  await page.getByLabel("About these").fill("of the first page");
  await page.getByRole("link", { name: "last" }).scrollIntoViewIfNeeded();
  const bottom = await scrollOf(page);
  await follow(page, "last");
  await expectRows(page, 11);
  await expectQuery(page, "?from=90");
  assert.equal(await scrollOf(page), 0);
  assert.doesNotMatch(board.streamed, /item 95|reset/);
  assert.deepEqual(await Promise.all(["New", "About these", "From"].map((label) => page.getByLabel(label).inputValue())), ["draft", "", "90"]);
  await press(page, "Where");
  await board.expectLog("where { 90}");

  await go(page, -1);
  await expectRows(page, 100);
  await eventually(() => scrollOf(page), bottom);
  assert.equal(await page.getByLabel("From").inputValue(), "");
  await go(page, 1);
  await expectRows(page, 11);
  await board.post({ command: "delete", id: "100" });
  await expectRows(page, 10);
  assert.deepEqual([await scrollOf(page), board.counts.load], [0, 1]);
});

test("a GET form is followed in place, and other links are the browser's", async (t) => {
  const { board, page } = await openBoard(t);
  await page.getByLabel("From").fill("2");
  await press(page, "Go");
  await expectTitles(page, "item 2", "item 3");
  await follow(page, "fragment");
  await expectQuery(page, "?from=2#links");
  for (const click of [() => follow(page, "window"), () => page.getByRole("link", { name: "last" }).click({ modifiers: ["ControlOrMeta"] })]) {
    const loads = board.counts.load;
    await click();
    await until(() => board.counts.load, loads + 1);
    await page.bringToFront();
  }
  await expectTitles(page, "item 2", "item 3");
  await follow(page, "loaded");
  await until(() => board.counts.load, 4);
  await eventually(() => page.getByLabel("From").inputValue(), "3");
  await page.goBack();
  await expectTitles(page, "item 2", "item 3");
  await expectStatus(page, "live");
});

test("typing is followed with one history entry, and a late answer is dropped", async (t) => {
  const { board, page } = await openBoard(t, 100);
  const search = page.getByLabel("Search");
  await search.focus();
  await page.evaluate(() => scrollTo(0, 5));
  await page.keyboard.type("m 1");
  await expectRows(page, 12);
  await painted(page);
  assert.equal(await scrollOf(page), 5);

  const streams = board.counts.stream;
  const releaseOlder = board.hold("stream");
  await page.keyboard.type("0");
  await until(() => board.counts.stream > streams, true);
  board.hold("stream")();
  await page.keyboard.type("0");
  await page.keyboard.press("ArrowLeft");
  await expectTitles(page, "item 100");
  releaseOlder();
  await board.post({ command: "rename", id: "100", text: "item 100!" });
  await expectTitles(page, "item 100!");
  assert.equal(await typing(search), "m 10[]0");
  await page.keyboard.press("Enter");
  await expectQuery(page, "?q=m+100");

  await go(page, -1);
  await expectRows(page, 100);
  assert.equal(await search.inputValue(), "");
  await go(page, 1);
  await expectRows(page, 1);
  assert.deepEqual([await search.inputValue(), board.counts.load], ["m 100", 1]);
});

test("a composition is followed when it ends", async (t) => {
  const { board, page } = await openBoard(t);
  await page.clock.install();
  await page.getByLabel("Search").evaluate((field: HTMLInputElement) => {
    field.value = "2";
    field.dispatchEvent(new InputEvent("input", { bubbles: true, isComposing: true }));
  });
  await page.clock.runFor(1000);
  assert.deepEqual([await page.locator("html").getAttribute("data-freshet"), board.counts.stream], ["live", 1]);
  await page.getByLabel("Search").dispatchEvent("compositionend");
  await expectTitles(page, "item 2");
});

test("an address that is refused or fails is never shown as live", async (t) => {
  const { page } = await openBoard(t, 3, /status of (403|404|500)/);
  for (const [name, message] of [["secret", "That is not for you."], ["broken", "The page could not be made."]] as const) {
    await page.getByLabel("Search").fill(name);
    await expectText(page.locator("[data-freshet-banner]"), `${message} This page may be out of date.`);
    await expectStatus(page, "stale");
    await page.getByLabel("Search").fill("");
    await expectStatus(page, "live");

    await follow(page, name);
    await page.locator("pre", { hasText: message }).waitFor();
    await page.goBack();
    await expectStatus(page, "live");
    await expectTitles(page, "item 1", "item 2", "item 3");
  }
});
