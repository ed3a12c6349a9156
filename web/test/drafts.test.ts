// What a user enters in a live page is neither lost, nor sent twice, nor sent to the wrong place.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { expectTitles, openBoard } from "./board.ts";
import { eventually, expectText, open, press } from "./browser.ts";
import { expectStatus, until } from "./live.ts";
import { id, mock, region } from "./mock.ts";
import { block } from "./newcomer/manual.ts";
import { startExample } from "./server.ts";

const idle = (page: Page): Promise<void> => eventually(() => page.locator("[data-freshet-busy]").count(), 0);
const expectValue = (page: Page, label: string, value: string): Promise<void> => eventually(() => page.getByLabel(label).first().inputValue(), value);

async function stopClock(page: Page): Promise<void> {
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(10_000);
}

/** Opens a page of one row. answer waits for the next command, and returns its body. */
async function openRow(t: TestContext, html: string) {
  const server = await mock(t, region(0, { a: html }));
  const page = await open(t, server.url, /status of (422|502)/);
  await expectStatus(page, "live");
  async function answer(status: number): Promise<string | undefined> {
    await until(() => server.commands.length > 0, true);
    const command = server.commands.shift();
    command?.response.writeHead(status).end();
    return command?.body;
  }
  return { server, page, answer };
}

test("an impatient second submit is dropped, and a later one is not", async (t) => {
  const { board, page } = await openBoard(t);
  await stopClock(page);
  const order = (): Promise<void> => page.locator("#order button").press("Enter");
  const release = board.hold("answer");
  await page.getByLabel("Quantity").fill("5");
  await order();
  await page.clock.runFor(800);
  await order();
  release();
  await idle(page);

  await page.getByLabel("Quantity").fill("6");
  await order();
  await idle(page);
  await page.clock.runFor(150);
  await order();
  await idle(page);
  await board.expectLog("order 5", "order 6");
  await page.clock.runFor(500);
  await order();
  await board.expectLog("order 5", "order 6", "order 1");
});

test("a tick whose hidden values have changed is another command", async (t) => {
  const row = (done: boolean): string => `<form method=post><input type=hidden name=done value=${done}><button>Tick</button></form>`;
  const { server, page, answer } = await openRow(t, row(true));
  await press(page, "Tick");
  await press(page, "Tick");
  server.patch({ op: "replace", region: 0, id: id("a"), html: row(false) });
  await eventually(() => page.inputValue("[name=done]"), "false");
  await press(page, "Tick");
  assert.deepEqual([await answer(204), await answer(204)], ["done=true", "done=false"]);
});

test("a command says that it waits, and guards the page, from its first lost attempt", async (t) => {
  const { page, answer } = await openRow(t, "<form method=post><input name=text></form>");
  const mayLeave = (): Promise<boolean> => page.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));
  await stopClock(page);
  await page.fill("input", "milk");
  await page.keyboard.press("Enter");
  await answer(502);
  await expectText(page.getByRole("alert"), "Waiting for the server…");
  assert.equal(await mayLeave(), false);
  await page.clock.runFor(250);
  assert.equal(await answer(204), "text=milk");
  await expectText(page.getByRole("alert"));
  assert.equal(await mayLeave(), true);
});

test("a draft stays with its subject through an instant form, a link and Back", async (t) => {
  const { board, page } = await openBoard(t);
  await page.locator("#from").evaluate((form) => form.toggleAttribute("data-freshet-instant"));
  await page.getByLabel("About these").fill("of all");
  await page.getByLabel("From").fill("3");
  await expectTitles(page, "item 3");
  await expectValue(page, "About these", "");

  const release = board.hold("stream");
  await page.getByRole("link", { name: "second" }).click();
  await page.getByLabel("About these").fill("of the third");
  release();
  await expectTitles(page, "item 2", "item 3");
  await expectValue(page, "About these", "");
  await page.goBack();
  await expectValue(page, "About these", "of the third");
  await press(page, "Note");
  await board.expectLog('note 3 "of the third"');
  await page.goBack();
  await expectValue(page, "About these", "of all");
  await page.goForward();
  await expectTitles(page, "item 3");
  await expectValue(page, "About these", "");
});

