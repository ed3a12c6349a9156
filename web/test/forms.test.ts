// Ordinary use of a live page's forms, against a real handler.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { expectTitles, openBoard, painted, scrollOf, serveBoard } from "./board.ts";
import { eventually, expectText, inFirefox, open, press } from "./browser.ts";
import { expectStatus, typing, until } from "./live.ts";

const idle = (page: Page): Promise<void> => eventually(() => page.locator("[data-freshet-busy]").count(), 0);

async function enter(page: Page, text: string): Promise<void> {
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

test("the scroll stays when a row is ticked, or moves while it is typed in, or the page is reset", async (t) => {
  const { board, page } = await openBoard(t, 150, undefined, "--retain", "-1");
  async function expectStill(id: number, move: () => Promise<void>): Promise<void> {
    await page.locator(`#item-${id}`).evaluate((row) => row.scrollIntoView({ block: "center" }));
    await page.locator(`#item-${id} [name=text]`).fill("half");
    await painted(page);
    const before = await scrollOf(page);
    await move();
    await eventually(() => page.locator(".item").last().getAttribute("id"), `item-${id}`);
    await painted(page);
    assert.equal(await scrollOf(page), before);
  }
  await expectStill(50, () => page.locator("#item-50 [value=tick]").click());
  await expectStill(60, () => board.post({ command: "tick", id: "60" }));
  await expectStill(70, async () => {
    board.cutStreams();
    await expectStatus(page, "stale");
    for (const id of ["65", "70"]) await board.post({ command: "tick", id });
    board.dropped.clear();
  });
  assert.match(board.streamed, /"reset"/);
  assert.equal(await typing(page.locator("#item-70 [name=text]")), "half[]");

  // With nothing focused, a reset in which a row from far above has gone to the end leaves the same rows in view.
  await page.locator("#item-70 [name=text]").blur();
  const view = (): Promise<number> => page.locator("#item-75").evaluate((row) => row.getBoundingClientRect().top);
  const before = await view();
  board.cutStreams();
  await expectStatus(page, "stale");
  await board.post({ command: "tick", id: "2" });
  board.dropped.clear();
  await expectStatus(page, "live");
  await painted(page);
  assert.ok(Math.abs((await view()) - before) <= 2);
});

test("typing on after Enter makes another entry, in order", async (t) => {
  const { board, page } = await openBoard(t, 0);
  const release = board.hold("command");
  await page.getByLabel("New").focus();
  await enter(page, "milk");
  await until(() => board.counts.command, 1);
  board.hold("command")();
  await page.keyboard.press("Enter");
  await enter(page, "eggs");
  await page.keyboard.type("br");
  release();
  await expectTitles(page, "milk", "eggs");
  await idle(page);
  await board.expectLog("add milk", "add eggs");
  assert.equal(await typing(page.getByLabel("New")), "br[]");
});

test("a refusal gives the text back, and spares what was typed since", async (t) => {
  const { board, page } = await openBoard(t, 0, /status of 422/);
  const field = page.getByLabel("New");
  await field.focus();
  await enter(page, "bad milk");
  await expectText(page.locator("[data-freshet-error]"), "That will not do.");
  assert.equal(await typing(field), "bad milk[]");

  const release = board.hold("answer");
  await enter(page, "!");
  await page.keyboard.type("eggs");
  release();
  await idle(page);
  await page.keyboard.press("Enter");
  await board.expectLog("add eggs");
  await expectText(page.locator("[data-freshet-notice]"), "That will not do. You entered: “bad milk!”Dismiss");
  await press(page, "Dismiss");
  await expectText(page.locator("[data-freshet-notice]"));
});

test("a double click is one command, and two clicks are two", async (t) => {
  const { board, page } = await openBoard(t, 4);
  /** The second click comes when the first has had its effect. In Firefox it is dispatched, since the driver gives each a count of 1. */
  async function doubleClick(selector: string, effect: () => Promise<void>): Promise<void> {
    const { x = 0, y = 0 } = (await page.locator(selector).boundingBox()) ?? {};
    const point = { x: x + 9, y: y + 9 };
    await page.mouse.click(point.x, point.y);
    await effect();
    await idle(page);
    if (inFirefox) {
      const click = ({ x, y }: typeof point) => document.elementFromPoint(x, y)?.dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true }));
      assert.equal(await page.evaluate(click, point), false);
    } else {
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    }
  }
  await doubleClick("#item-1 [value=delete]", () => expectTitles(page, "item 2", "item 3", "item 4"));
  await doubleClick("#item-2 [value=tick]", () => expectTitles(page, "item 3", "item 4", "item 2"));
  await page.getByLabel("Quantity").fill("5");
  await doubleClick("#order button", () => eventually(() => page.getByLabel("Quantity").inputValue(), "1"));
  const release = board.hold("answer");
  await press(page, "Where");
  await press(page, "Where");
  release();
  await board.expectLog("delete 1 item 1", "tick 2", "order 5", "where { 0}", "where { 0}");
});

