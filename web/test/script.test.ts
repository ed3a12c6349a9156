// The script of package page, against patches that the examples would never send.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { eventually, expectText, open, press } from "./browser.ts";
import { expectStatus, random, tree, typing, until } from "./live.ts";
import { id, mock, region } from "./mock.ts";

async function live(t: TestContext, body: string, expected?: RegExp, heartbeat?: number) {
  const server = await mock(t, body, heartbeat);
  const page = await open(t, server.url, expected);
  await expectStatus(page, "live");
  return { server, page };
}

const replace = (name: string, html: string) => ({ op: "replace", region: 0, id: id(name), html });

test("random patches give the page that a load would, in every kind of parent", async (t) => {
  const pick = random((message) => t.diagnostic(message));
  const mixed = ["a &lt; b", "<b>x</b>", "<!--note-->", "<p id=p>y</p>", "<p class=c><input name=id> z</p>", "<form><input name=remove><input name=attributes></form>"];
  const parents = [
    { around: "<div>a%b</div>", parts: mixed },
    { around: "<table><tbody>%</tbody></table>", parts: [" ", "<tr><td>1</td></tr>", "<tr class=c><th>2</th><td>3</td></tr>"] },
    { around: "<select>%</select>", parts: ["<option>1</option>", "<option value=2>two</option>", "<optgroup label=g><option>3</option></optgroup>"] },
    { around: "<ul><li>first</li>%</ul>", parts: ["<li>1</li>", "<li><i>2</i></li>", "\n"] },
    { around: "<svg>%</svg>", parts: ["<circle r='1'/>", "<a xlink:href='#a'><text>t</text></a>", "<a></a>", "<linearGradient gradientUnits='userSpaceOnUse'/>"] },
  ].map((parent) => ({ ...parent, rows: [] as [string, string][] }));
  const body = (): string => parents.map(({ around, rows }, n) => around.replace("%", region(n, Object.fromEntries(rows)))).join("");
  const { server, page } = await live(t, body());

  function change({ parts, rows }: (typeof parents)[number], region: number): object {
    const html = (): string => Array.from({ length: pick(4) }, () => parts[pick(parts.length)]).join("");
    const name = id(`r${pick(6)}`);
    const at = rows.findIndex(([other]) => other === name);
    const op = pick(10) === 0 ? "reset" : at < 0 ? "insert" : ["remove", "move", "replace", "replace"][pick(4)];
    if (op === "reset") {
      const names = new Set(Array.from({ length: pick(7) }, () => id(`r${pick(6)}`)));
      rows.splice(0, rows.length, ...Array.from(names, (name): [string, string] => [name, html()]));
      return { op, region, rows };
    }
    const old = at < 0 ? undefined : rows.splice(at, 1)[0];
    if (op === "remove") return { op, region, id: name };
    const row: [string, string] = op === "move" && old ? old : [name, html()];
    const to = op === "replace" ? at : pick(rows.length + 1);
    rows.splice(to, 0, row);
    return { op, region, id: name, html: row[1], before: rows[to + 1]?.[0] };
  }
  for (let round = 0; round < 30; round++) {
    for (let i = 0; i < 5; i++) server.patch(...parents.map(change));
    await eventually(() => tree(page), await tree(page, `<main>${body()}</main>`));
  }
});

for (const moveBefore of [true, false]) {
  test(`a row keeps focus, typing and scroll ${moveBefore ? "with" : "without"} moveBefore`, async (t) => {
    const row = (extra: string): string => `${extra}<div>${extra}<input name=a></div><textarea name=b>${"line\n".repeat(50)}</textarea><details>d</details>`;
    const { server, page } = await live(t, region(0, { a: row(""), b: "<p>b</p>" }));
    if (!moveBefore) await page.evaluate("delete Element.prototype.moveBefore");
    await page.locator("details").click();
    await page.locator("textarea").evaluate((area) => new Promise((done) => Object.assign(area, { onscroll: done, scrollTop: 100 })));
    await page.locator("[name=a]").fill("half");
    await page.keyboard.press("Shift+ArrowLeft");

    const steps = [
      { op: "move", region: 0, id: id("a") },
      replace("a", row("<div><input name=c></div>")),
      { op: "reset", region: 0, rows: [[id("a"), row("<div>new</div>")], [id("b"), "<p>b</p>"]] },
    ];
    for (const [i, step] of steps.entries()) {
      server.patch(step, replace("b", `<p>${i}</p>`));
      await expectText(page.locator("p"), String(i));
      assert.equal(await typing(page.locator("[name=a]")), "hal[f]");
      assert.equal(await page.locator("textarea").evaluate((area) => area.scrollTop), 100);
      assert.equal(await page.locator("details[open]").count(), 1);
    }
  });
}

