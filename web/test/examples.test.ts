// The programs in examples/, as their users see them.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { eventually, expectText, markup, open, overflowsSideways, press } from "./browser.ts";
import { expectStatus, random, tree, typing } from "./live.ts";
import { mock } from "./mock.ts";
import { startExample } from "./server.ts";

type Fields = Record<string, string | number>;

async function live(t: TestContext, url: string, expected?: RegExp): Promise<Page> {
  const page = await open(t, url, expected);
  await expectStatus(page, "live");
  return page;
}

async function post(url: string, fields: Fields): Promise<number> {
  const body = new URLSearchParams(Object.entries(fields).map(([name, value]) => [name, String(value)]));
  const response = await fetch(url, { method: "POST", headers: { "Freshet-Script": "1" }, body });
  await response.text();
  return response.status;
}

const titles = (page: Page): Promise<string[]> => page.locator("li [name=title]").evaluateAll((fields: HTMLInputElement[]) => fields.map(({ value }) => value));

async function add(page: Page, title: string): Promise<void> {
  await page.getByLabel("New todo").fill(title);
  await press(page, "Add");
  await eventually(() => page.getByLabel("New todo").inputValue(), "");
}

test("two tabs stay in step, and another user's does not change", async (t) => {
  const { url } = await startExample(t, "todo");
  const [one, two, heron] = await Promise.all([live(t, url), live(t, url), live(t, `${url}/?user=heron`)]);
  const changes = await heron.evaluateHandle(() => {
    const seen: MutationRecord[] = [];
    new MutationObserver((records) => seen.push(...records)).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    return seen;
  });
  await add(one, "swim");
  await add(two, markup);
  await press(one, "Done: swim");
  for (const page of [one, two]) {
    await eventually(() => titles(page), [markup, "swim"]);
    await expectText(page.locator("#remaining, #empty"), "1 remaining");
  }
  await two.locator("summary").last().click();
  await two.getByLabel("Title").last().fill("  dive ");
  await two.keyboard.press("Enter");
  await one.getByRole("button", { name: "Delete" }).first().click();
  for (const page of [one, two]) await eventually(() => titles(page), ["dive"]);
  assert.equal(await changes.evaluate((seen) => seen.length), 0);

  await one.getByRole("link", { name: "heron" }).click();
  await expectText(one.locator("#empty"), "Nothing to do yet.");
  await one.goBack();
  await add(two, "float");
  await eventually(() => titles(one), ["float", "dive"]);
});

test("a tick from a tab that is behind does not undo another's", async (t) => {
  const { url } = await startExample(t, "todo");
  await post(url, { command: "add", title: "swim" });
  const [one, behind] = [await live(t, url), await open(t, url, undefined, { javaScriptEnabled: false })];
  await press(one, "Done: swim");
  await expectText(one.locator("#remaining"), "0 remaining");
  await press(behind, "Done: swim");
  await behind.getByText("0 remaining").waitFor();
});

test("long titles wrap on a phone", async (t) => {
  const { url } = await startExample(t, "todo");
  for (const title of ["swim up the river ".repeat(11), "w".repeat(200)]) await post(url, { command: "add", title });
  const page = await live(t, url);
  await page.setViewportSize({ width: 320, height: 640 });
  const clipped = await page.locator("summary").evaluateAll((all) => all.map((title) => title.scrollWidth > title.clientWidth));
  assert.deepEqual(clipped, [false, false]);
  assert.equal(await overflowsSideways(page), false);
});

for (const javaScriptEnabled of [true, false]) {
  test(`a post as long as its field allows is taken, line breaks and all, with JavaScript ${javaScriptEnabled ? "on" : "off"}`, async (t) => {
    const { url } = await startExample(t, "feed");
    const page = await open(t, url, undefined, { javaScriptEnabled });
    await page.getByLabel("New post").focus();
    await page.keyboard.insertText("é\nbc".repeat(100));
    const text = await page.getByLabel("New post").inputValue();
    assert.equal(text.length, 280);
    await press(page, "Post");
    await page.getByText("1 post").waitFor();
    assert.equal(await page.locator("article p").textContent(), text);
    assert.equal(await post(url, { command: "post", text: `${text}d` }), 422);
  });
}

test("a title as long as its field allows is taken", async (t) => {
  const { url } = await startExample(t, "todo");
  const page = await live(t, url);
  await add(page, "水".repeat(300));
  await eventually(() => titles(page), ["水".repeat(200)]);
  assert.equal(await page.getByLabel("Title").getAttribute("maxlength"), "200");
  assert.equal(await post(url, { command: "add", title: "水".repeat(201) }), 422);
});

