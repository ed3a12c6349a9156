// examples/notes, as its users see it.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { eventually, expectText, markup, open, overflowsSideways, press } from "./browser.ts";
import { expectStatus, tree, typing } from "./live.ts";
import { startExample } from "./server.ts";

async function enter(page: Page, button: string, name: string, password = "wet stones"): Promise<void> {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(password);
  await press(page, button);
}

async function signUp(t: TestContext, url: string, name: string, expected?: RegExp): Promise<Page> {
  const page = await open(t, url, expected);
  await enter(page, "Sign up", name);
  await expectStatus(page, "live");
  return page;
}

async function write(page: Page, ...texts: string[]): Promise<void> {
  for (const text of texts) {
    const response = await page.request.post(page.url(), { form: { command: "write", text }, headers: { "Freshet-Script": "1" } });
    assert.equal(response.status(), 204);
  }
}

const expectNotes = (page: Page, ...texts: string[]): Promise<void> => eventually(() => page.locator("article > p").allTextContents(), texts);

/** The texts "reed from" down to "reed to". */
const reeds = (from: number, to: number): string[] => Array.from({ length: from - to + 1 }, (_, i) => `reed ${from - i}`);

test("a note is seen and discussed only while it is shared", async (t) => {
  const { url } = await startExample(t, "notes");
  const [otter, heron] = [await signUp(t, url, "otter", /status of 422/), await signUp(t, url, "heron")];
  await otter.getByLabel("New note").fill(markup);
  await press(otter, "Add");
  await expectText(otter.locator("article > p"), markup);
  await write(heron, "wade");
  await expectNotes(heron, "wade");

  await otter.getByText("Share or delete").click();
  await otter.getByLabel("Reader").fill("hero");
  await press(otter, "Share");
  await otter.getByText("Nobody has that name").waitFor();
  await otter.getByLabel("Reader").fill("heron");
  await press(otter, "Share");
  await expectText(heron.locator("small"), "By heron", "By otter, shared with heron");

  await otter.getByLabel("Comment").fill("half a th");
  await heron.getByLabel("Comment").last().fill(markup);
  await heron.keyboard.press("Enter");
  for (const page of [otter, heron]) await expectText(page.locator("li"), `heron ${markup}`);
  assert.equal(await typing(otter.getByLabel("Comment")), "half a th[]");

  await otter.getByLabel("Reader").fill("heron");
  await press(otter, "Unshare");
  await expectNotes(heron, "wade");
  await press(otter, "Delete");
  await otter.getByText("No notes.").waitFor();
});

test("search as one types, paging, Back and Forward all patch one document", async (t) => {
  const { url } = await startExample(t, "notes");
  const page = await signUp(t, url, "otter");
  await write(page, ...reeds(12, 1).reverse(), "willow");
  await page.getByLabel("New note").fill("a draft");
  const search = page.getByLabel("Search");
  async function expectPage(query: string, typed: string, ...texts: string[]): Promise<void> {
    await expectNotes(page, ...texts);
    await eventually(async () => [new URL(page.url()).search, await search.inputValue()], [query, typed]);
    assert.equal(await page.getByLabel("New note").inputValue(), "a draft");
    assert.deepEqual(await tree(page), await tree(page, await (await page.request.get(page.url())).text()));
  }

  await search.pressSequentially('"wi');
  await expectPage("?q=%22wi", '"wi', "willow");
  await write(page, "pebble", "wind");
  await expectPage("?q=%22wi", '"wi', "wind", "willow");
  await search.pressSequentially("x (");
  await page.getByText("No notes match.").waitFor();
  assert.equal(await typing(search), '"wix ([]');
  await search.fill("re");
  await expectPage("?q=re", "re", ...reeds(12, 3));
  await page.getByRole("link", { name: "Older" }).click();
  await expectPage("?q=re&before=3", "re", ...reeds(2, 1));
  await expectText(page.getByRole("link"), "Newest");

  await page.goBack();
  await expectPage("?q=re", "re", ...reeds(12, 3));
  await page.goBack();
  await expectPage("", "", "wind", "pebble", "willow", ...reeds(12, 6));
  await page.goForward();
  await expectPage("?q=re", "re", ...reeds(12, 3));
  await page.goForward();
  await expectPage("?q=re&before=3", "re", ...reeds(2, 1));
  await search.pressSequentially("!");
  await expectNotes(page, ...reeds(12, 3));
});

test("signing out shuts the page, and a password opens it again", async (t) => {
  const { url } = await startExample(t, "notes");
  const page = await signUp(t, url, "otter", /status of (403|422)/);
  await write(page, "clams");
  const tab = await page.context().newPage();
  await tab.goto(url);
  await press(page, "Sign out");
  await page.waitForURL(`${url}/signin`);
  await tab.getByLabel("New note").fill("eels");
  await press(tab, "Add");
  await tab.locator("[data-freshet-error]").getByText("You are signed out").waitFor();
  await page.goBack();
  await expectNotes(page);

  await enter(page, "Sign in", "otter", "dry stones");
  await page.getByText("The name or the password is wrong.").waitFor();
  await enter(page, "Sign in", "otter");
  await expectNotes(page, "clams");
});

test("the notes work with no JavaScript, and fit a phone", async (t) => {
  const { url } = await startExample(t, "notes");
  const page = await open(t, url, undefined, { javaScriptEnabled: false });
  await page.setViewportSize({ width: 320, height: 640 });
  await enter(page, "Sign up", "w".repeat(20));
  await page.waitForURL(`${url}/`);
  await write(page, ...reeds(11, 1).reverse());
  await page.getByLabel("New note").focus();
  await page.keyboard.insertText(`${"w".repeat(399)}\n`.repeat(4) + "w".repeat(500));
  const longest = await page.getByLabel("New note").inputValue();
  assert.equal(longest.length, 2000);
  await Promise.all([page.waitForEvent("load"), press(page, "Add")]);
  await expectNotes(page, longest, ...reeds(11, 3));
  assert.equal(await overflowsSideways(page), false);

  await page.getByLabel("Search").fill("reed");
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: "Older" }).click()]);
  await page.getByLabel("Comment").fill("the first");
  await Promise.all([page.waitForEvent("load"), press(page, "Comment")]);
  await expectNotes(page, "reed 1");
  await page.getByRole("listitem").getByText("the first").waitFor();
});
