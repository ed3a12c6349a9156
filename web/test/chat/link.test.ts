// The chat over a link with 300 ms of delay each way.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { eventually, expectText, press } from "../browser.ts";
import { startApp } from "./app.ts";
import { slowLink } from "./link.ts";
import * as user from "./user.ts";

const { bodies, enter, expectMembers, expectMessages, expectOpen, expectRefusals, expectRooms, expectStatus, field, message } = user;

/** Records every state of the list of messages from now on, and counts the elements that leave it. */
async function record(page: Page) {
  const seen = await page.locator(".history").evaluateHandle((history) => {
    const seen = { states: [] as string[][], removed: 0 };
    new MutationObserver((changes) => {
      seen.states.push([...history.querySelectorAll("li > p")].map((body) => body.textContent));
      seen.removed += changes.flatMap((change) => [...change.removedNodes]).filter((node) => /^(LI|OL|DIV)$/.test(node.nodeName)).length;
    }).observe(history, { subtree: true, childList: true, characterData: true });
    return seen;
  });
  return () => seen.jsonValue();
}

test("over a slow link", async (t) => {
  const app = await startApp(t);
  const [ottersLink, heronsLink] = [await slowLink(t, app.url), await slowLink(t, app.url)];
  const [otter, heron] = await user.meet(t, ottersLink.url, heronsLink.url);

  await t.test("a message appears before the server has it, and typing on starts the next", async () => {
    const release = ottersLink.hold("server");
    await field(otter, "Message").focus();
    await otter.keyboard.type("hello\nhow are you");
    await expectText(otter.locator(".pending p"), "hello");
    assert.equal(await field(otter, "Message").inputValue(), "how are you");
    await otter.keyboard.type("\noops\n");
    release();
    for (const page of [otter, heron]) await expectMessages(page, "hello", "how are you", "oops");
  });

  await t.test("so does every other write", async () => {
    const release = ottersLink.hold("server");
    await message(otter, "oops").getByText("Edit").click();
    await press(otter, "Delete");
    await message(otter, "hello").getByText("Edit").click();
    await otter.keyboard.type("!\n");
    await expectText(bodies(otter), "hello!", "how are you");
    await enter(otter, "New room", "bank");
    await expectOpen(otter, "bank");
    await enter(otter, "Name", "heron");
    await expectMembers(otter, "heron", "otter");
    await press(otter, "Remove heron");
    await expectMembers(otter, "otter");
    await enter(otter, "Name", "heron");
    release();
    await expectRooms(heron, "bank", "river");
    await user.openRoom(otter, "river");
    for (const page of [otter, heron]) await expectMessages(page, "hello!", "how are you");
    await message(heron, "hello!").getByText("edited").waitFor();
  });

  await t.test("as two type fast and sockets are cut, no message repeats, vanishes or moves", async () => {
    const records = [await record(otter), await record(heron)];
    const typed = { otter: [] as string[], heron: [] as string[] };
    async function type(page: Page, name: keyof typeof typed): Promise<void> {
      await field(page, "Message").focus();
      for (let i = 0; i < 5; i++) {
        const text = `${name} ${typed[name].length}`;
        typed[name].push(text);
        await page.keyboard.type(`${text}\n`);
      }
    }
    const bothType = () => Promise.all([type(otter, "otter"), type(heron, "heron")]);

    await bothType();
    // Otter's messages are committed, and the answers are lost.
    const release = ottersLink.hold("browser");
    await bothType();
    await message(heron, "otter 9").waitFor();
    ottersLink.cut();
    release();
    await bothType();
    // Heron's are lost on their way.
    heronsLink.cut();
    await expectStatus(heron, "stale");
    await bothType();

    const count = 2 + typed.otter.length + typed.heron.length;
    await eventually(() => otter.locator(".history li:not(.pending)").count(), count);
    const final = await bodies(otter).allTextContents();
    await expectMessages(heron, ...final);
    for (const [name, texts] of Object.entries(typed)) assert.deepEqual(final.filter((text) => text.startsWith(name)), texts);
    assert.match(app.sql("SELECT count(*) FROM messages;"), new RegExp(`^ *${count}$`, "m"));
    for (const read of records) {
      const { states, removed } = await read();
      assert.equal(removed, 0);
      assert.deepEqual(states.at(-1), final);
      states.forEach((state, i) => {
        const soFar = new Set([...(states[i - 1] ?? []), ...state]);
        assert.deepEqual(state, final.filter((text) => soFar.has(text)));
      });
    }
  });

  await t.test("refused text is kept apart from what was typed since", async () => {
    const release = heronsLink.hold("server");
    await enter(heron, "Message", "x".repeat(2001));
    await heron.keyboard.type("and also");
    release();
    await expectText(heron.locator(".notices blockquote"), "x".repeat(2001));
    assert.equal(await field(heron, "Message").inputValue(), "and also");
    await press(heron, "Dismiss");
  });

  await t.test("a message that crosses its author's removal is refused, and its text is kept", async () => {
    const release = heronsLink.hold("server");
    await enter(heron, "Message", "too late");
    await press(otter, "Remove heron");
    await expectRooms(heron, "bank");
    release();
    await expectRefusals(heron, "Only the room's members can write in it.");
    await expectText(heron.locator(".notices blockquote"), "too late");
  });
});