test("a used control shows what the server changes, and only that", async (t) => {
  const row = (text: string, on: boolean, note: string): string =>
    `<input id=t value=${text}><textarea>${text}</textarea><input type=checkbox ${on ? "checked" : ""}>` +
    `<select><option>1</option><option>2</option><option ${on ? "selected" : ""}>3</option></select><p>${note}</p>`;
  const { server, page } = await live(t, region(0, { a: row("old", false, "") }));
  const values = () => Promise.all([...["#t", "textarea", "select"].map((field) => page.inputValue(field)), page.isChecked("[type=checkbox]")]);
  await page.fill("#t", "mine");
  await page.fill("textarea", "mine");
  await page.selectOption("select", "2");
  await page.dblclick("[type=checkbox]");
  server.patch(replace("a", row("old", false, "note")));
  await expectText(page.locator("p"), "note");
  assert.deepEqual(await values(), ["mine", "mine", "2", false]);
  server.patch(replace("a", row("new", true, "note")));
  await eventually(values, ["new", "new", "3", true]);
});

test("a patch that does not apply leads to a reset", async (t) => {
  const { server, page } = await live(t, region(0, { a: "<p>a</p>" }), /did not apply/);
  server.greeting = `id: layout.3\ndata: ${JSON.stringify([{ op: "reset", region: 0, rows: [[id("b"), "<p>b</p>"]] }])}\n\n`;
  server.patch(replace("a", "<p>half</p>"), { op: "remove", region: 0, id: id("absent") });
  await expectText(page.locator("p"), "b");
  assert.deepEqual(server.cursors, ["layout.0", "layout"]);
});

test("a table with no tbody is reported", async (t) => {
  const server = await mock(t, `<table>${region(0, { a: "<tr><td>a</td></tr>" })}</table>`);
  const page = await open(t, server.url, /different parents, TABLE and TBODY/);
  await expectStatus(page, "stale");
  assert.match((await page.consoleMessages()).map((message) => message.text()).join(), /explicit <tbody>/);
});

test("silence makes the page stale, and it resumes from its cursor", async (t) => {
  const { server, page } = await live(t, region(0), undefined, 50);
  server.greeting = "";
  await expectStatus(page, "stale");
  assert.equal(await page.getByRole("alert").evaluate((banner) => getComputedStyle(banner).position), "fixed");
  server.greeting = "id: layout.1\ndata: []\n\n";
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await expectStatus(page, "live");
  assert.equal(server.cursors[1], "layout.1");
});

test("a long-hidden tab lets go of its stream", async (t) => {
  const { server, page } = await live(t, region(0));
  await page.clock.install();
  const hide = (value: boolean) =>
    page.evaluate((value) => Object.defineProperty(document, "hidden", { value, configurable: true }).dispatchEvent(new Event("visibilitychange")), value);
  await hide(true);
  await page.clock.fastForward(11_000);
  await until(() => server.streams.size, 0);
  await hide(false);
  await expectStatus(page, "live");
  await page.evaluate(() => dispatchEvent(new PageTransitionEvent("pagehide", { persisted: true })));
  await until(() => server.streams.size, 0);
  await page.evaluate(() => dispatchEvent(new PageTransitionEvent("pageshow", { persisted: true })));
  await until(() => server.streams.size, 1);
});

test("a server that always asks for a reload gets one", async (t) => {
  const { server } = await live(t, region(0));
  server.greeting = "event: reload\ndata:\n\n";
  for (let streams = 2; streams <= 4; streams++) {
    await until(() => {
      for (const stream of server.streams) stream.end();
      return server.cursors.length >= streams;
    }, true);
  }
  assert.equal(server.loads, 2);
});

test("fields may hide the properties of a form, and only 204 is success", async (t) => {
  const hidden = ["action", "method", "reset", "id"].map((name) => `<input type=hidden name=${name} value=x>`).join("");
  const { server, page } = await live(
    t,
    `<form method=post>${hidden}<input name=text><button name=command value=go>Go</button></form>` +
      "<form method=post action=/other><button>Other</button></form>",
    /Failed to load resource/,
  );
  const field = page.locator("[name=text]");
  async function submit(n: number, status: number, text = "", meanwhile?: () => Promise<void>): Promise<void> {
    await field.press("Enter");
    await until(() => server.commands.length, n);
    await meanwhile?.();
    server.commands.at(-1)?.response.writeHead(status, { "Content-Type": "text/plain" }).end(text);
    await eventually(() => page.locator("[data-freshet-busy]").count(), 0);
  }
  await field.fill("a b");
  await submit(1, 422, "<b>No</b>\n", () => field.press("Enter"));
  assert.deepEqual(server.commands.map(({ body }) => body), ["action=x&method=x&reset=x&id=x&text=a+b&command=go"]);
  await expectText(page.getByRole("alert"), "<b>No</b>Dismiss");
  await submit(2, 200);
  assert.match(await page.getByRole("alert").innerText(), /unknown whether/);
  await submit(3, 204, "", () => field.press("c"));
  assert.equal(await field.inputValue(), "c");
  await expectText(page.getByRole("alert"));
  await submit(4, 204);
  assert.equal(await field.inputValue(), "");

  const pressed = press(page, "Other");
  await until(() => server.commands.length, 5);
  // With 204 the tab stays where it is. Closing one in the middle of a navigation can hang.
  assert.equal(server.commands[4]?.response.writeHead(204).end().req.headers["sec-fetch-mode"], "navigate");
  await pressed;
});
