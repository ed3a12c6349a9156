import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { countHighlights, eventually, expectText, markup, open, overflowsSideways, press } from "./browser.ts";
import { slowLink } from "./chat/link.ts";
import { doubleClick } from "./clicks.ts";
import { start } from "./server.ts";

async function createIssue(page: Page, title: string, body = ""): Promise<void> {
  await press(page, "New issue");
  await page.getByLabel("Title", { exact: true }).fill(title);
  await page.getByLabel("Description").fill(body);
  await press(page, "Create issue");
  await expectText(page.locator("#detail-title"), title);
}

async function titles(page: Page): Promise<string[]> {
  await page.locator("#issues li").first().waitFor();
  return page.locator("#issues .title").allTextContents();
}

async function comment(page: Page, text: string): Promise<void> {
  await page.locator("#reply-body").fill(text);
  await page.keyboard.press("Control+Enter");
}

async function exec(page: Page, url: string, sql: string): Promise<void> {
  assert.ok((await page.request.post(`${url}/v1/exec`, { data: { sql } })).ok());
}

/** Opens a new issue, #2001, in a tab whose link to the server can be held up. */
async function behindSlowLink(t: TestContext) {
  const { url } = await start(t, "demo", "--paused");
  const link = await slowLink(t, url);
  const page = await open(t, link.url, undefined, { other: url });
  await createIssue(page, "Mine");
  return { url, link, page };
}

test("a write in one tab appears in another, as text", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  const [writer, reader] = [await open(t, url), await open(t, url)];
  const before = await titles(reader);
  const closed = Number(await reader.locator("#closed-count:not(:empty)").textContent());
  const highlights = await countHighlights(reader.locator("#issues"));

  await createIssue(writer, markup, markup);
  await expectText(reader.locator("#issues .title"), markup, ...before.slice(0, -1));
  assert.equal(await highlights(), 1);
  await reader.locator("#issues a").first().click();
  await expectText(reader.locator("#detail-body"), markup);

  await writer.getByLabel("Comment", { exact: true }).fill(markup);
  await writer.keyboard.press("Control+Enter");
  await expectText(reader.locator("#comments .prose, #feed li:first-child .prose"), markup, markup);
  await expectText(reader.locator("#issues .replies").first(), "1");
  await eventually(() => writer.locator("#reply-body").inputValue(), "");

  await press(writer, "Close issue");
  await expectText(reader.locator("#detail-state"), "Closed by otter");
  await expectText(reader.locator("#issues .title"), ...before);
  await expectText(reader.locator("#closed-count"), String(closed + 1));
  await press(reader, "Reopen issue");
  await expectText(writer.locator("#detail-state"), "Open");
});

test("the page is stale while the server is dead, and right after a restart", async (t) => {
  const server = await start(t, "demo", "--paused");
  const page = await open(t, server.url);
  const fresh = await titles(page);
  await createIssue(page, "Lost with its database");
  await page.locator("#reply-body").fill("half a thou");

  await server.kill();
  await expectText(page.locator("#status"), "Stale");
  await page.getByRole("alert").getByText("may be out of date").waitFor();
  assert.equal((await titles(page))[0], "Lost with its database");

  await server.restart();
  await expectText(page.locator("#status, #banner"), "Live", "");
  await expectText(page.locator("#issues .title"), ...fresh);
  await expectText(page.locator("#detail-title"), "There is no issue #2001.");
  assert.equal(await page.locator("#reply-body").inputValue(), "half a thou");
  await createIssue(page, "Written after the restart");
});

test("typing and focus survive the team's writes", async (t) => {
  const { url } = await start(t, "demo", "--paused", "--interval", "20ms");
  const page = await open(t, url);
  const teamWrites = async (): Promise<void> => {
    const highlights = await countHighlights(page.locator("#issues"));
    await eventually(async () => (await highlights()) >= 10, true);
  };
  const input = page.locator("#reply-body");
  await page.locator("#issues a").first().click();
  await press(page, "Resume team");

  await input.pressSequentially("half thought");
  for (let i = 0; i < "thought".length; i++) await page.keyboard.press("ArrowLeft");
  await teamWrites();
  await page.keyboard.type("a ");
  assert.equal(await input.inputValue(), "half a thought");

  await page.locator("#issues a").nth(12).focus();
  await teamWrites();
  assert.equal(await page.locator("#issues a:focus").count(), 1);

  const address = page.url();
  await page.goto(`${url}/#/issue/1`);
  await eventually(() => input.inputValue(), "");
  await page.goto(address);
  await eventually(() => input.inputValue(), "half a thought");
  await press(page, "Pause team");
  await expectText(page.locator("#pause"), "Resume team");
});