test("half-typed input survives a patch, a move and a restart", async (t) => {
  const server = await startExample(t, "todo");
  for (const title of ["swim", "eat"]) await post(server.url, { command: "add", title });
  const page = await live(t, server.url);
  const field = page.locator("li [value=swim]");
  await page.getByLabel("New todo").fill("dra");
  await page.locator("summary").first().click();
  await field.fill("swim fa");
  await page.keyboard.press("Shift+ArrowLeft");
  async function expectKept(...want: string[]): Promise<void> {
    await eventually(() => titles(page), want);
    assert.deepEqual([await typing(field), await typing(page.getByLabel("New todo"))], ["swim f[a]", "dra"]);
  }
  await post(server.url, { command: "add", title: "nap" });
  await expectKept("swim fa", "eat", "nap");
  await post(server.url, { command: "tick", id: 1 });
  await expectKept("eat", "nap", "swim fa");
  await post(server.url, { command: "untick", id: 1 });
  await expectKept("swim fa", "eat", "nap");

  await server.kill();
  await expectStatus(page, "stale");
  assert.ok(await page.getByText("may be out of date").isVisible());
  await page.keyboard.press("Enter");
  await page.getByText("unknown whether").waitFor();
  await server.restart();
  await post(server.url, { command: "tick", id: 1 });
  await expectKept("eat", "nap", "swim fa");
  await expectStatus(page, "live");
  await expectText(page.locator("[data-freshet-banner]"));
});

test("SIGKILL in a burst of commands loses none that was acknowledged", async (t) => {
  const server = await startExample(t, "todo");
  const page = await live(t, server.url);
  const acknowledged: string[] = [];
  let killed: Promise<void> | undefined;
  await Promise.all(
    Array.from({ length: 8 }, async (_, writer) => {
      for (let n = 0; ; n++) {
        const title = `${writer}-${n}`;
        if ((await post(server.url, { command: "add", title }).catch(() => 0)) !== 204) return;
        if (acknowledged.push(title) === 100) killed = server.kill();
      }
    }),
  );
  assert.ok(killed);
  await killed;
  await expectStatus(page, "stale");
  await server.restart();
  await expectStatus(page, "live");
  const shown = await titles(page);
  assert.deepEqual(acknowledged.filter((title) => !shown.includes(title)), []);
  assert.equal(new Set(shown).size, shown.length);
});

test("a rejection is shown, and the input is kept", async (t) => {
  const { url } = await startExample(t, "todo");
  const page = await live(t, url, /status of 422/);
  await page.getByLabel("New todo").fill("  ");
  await press(page, "Add");
  await expectText(page.locator("[data-freshet-error]"), "A todo needs a title.");
  assert.equal(await page.getByLabel("New todo").inputValue(), "  ");
  await add(page, "swim");
  await expectText(page.locator("[data-freshet-error]"), "");

  await post(`${url}/?user=heron`, { command: "add", title: "wade" });
  await page.locator("[name=id]").last().evaluate((id: HTMLInputElement) => (id.value = "2"));
  await press(page, "Delete");
  await expectText(page.locator("[data-freshet-notice]"), "That todo is not yours.Dismiss");
});

test("a form on another site is refused", async (t) => {
  const { url } = await startExample(t, "todo");
  const site = await mock(t, `<form method=post action="${url}"><input name=title value=x><button name=command value=add>Add</button></form>`);
  const page = await open(t, site.url.replace("127.0.0.1", "localhost"), /status of 40[34]/, { other: url });
  await press(page, "Add");
  await page.getByText("A command must come from this site.").waitFor();
  await page.waitForLoadState();
  assert.match(await (await fetch(url)).text(), /Nothing to do yet/);
});

test("the page works with no JavaScript", async (t) => {
  const { url } = await startExample(t, "todo");
  const page = await open(t, `${url}/?user=heron`, undefined, { javaScriptEnabled: false });
  for (const title of ["wade", "fish"]) await add(page, title);
  await press(page, "Done: wade");
  await page.getByText("1 remaining").waitFor();
  await page.waitForLoadState();
  assert.deepEqual(await titles(page), ["fish", "wade"]);
  assert.equal(page.url(), `${url}/?user=heron`);
});

const words = ["reed", markup, "a & b", "two\nlines", "<!--]-->", "水 🦦", ""];
const workloads: Record<string, { flags: string[]; command: (pick: (n: number) => number, step: number) => Fields }> = {
  todo: {
    flags: [],
    command: (pick, step) => ({
      command: ["add", "add", "tick", "untick", "rename", "delete"][pick(6)] ?? "",
      id: 1 + pick(1 + (step >> 2)),
      title: words[pick(words.length)] ?? "",
    }),
  },
  feed: { flags: [], command: (pick) => ({ command: "post", text: words[pick(words.length)] ?? "" }) },
  dashboard: {
    flags: ["-every", "0"],
    command: (pick) => ({ command: "order", product: ["Clams", "Reeds", "Trout", "Willow", "Gravel"][pick(5)] ?? "", quantity: pick(30) }),
  },
};

for (const [name, { flags, command }] of Object.entries(workloads)) {
  test(`after random commands, the ${name} page equals a fresh load`, async (t) => {
    const pick = random((message) => t.diagnostic(message));
    const { url } = await startExample(t, name, ...flags);
    const page = await live(t, url);
    const first = await tree(page);
    for (let step = 1; step <= 200; step++) {
      assert.ok([204, 422].includes(await post(`${url}/?user=${pick(4) ? "otter" : "heron"}`, command(pick, step))));
      if (step % 40 === 0) await eventually(() => tree(page), await tree(page, await (await fetch(url)).text()));
    }
    assert.notDeepEqual(await tree(page), first);
    await expectText(page.locator("[data-freshet-banner]"));
  });
}
