// Rooms, members and refusals.
import assert from "node:assert/strict";
import { test } from "node:test";
import { expectText, markup, overflowsSideways, press } from "../browser.ts";
import { startApp } from "./app.ts";
import * as user from "./user.ts";

const { createRoom, enter, expectMembers, expectMessages, expectOpen, expectRooms, field, openRoom } = user;

test("rooms and their members", async (t) => {
  const { url } = await startApp(t);
  const [otter, heron] = await Promise.all([user.signUp(t, url, "otter"), user.signUp(t, url, "heron ")]);

  await t.test("a new room opens, and the next invitation is to it alone", async () => {
    await createRoom(otter, "diary");
    await enter(otter, "Message", "private");
    await createRoom(otter, "river");
    await enter(otter, "Name", "heron");
    await expectRooms(heron, "river");
    await heron.goto(otter.url());
    await user.expectStatus(heron, "live");
    await expectOpen(heron, "river");
    await expectMessages(heron);
  });

  await t.test("being invited elsewhere leaves the room and the draft as they are", async () => {
    await field(heron, "Message").fill("half a thou");
    await openRoom(otter, "diary");
    await enter(otter, "Name", "heron");
    await expectRooms(heron, "diary", "river");
    await expectOpen(heron, "river");
    await heron.keyboard.type("ght");
    assert.equal(await field(heron, "Message").inputValue(), "half a thought");
  });

  await t.test("Back and Forward go through the rooms, and each keeps its draft", async () => {
    await openRoom(heron, "diary");
    await expectMessages(heron, "private");
    assert.equal(heron.url(), otter.url());
    assert.equal(await field(heron, "Message").inputValue(), "");
    await heron.goBack();
    await expectOpen(heron, "river");
    assert.equal(await field(heron, "Message").inputValue(), "half a thought");
    await heron.goForward();
    await expectOpen(heron, "diary");
  });

  await t.test("a removed member loses the messages and the box, and keeps their draft", async () => {
    await field(heron, "Message").fill("but wait");
    await press(otter, "Remove heron");
    await heron.getByText("You are not a member of this room.").waitFor();
    await expectRooms(heron, "river");
    await expectText(heron.locator("main :is(textarea, li)"));
    await expectText(heron.locator("main blockquote"), "but wait");
  });

  await t.test("a name with a trailing space can be invited", async () => {
    await enter(otter, "Name", "Heron ");
    await expectMessages(heron, "private");
    await expectMembers(heron, "heron", "otter");
  });

  await t.test("a refusal says why, takes the edit back, and returns the text to its field", async () => {
    for (const [label, text, reason] of [
      ["Name", "nobody", "Nobody has that name."],
      ["Name", "heron", "They are in this room already."],
      ["Message", "x".repeat(2001), "A message has 1 to 2,000 characters."],
      ["New room", "x".repeat(41), "A room's name has 1 to 40 characters."],
    ] as const) {
      await enter(otter, label, text);
      await expectText(field(otter, label).locator("..").getByRole("alert"), reason);
      assert.equal(await field(otter, label).inputValue(), text);
    }
    await expectOpen(otter, "diary");
    await expectRooms(otter, "diary", "river");
    await expectMembers(otter, "heron", "otter");
    await expectMessages(otter, "private");
  });

  await t.test("on a phone, everything is in reach and nothing overflows", async () => {
    await otter.setViewportSize({ width: 360, height: 640 });
    await enter(otter, "Message", markup + "w".repeat(200));
    await expectMessages(heron, "private", markup + "w".repeat(200));
    assert.equal(await overflowsSideways(otter), false);
    await press(otter, "Members");
    await press(otter, "Remove heron");
    await expectRooms(heron, "river");
    await otter.keyboard.press("Escape");
    await openRoom(otter, "‹ Rooms");
    await openRoom(otter, "river");
    await field(otter, "Message").waitFor();
  });
});
