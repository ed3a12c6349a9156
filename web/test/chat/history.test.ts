// Server rendering, and scrolling through a long room.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Locator, Page } from "playwright-core";
import { eventually, expectText, markup, open } from "../browser.ts";
import { addHistory, startApp } from "./app.ts";
import * as user from "./user.ts";

const { bodies, enter, expectMessages, expectStatus, field, message } = user;

const old = (first: number, last: number): string[] => Array.from({ length: last - first + 1 }, (_, i) => `old ${first + i}`);

const inSight = (item: Locator): Promise<boolean> =>
  item.evaluate((element) => {
    const { left, top, bottom } = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 2, y)));
  });

const topOf = (item: Locator): Promise<number> => item.evaluate((element) => element.getBoundingClientRect().top);

/** Scrolls a message to the top of the list, and returns where it is before anything can be loaded. */
const scrollTo = (item: Locator): Promise<number> =>
  item.evaluate((element) => {
    element.scrollIntoView();
    return element.getBoundingClientRect().top;
  });

async function expectInPlace(item: Locator, top: number): Promise<void> {
  const moved = (await topOf(item)) - top;
  assert.ok(Math.abs(moved) <= 1, `it moved by ${moved} pixels`);
}

/** Reloads a page, and runs `meanwhile` while its script is held up. */
async function reloadSlowly(page: Page, meanwhile: () => Promise<void>): Promise<void> {
  const asked = new Promise<() => Promise<void>>((resolve) => {
    void page.route("**/main.js", (route) => resolve(() => route.continue()));
  });
  await page.reload({ waitUntil: "commit" });
  const deliver = await asked;
  await field(page, "Message").waitFor();
  await meanwhile();
  await deliver();
  await expectStatus(page, "live");
  await page.unrouteAll();
}

test("a long room", async (t) => {
  const app = await startApp(t);
  const [otter, heron] = await user.meet(t, app.url);
  addHistory(app, 260);
  await enter(otter, "Message", `</script>"${markup}`);
  const firstPage = [...old(212, 260), `</script>"${markup}`];
  await expectMessages(heron, ...firstPage);

  await t.test("with JavaScript off, the page has its messages, and the newest is in sight", async (t) => {
    const page = await open(t, otter.url(), undefined, { javaScriptEnabled: false });
    await user.signIn(page, "heron", "Sign in");
    await user.expectRooms(page, "river");
    await expectText(bodies(page), ...firstPage);
    assert.ok(await inSight(bodies(page).last()));
  });

  await t.test("hydration removes, hides and moves nothing, and keeps what was typed", async () => {
    let changes = (): Promise<string[]> => assert.fail("nothing was observed");
    let top = NaN;
    await reloadSlowly(heron, async () => {
      await field(heron, "Message").fill("early");
      top = await topOf(message(heron, "old 255"));
      const seen = await heron.evaluateHandle(() => {
        const seen: string[] = [];
        new MutationObserver((records) => seen.push(...records.map((each) => each.attributeName ?? each.target.nodeName))).observe(
          document.body,
          { subtree: true, childList: true, characterData: true, attributes: true },
        );
        return seen;
      });
      changes = () => seen.jsonValue();
    });
    await heron.locator("time:not(:empty)").last().waitFor();
    // Times are filled in, in the reader's own zone, and the draft becomes its field's default.
    assert.deepEqual((await changes()).filter((change) => !["TIME", "TEXTAREA"].includes(change)), ["data-status"]);
    await expectInPlace(message(heron, "old 255"), top);
    assert.equal(await field(heron, "Message").inputValue(), "early");
  });

  await t.test("what is written between rendering and hydration arrives", async () => {
    await reloadSlowly(heron, async () => {
      await enter(otter, "Message", "meanwhile");
      await expectMessages(otter, ...firstPage.slice(1), "meanwhile");
    });
    await expectMessages(heron, ...firstPage.slice(1), "meanwhile");
  });

  await t.test("the newest message comes into sight for a reader at the bottom", async () => {
    await enter(otter, "Message", "one\ntwo\nthree");
    for (const page of [otter, heron]) assert.ok(await inSight(message(page, "one two three")));
  });

  await t.test("a reader who has scrolled up stays in place, until they write", async () => {
    const top = await scrollTo(message(heron, "old 230"));
    await enter(otter, "Message", "below the fold");
    assert.ok(!(await inSight(message(heron, "below the fold"))));
    await expectInPlace(message(heron, "old 230"), top);
    await enter(heron, "Message", "mine");
    assert.ok(await inSight(message(heron, "mine")));
  });

  await t.test("scrolling up reaches the first message, with no jump, gap or repeat", async () => {
    for (let oldest = 216; oldest > 1; oldest -= 50) {
      const item = message(heron, `old ${oldest}`);
      await expectText(bodies(heron).first(), `old ${oldest}`);
      const top = await scrollTo(item);
      await message(heron, `old ${oldest - 1}`).waitFor();
      await expectInPlace(item, top);
    }
    await eventually(async () => (await bodies(heron).allTextContents()).slice(0, 260), old(1, 260));
    await heron.getByText("This is the start of the room.").waitFor();
  });
});
