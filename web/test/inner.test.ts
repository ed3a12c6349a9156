// Lists inside rows, against patches of every shape.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, expectText, open } from "./browser.ts";
import { expectStatus, random, tree, typing } from "./live.ts";
import { id, mock, region } from "./mock.ts";

/** Each % in a shape is an inner list. */
interface Row {
  shape: string;
  lists: Map<string, Row>[];
}

function html({ shape, lists }: Row, filled = true): string {
  let n = -1;
  return shape.replaceAll("%", () => region(++n, filled ? rendered(lists[n]) : {}));
}

const rendered = (rows?: Map<string, Row>): Record<string, string> => Object.fromEntries(Array.from(rows ?? [], ([name, row]) => [name, html(row)]));

const kinds = {
  blocks: { around: "<div>%</div>", shapes: ["a", "<p>b</p>", "%", "<b>c</b>%d", "<div>%</div>", "<section>e<div>%</div></section>", "%<hr>%", "<div>%</div><div>%</div>"] },
  "table rows": { around: "<table><tbody>%</tbody></table>", shapes: ["<tr><td>a</td></tr>", "<tr><td>b</td></tr>%", "%<tr><th>c</th></tr>%"] },
};

for (const [kind, { around, shapes }] of Object.entries(kinds)) {
  test(`random patches of nested ${kind} give the page that a load would`, async (t) => {
    const pick = random((message) => t.diagnostic(message));
    const name = (): string => id(`r${pick(4)}`);
    const holes = (shape: string): number => shape.split("%").length - 1;
    const makeList = (depth: number): Map<string, Row> => new Map(Array.from({ length: depth > 2 ? 0 : pick(4) }, () => [name(), makeRow(depth)]));
    function makeRow(depth: number): Row {
      const shape = shapes[pick(shapes.length)] ?? "";
      return { shape, lists: Array.from({ length: holes(shape) }, () => makeList(depth + 1)) };
    }
    function change(rows: Map<string, Row>, path: [string, number][]): object {
      const key = name();
      const row = rows.get(key);
      const where = { region: 0, in: path, id: key };
      const n = pick(2);
      if (row?.lists[n] && pick(3)) return change(row.lists[n], [...path, [key, n]]);
      const fresh = makeRow(path.length);
      const op = row ? ["remove", "move", "replace", "replace"][pick(4)] : "insert";
      if (op === "replace" && row) {
        const keep = row.lists.length === fresh.lists.length;
        rows.set(key, keep ? { ...row, shape: fresh.shape } : fresh);
        return { op, ...where, keep, html: html(fresh, !keep) };
      }
      rows.delete(key);
      const order = [...rows];
      const to = pick(order.length + 1);
      if (op !== "remove") order.splice(to, 0, [key, row ?? fresh]);
      rows.clear();
      for (const entry of order) rows.set(...entry);
      return { op, ...where, html: html(fresh), before: order[to + 1]?.[0] };
    }

    let rows = makeList(0);
    const body = (): string => around.replace("%", region(0, rendered(rows)));
    const server = await mock(t, body());
    const page = await open(t, server.url);
    await expectStatus(page, "live");
    for (let round = 1; round <= 40; round++) {
      if (round % 5 === 0) server.patch({ op: "reset", region: 0, rows: Object.entries(rendered((rows = makeList(0)))) });
      server.patch(...Array.from({ length: 10 }, () => change(rows, [])));
      await eventually(() => tree(page), await tree(page, `<main>${body()}</main>`));
    }
  });
}

test("a draft stays in its own comment through a keep, a replace and a reset", async (t) => {
  const comments = (n: number, ...names: string[]): string => region(n, Object.fromEntries(names.map((name) => [name, `<li class=${name}><input name=reply></li>`])));
  const server = await mock(t, region(0, { post: `<h2>0</h2><ul>${comments(0, "a", "b")}</ul>` }));
  const page = await open(t, server.url);
  await expectStatus(page, "live");
  await page.fill(".b input", "half");
  await page.keyboard.press("Shift+ArrowLeft");
  const replace = { op: "replace", region: 0, id: id("post") };
  const steps = [
    { ...replace, keep: true, html: `<h2>1</h2><ul></ul><ul>${comments(0)}</ul>` },
    { ...replace, keep: true, html: `<h2>2</h2><div><ol>${comments(0)}</ol></div>` },
    { ...replace, html: `<h2>3</h2><div><ol>${comments(0, "x", "y")}</ol><ol>${comments(1, "c", "a", "b")}</ol></div>` },
    { op: "reset", region: 0, rows: [[id("post"), `<h2>4</h2>${comments(0, "b", "d")}`]] },
  ];
  for (const [i, step] of steps.entries()) {
    server.patch(step);
    await expectText(page.locator("h2"), String(i + 1));
    assert.equal(await typing(page.locator(".b input")), "hal[f]");
    assert.deepEqual(await page.locator("input").evaluateAll((fields: HTMLInputElement[]) => fields.map(({ value }) => value).filter(Boolean)), ["half"]);
  }
});