test("a row that a search hides comes back with its draft, but for a password", async (t) => {
  const { page } = await openBoard(t);
  await page.getByLabel("Title").first().fill("draft");
  await page.getByLabel("Title").last().evaluate((field: HTMLInputElement) => Object.assign(field, { type: "password", value: "secret" }));
  await page.getByLabel("Search").fill("2");
  await expectTitles(page, "item 2");
  await page.getByLabel("Search").fill("");
  await eventually(() => page.getByLabel("Title").evaluateAll((fields: HTMLInputElement[]) => fields.map(({ value }) => value)), ["draft", "item 2", "item 3"]);
});

test("an empty served value is an edit only beside other served text", async (t) => {
  const form = (fields: string): string => `<form method=post>${fields}<button>Save</button></form>`;
  const { page, answer } = await openRow(t, form('<input name=text value="">') + form('<input name=title value=a><input name=tag value="">'));
  await page.locator("[name=text]").pressSequentially("milk\neggs\n");
  assert.deepEqual([await answer(204), await answer(204)], ["text=milk", "text=eggs"]);
  await page.locator("[name=tag]").pressSequentially("red\n");
  assert.equal(await page.inputValue("[name=tag]"), "red");
});

for (const text of ["", "<input name=text>"]) {
  test(`a refused tick ${text ? "stays beside text" : "is taken back"}`, async (t) => {
    const choices = "<input type=checkbox name=done><select name=size><option>1</option><option>2</option></select>";
    const { page, answer } = await openRow(t, `<form method=post>${choices}${text}<button>Save</button></form>`);
    await page.check("[name=done]");
    await page.selectOption("select", "2");
    await press(page, "Save");
    await answer(422);
    await idle(page);
    assert.deepEqual([await page.isChecked("[name=done]"), await page.inputValue("select")], text ? [true, "2"] : [false, "1"]);
  });
}

test("a window that is returned to shows who has signed in since, and stays live", async (t) => {
  const { url } = await startExample(t, "notes");
  const page = await open(t, url);
  const signUp = (name: string) => page.request.post(`${url}/signin`, { form: { name, password: "wet stones", new: "" } });
  await signUp("otter");
  await page.goto(url);
  await expectStatus(page, "live");
  const changes = await page.evaluateHandle(() => {
    const records: MutationRecord[] = [];
    new MutationObserver((more) => records.push(...more)).observe(document.documentElement, { attributes: true });
    return records;
  });
  await signUp("heron");
  await page.evaluate(() => ["blur", "focus"].map((type) => dispatchEvent(new Event(type))));
  await expectText(page.locator("form b"), "heron");
  await signUp("vole");
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await expectText(page.locator("form b"), "vole");
  assert.equal(await changes.evaluate(({ length }) => length), 0);
});

test("a link that gives no stream is loaded after one attempt", async (t) => {
  const { board, page } = await openBoard(t, 3, /status of 40[34]/);
  await page.getByRole("link", { name: "secret" }).click();
  await page.locator("pre", { hasText: "That is not for you." }).waitFor();
  assert.equal(board.requested.filter((url) => url === "/?q=secret").length, 2);
});

test("the manual's search and link are followed in place", async (t) => {
  const { board, page } = await openBoard(t);
  await page.locator("#links").evaluate((links, html) => links.replaceChildren(new Range().createContextualFragment(html)), block("docs/pages.md#links-and-search"));
  await page.getByRole("searchbox").fill("2");
  await expectTitles(page, "item 2");
  await page.getByRole("link", { name: "Next" }).click();
  await expectTitles(page, "item 1", "item 2", "item 3");
  assert.deepEqual([await page.evaluate(() => location.search), board.counts.load], ["?page=2", 1]);
});

test("the manual's upload sends its file", async (t) => {
  const { page, answer } = await openRow(t, block("docs/pages.md#files"));
  await page.setInputFiles("[name=photo]", { name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("reeds") });
  await press(page, "Upload");
  assert.match((await answer(204)) ?? "", /name="photo"; filename="a.txt".*reeds.*name="command"\s+upload/s);
});