test("filters and show more change the list, and the inspector opens on it", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  const page = await open(t, url);
  const first = await titles(page);
  await press(page, "Show more");
  await eventually(() => page.locator("#issues li").count(), 2 * first.length);

  await page.getByRole("button", { name: /^Closed/ }).click();
  await page.getByRole("button", { name: /^docs/ }).click();
  await expectText(page.locator("#issues li:has(.closed) .label"), ...first.map(() => "docs"));
  await page.getByLabel("Search issues").fill("no such title");
  await page.getByText("No issues match.").waitFor();
  await page.getByLabel("Search issues").fill("BILLING");
  const found = await titles(page);
  assert.ok(found.every((title) => title.includes("billing")));

  const [inspector] = await Promise.all([page.context().waitForEvent("page"), page.getByRole("link", { name: "Inspector" }).click()]);
  await expectText(inspector.locator("#rows td:nth-child(2)"), ...found.map((title) => title.replace("billing", "\u0001billing\u0002")));
  await expectText(inspector.locator("#mode"), "incremental");
  await inspector.locator("#graph .detail", { hasText: "i.label =" }).first().waitFor(); // the plan is that for these parameters
});

test("a query that fails says so until it works again", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  const page = await open(t, url);
  const before = await titles(page);
  await exec(page, url, "ALTER TABLE comment RENAME TO away");
  await page.getByText(/The query issues fails.*no such table: comment/).waitFor();
  await exec(page, url, "ALTER TABLE away RENAME TO comment");
  await expectText(page.locator("#failures li"));
  assert.deepEqual(await titles(page), before);
});

test("a narrow screen shows the list or an issue, by keyboard alone", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  const page = await open(t, url);
  await page.setViewportSize({ width: 360, height: 700 });
  const [title = ""] = await titles(page);
  assert.equal(await overflowsSideways(page), false);

  await page.locator("#new-issue").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expectText(page.locator("#detail:focus #detail-title"), title);
  assert.equal(await page.locator("#issues").isVisible(), false);
  assert.equal(await overflowsSideways(page), false);
  await page.keyboard.press("Escape");
  await expectText(page.locator("#issues a:focus .title"), title);
});

test("a double click acts once, whatever comes to lie under the pointer", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  const page = await open(t, url);
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  await page.locator("#issues a").first().click();
  await page.locator("#detail-state:not(:empty)").waitFor();
  await doubleClick(button("Close issue"), () => button("Reopen issue").waitFor());
  await comment(page, "After it");
  await page.locator("#comments li:not(.pending)", { hasText: "After it" }).waitFor();
  await expectText(page.locator("#detail-state"), "Closed by otter");

  await press(page, "New issue");
  await page.getByLabel("Title", { exact: true }).fill("Once");
  await doubleClick(button("Create issue"), () => expectText(page.locator("#detail-title"), "Once"));
  await page.locator("#reply-body").fill("Only once");
  await doubleClick(button("Comment"), () => expectText(page.locator("#comments .prose"), "Only once"));
  await expectText(page.locator("#detail-title, #comments .prose"), "Once", "Only once");

  await doubleClick(page.getByRole("button", { name: /^docs/ }), () => page.locator("#labels [aria-pressed=true]").waitFor());
  assert.equal(await page.locator("#labels [aria-pressed=true]").count(), 1);
  await doubleClick(button("Resume team"), () => button("Pause team").waitFor());
  await comment(page, "After it");
  await page.locator("#comments li:not(.pending)", { hasText: "After it" }).waitFor();
  await expectText(page.locator("#pause"), "Pause team");
});

test("a pending save leaves newer typing alone", async (t) => {
  const { link, page } = await behindSlowLink(t);
  const [input, title] = [page.locator("#reply-body"), page.getByLabel("Title", { exact: true })];
  const release = link.hold("server");
  await comment(page, "milk");
  await comment(page, "eggs");
  await input.fill("milk again");
  await press(page, "New issue");
  await title.fill("First");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await press(page, "New issue");
  await title.fill("Second");
  release();

  await page.locator("#issues").getByText("#2002").waitFor();
  assert.deepEqual([await title.inputValue(), await title.isVisible()], ["Second", true]);
  await page.goto(`${link.url}/#/issue/2001`);
  await expectText(page.locator("#comments li:not(.pending) .prose"), "milk", "eggs");
  assert.equal(await input.inputValue(), "milk again");
});