test("a file reaches its command, and a line break is one character", async (t) => {
  const board = await serveBoard(t);
  const file = (size: number) => ({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.alloc(size, "x") });
  const log = [];
  for (const javaScriptEnabled of [true, false]) {
    const page = await open(t, board.url, /status of 4(04|13)/, { javaScriptEnabled });
    await page.getByLabel("Text").fill("a\nb");
    await page.setInputFiles("[name=files]", [file(3), file(100_000)]);
    await press(page, "Send");
    log.push(`note "a\\nb" a.txt 3 xxx a.txt 100000 xxxxxxxx`);
    await board.expectLog(...log);
    await eventually(() => page.inputValue("[name=files]"), "");
    await page.setInputFiles("[name=files]", file((10 << 20) + 1));
    await press(page, "Send");
    await page.getByText("The files are too large. The limit is 10 MiB in all.").waitFor();
  }
  await board.expectLog(...log);
});

test("a modal dialog that the server closes leaves the page usable", async (t) => {
  const { board, page } = await openBoard(t);
  await board.post({ command: "ask" });
  await page.locator("dialog[open]").evaluate((dialog: HTMLDialogElement) => {
    dialog.close();
    dialog.showModal();
  });
  await press(page, "Answer");
  await press(page, "Where");
  await board.expectLog("ask", "answer", "where { 0}");
});

test("a form posts in place, to the current address, after replaceState", async (t) => {
  const { board, page } = await openBoard(t);
  await page.evaluate(() => history.replaceState(null, "", "?from=1#top"));
  await press(page, "Where");
  await board.expectLog("where { 1}");
  await idle(page);
  assert.equal(board.counts.load, 1);
});

test("an edit stays until its patch comes, even with the stream down", async (t) => {
  const { board, page } = await openBoard(t, 2);
  const [first, second] = [page.getByLabel("Title").first(), page.getByLabel("Title").last()];
  board.cutStreams();
  await expectStatus(page, "stale");
  for (const [field, text] of [[first, " new "], [second, "saved"]] as const) {
    await field.fill(text);
    await field.press("Enter");
  }
  await page.keyboard.type(" and more");
  await first.focus();
  await idle(page);
  await board.expectLog("rename 1  new ", "rename 2 saved");
  const streams = board.counts.stream;
  await until(() => board.counts.stream > streams, true);
  assert.equal(await first.inputValue(), " new ");
  board.dropped.clear();
  await expectTitles(page, "new", "saved");
  await eventually(() => Promise.all([first.inputValue(), second.inputValue()]), ["new", "saved and more"]);
});

test("a served value that no patch changes comes back", async (t) => {
  const { page } = await openBoard(t);
  await page.getByLabel("How many").fill("7");
  await page.getByLabel("About these").fill("these");
  await page.keyboard.press("Enter");
  assert.equal(await page.getByLabel("About these").inputValue(), "");
  await eventually(() => page.getByLabel("How many").inputValue(), "1");
});