test("a refused write is taken back, says what it was, and can be tried again", async (t) => {
  const { url, link, page } = await behindSlowLink(t);
  await exec(page, url, "CREATE TRIGGER hush BEFORE INSERT ON comment BEGIN SELECT RAISE(ABORT, 'no comments today'); END");
  const release = link.hold("server");
  await comment(page, markup);
  await page.locator("#issues a").nth(1).click();
  await page.locator("#reply-body").fill("About another issue");
  release();

  await page.getByText("no comments today").waitFor();
  assert.equal(await page.locator("#detail").getByText("no comments today").count(), 0);
  await expectText(page.locator("#unsaved p"), "Your comment on #2001 was not saved: no comments today", markup);
  await expectText(page.locator("#feed .pending"));
  await exec(page, url, "DROP TRIGGER hush");
  await press(page, "Try again");
  await expectText(page.locator("#feed li:first-child:not(.pending) :is(.prose, .source)"), markup, "#2001 Mine");
  await expectText(page.locator("#unsaved li"));
  assert.equal(await page.locator("#reply-body").inputValue(), "About another issue");
});

test("changes appear before the server has them, and once after a lost answer", async (t) => {
  const { url, link, page } = await behindSlowLink(t);
  const closed = Number(await page.locator("#closed-count").textContent());
  const [, next = ""] = await titles(page);
  const [toServer, toBrowser] = [link.hold("server"), link.hold("browser")];
  const shown = async (): Promise<void> => {
    await expectText(page.locator("#detail-state, #comments .prose, #feed li:first-child .prose"), "Closed by otter", "Done", "Done");
    await expectText(page.locator("#closed-count, #issues li:nth-child(-n+2) .title"), String(closed + 1), "Another", next);
  };
  await comment(page, "Done");
  await press(page, "Close issue");
  await press(page, "New issue");
  await page.getByLabel("Title", { exact: true }).fill("Another");
  await press(page, "Create issue");
  await page.locator("#reply-body").focus();
  await shown();
  assert.equal(await page.locator(".pending").count(), 3);

  toServer();
  const other = await open(t, `${url}/#/issue/2002`);
  await expectText(other.locator("#detail-title"), "Another");
  link.cut();
  toBrowser();
  await expectText(page.locator(".pending"));
  await shown();
});

test("replies are threaded, in the same order before and after they are saved", async (t) => {
  const { url, link, page } = await behindSlowLink(t);
  const reply = async (to: string, text: string): Promise<void> => {
    await page.locator("#comments li", { hasText: to }).getByRole("button", { name: "Reply" }).click();
    await page.keyboard.type(text);
    await page.keyboard.press("Control+Enter");
  };
  const outline = (tab: Page) => () =>
    tab.locator("#comments .prose").evaluateAll((texts) => texts.map((text) => `${text.closest("li")?.ariaLevel} ${text.textContent}`));
  const want = ["1 oak", "2 acorn", "3 sapling", "2 leaf", "1 pine"];
  await comment(page, "oak");
  await page.locator("#comments li:not(.pending)").waitFor();
  const release = link.hold("server");
  await comment(page, "pine");
  await reply("oak", "acorn");
  await reply("oak", "leaf");
  await reply("acorn", "sapling");
  await eventually(outline(page), want);
  release();
  await eventually(outline(await open(t, `${url}/#/issue/2001`)), want);
  await expectText(page.locator(".pending"));
  await eventually(outline(page), want);
  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await overflowsSideways(page), false);
});

test("search is live, finds words in any order, and takes any text", async (t) => {
  const { url } = await start(t, "demo", "--paused");
  const [writer, page] = [await open(t, url), await open(t, url)];
  const search = page.getByLabel("Search issues");
  await search.fill("zebr cafe");
  await page.getByText("No issues match.").waitFor();
  const title = `Café "NOT" o'clock ${markup}`;
  await createIssue(writer, title, "Seen near a zebra.");
  await expectText(page.locator("#issues mark"), "Café", "zebra");

  const found = [`zebra "`, `"NOT" zebra`, "NOT zebra", "-zebra*", "(zebra", "^zebra +", "o'clock", "near(a zebra)", "zebra \0", markup];
  const missed = [`"`, "*", "title:zebra", "zebra OR billing", "zebra AND", "{title}: cafe", "🦓 \ud800x", "a ".repeat(98) + "qq"];
  for (const [i, text] of found.entries()) {
    await search.fill(missed[i % missed.length] ?? "");
    await expectText(page.locator("#issues .title, #failures li"));
    await search.fill(text);
    await expectText(page.locator("#issues .title, #failures li"), title);
  }
  await exec(page, url, "UPDATE issue SET title = 'Renamed' WHERE id = 2001");
  await page.getByText("No issues match.").waitFor();
});
