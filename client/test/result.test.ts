import reference, { type Operation } from "fast-json-patch";
import { describe, expect, test, vi } from "vitest";
import { isObject, parseJson, type Json, type JsonObject } from "../src/json.js";
import { applyPatch, type Edits } from "../src/patch.js";
import { nextResult, type Result } from "../src/result.js";
import { share } from "../src/share.js";
import { randomFrom } from "./random.js";

const copy = (value: unknown): Json => parseJson(JSON.stringify(value));
const load = (rows: unknown, old?: Result): Result => nextResult(old, { rows: copy(rows), columns: [] });
const patched = (old: Result, ...patch: object[]): Result => nextResult(old, { patch: copy(patch) });
const at = (result: Result, index: number): JsonObject => result.rows[index] as JsonObject;

/** Draws documents and operations from a small domain, so that ties and misses are common. */
function generator(seed: number) {
  const below = randomFrom(seed);
  const pick = <T>(items: T[]): T => items[below(items.length)] as T;
  const keys = ["a", "b", "", "~", "/", "~1", "0"];
  const value = (depth: number): Json => {
    const kind = depth === 0 ? 0 : below(3);
    if (kind === 0) return pick([null, true, 0, 1, "", "1"]);
    const items = Array.from({ length: below(4) }, () => value(depth - 1));
    return kind === 1 ? items : Object.fromEntries(items.map((item) => [pick(keys), item]));
  };
  /** Lists the paths that exist, and those that can be added. */
  const paths = (node: Json, path = ""): { present: string[]; open: string[] } => {
    if (typeof node !== "object" || node === null) return { present: [], open: [] };
    const under = (key: string): string => `${path}/${reference.escapePathComponent(key)}`;
    const children = Object.entries(node).map(([key, child]: [string, Json]) => ({ own: under(key), ...paths(child, under(key)) }));
    const names = Array.isArray(node) ? [...Object.keys(node), String(node.length), "-"] : keys;
    return {
      present: children.flatMap(({ own, present }) => [own, ...present]),
      open: [...names.map(under), ...children.flatMap(({ open }) => open)],
    };
  };
  const operation = (document: Json): Operation => {
    const { present, open } = paths(document);
    const op = present.length === 0 ? "add" : pick(["add", "add", "remove", "replace", "move"] as const);
    if (op === "add") return { op, path: pick(open), value: value(3) };
    const path = pick(present);
    if (op === "remove") return { op, path };
    if (op === "replace") return { op, path, value: value(2) };
    const rest = reference.applyOperation(copy(document), { op: "remove", path }).newDocument;
    // The reference looks a target up before the removal too, so it must be valid in both.
    const targets = paths(rest).open.filter((target) => open.includes(target) && !target.startsWith(`${path}/`));
    return { op, from: path, path: pick(targets) };
  };
  return { below, value, operation };
}

function deeplyFrozen(value: Json): boolean {
  return Object.isFrozen(value) && (!(Array.isArray(value) || isObject(value)) || Object.values(value).every(deeplyFrozen));
}

describe("patches", () => {
  test.each([0, 300, 20_000])("a long one on %i rows agrees with another implementation, and shifts no long array", (length) => {
    const { below } = generator(length);
    const numbers = (n: number): number[] => Array.from({ length: n }, (_, i) => i);
    const old = load([{ nested: numbers(length) }, ...numbers(length).map((id) => ({ id }))]);
    const sizes: Record<string, number> = { "": length + 1, "/0/nested": length };
    const patch: Operation[] = [];
    // Each array grows at one spot, is shuffled, is emptied, and grows again. The first row stays where it is.
    for (const [op, times] of [["add", 10_000], ["move", 3000], ["replace", 300], ["remove", length + 10_000], ["add", 300]] as const) {
      for (let i = 0; i < times; i++) {
        for (const [array, size] of Object.entries(sizes)) {
          const first = array === "" ? 1 : 0;
          const anywhere = (): string => `${array}/${first + below(size - first)}`;
          if (op === "add") patch.push({ op, path: `${array}/${i % 5 === 0 ? "-" : Math.min(size, 7)}`, value: { id: -i - 1 } });
          else if (op === "move") patch.push({ op, from: anywhere(), path: anywhere() });
          else patch.push({ op, path: anywhere(), value: { id: i } });
          sizes[array] = size + Number(op === "add") - Number(op === "remove");
        }
      }
    }

    for (const ops of [patch.slice(0, 26_600), patch]) {
      const want = reference.applyPatch(copy(old.rows), copy(ops) as unknown as Operation[]).newDocument;
      const [change, splice] = [{ patch: copy(ops) }, Array.prototype.splice];
      let longest = 0;
      Array.prototype.splice = function (this: unknown[], ...args: [number, number]): unknown[] {
        longest = Math.max(longest, this.length);
        return splice.apply(this, args);
      };
      const next = (() => {
        try {
          return nextResult(old, change);
        } finally {
          Array.prototype.splice = splice;
        }
      })();
      expect(JSON.stringify(next.rows)).toBe(JSON.stringify(want));
      expect(deeplyFrozen(next.rows)).toBe(true);
      expect(longest).toBeLessThan(300);
    }
  });

  test("random ones agree with another implementation of RFC 6902", () => {
    for (let seed = 1; seed <= 300; seed++) {
      const { below, value, operation } = generator(seed);
      let want: Json = [value(3), value(3), value(3)];
      let ours = share(undefined, copy(want));
      for (let round = 0; round < 5; round++) {
        const [before, beforeText] = [ours, JSON.stringify(ours)];
        const patch = Array.from({ length: 1 + below(6) }, () => {
          const next = operation(want);
          want = reference.applyOperation(want, structuredClone(next)).newDocument;
          return next;
        });
        const edits: Edits = new Map();
        ours = share(before, applyPatch(before, copy(patch), edits), edits);
        expect(ours, `seed ${seed}`).toEqual(want);
        expect(share(before, copy(want)), `seed ${seed}`).toEqual(want);
        expect(share(ours, copy(want)), `seed ${seed}`).toBe(ours);
        expect([JSON.stringify(before), deeplyFrozen(ours)], `seed ${seed}`).toEqual([beforeText, true]);
      }
    }
  });

  test.each([
    { op: "add", path: "/2", value: {} },
    { op: "add", path: "/00", value: {} },
    { op: "add", path: "0", value: {} },
    { op: "add", path: "/0/~2", value: 1 },
    { op: "add", path: "/0/id/x", value: 1 },
    { op: "add", path: "/0/x" },
    { op: "add", path: "/0", value: "not a row" },
    { op: "add", path: "/0/__proto__/polluted", value: 1 },
    { op: "add", path: "/0/constructor/prototype/polluted", value: 1 },
    { op: "replace", path: "/0/toString", value: 1 },
    { op: "replace", path: "/length", value: 0 },
    { op: "remove", path: "/-" },
    { op: "remove", path: "" },
    { op: "move", from: "/0", path: "/0/x" },
    { op: "move", from: "/0", path: "/1" },
    { op: "copy", from: "/0", path: "/1" },
  ])("%j does not apply", (operation) => {
    expect(() => patched(load([{ id: 1 }]), operation)).toThrow();
    expect({}).not.toHaveProperty("polluted");
  });

  test("__proto__ and constructor are data", () => {
    const result = patched(
      load([{}]),
      { op: "add", path: "/0/__proto__", value: { a: 1 } },
      { op: "add", path: "/0/constructor", value: {} },
    );
    const next = patched(result, { op: "move", from: "/0/__proto__/a", path: "/0/constructor/__proto__" });
    expect(JSON.stringify(next.rows)).toBe('[{"__proto__":{},"constructor":{"__proto__":1}}]');
    expect(Object.getPrototypeOf(at(next, 0))).toBe(Object.prototype);
  });

  test("a large one copies the array once", () => {
    const old = load(Array.from({ length: 5000 }, (_, id) => ({ id })));
    const targets = new Set<unknown>();
    const { splice } = Array.prototype;
    const spy = vi.spyOn(Array.prototype, "splice").mockImplementation(function (this: unknown[], ...args) {
      targets.add(this);
      return splice.apply(this, args) as unknown[];
    });
    const rows = applyPatch(old.rows, old.rows.slice(0, 10).map(() => ({ op: "move", from: "/0", path: "/-" })), new Map());
    spy.mockRestore();
    expect(targets.size).toBe(1);
    expect(targets.has(rows)).toBe(true);
  });

  test.each([
    { op: "add", path: "/2500", value: { id: -1 } },
    { op: "remove", path: "/2500" },
    { op: "replace", path: "/4999/id", value: -1 },
    { op: "move", from: "/0", path: "/-" },
  ])("%j looks at no other row", (operation) => {
    const old = load(Array.from({ length: 5000 }, (_, id) => ({ id })));
    const spies = [vi.spyOn(Object, "isFrozen"), vi.spyOn(Object, "is")];
    const next = patched(old, operation);
    const looks = spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0);
    for (const spy of spies) spy.mockRestore();
    expect(looks).toBeLessThan(30);
    expect(next.rows).toEqual(reference.applyPatch(copy(old.rows), [operation as Operation]).newDocument);
    expect(deeplyFrozen(next.rows)).toBe(true);
  });

  test("one that fails, or a second from the same rows, leaves those as they were", () => {
    const rows = Array.from({ length: 1000 }, (_, id) => ({ id }));
    const old = patched(load(rows), { op: "remove", path: "/0" });
    expect(() => patched(old, { op: "remove", path: "/0" }, { op: "remove", path: "/1000" })).toThrow();
    const next = patched(old, { op: "remove", path: "/0" });
    expect(patched(next, { op: "remove", path: "/0" }).rows).toEqual(rows.slice(3));
    expect(patched(next, { op: "remove", path: "/997" }).rows).toEqual(rows.slice(2, -1));
    expect([old.rows, next.rows]).toEqual([rows.slice(1), rows.slice(2)]);
  });

  test("one may reach into a BLOB, or into JSON that looks like one", () => {
    const old = nextResult(undefined, {
      rows: [{ b: { $blob: "AAE=" }, j: { $blob: "AA==" }, k: { $blob: "AA==" } }],
      columns: ["b", "j", "k"],
      json: ["j", "k"],
    });
    const next = patched(old, { op: "replace", path: "/0/b/$blob", value: "Ag==" }, { op: "add", path: "/0/j/x", value: 1 });
    expect(next.rows).toEqual([{ b: Uint8Array.of(2), j: { $blob: "AA==", x: 1 }, k: { $blob: "AA==" } }]);
    expect(at(old, 0).b).toEqual(Uint8Array.of(0, 1));
  });
});

describe("identity", () => {
  const row = (id: number, title = "t") => ({ title, id, tags: [], notes: [{ n: 1 }, { n: 2 }], b: { $blob: "AAE=" } });

  test("survives moves, and changes beside it", () => {
    const old = load([row(1), row(2), row(3)]);
    const next = patched(old, { op: "move", from: "/0", path: "/2" }, { op: "replace", path: "/0/notes/1/n", value: 9 });
    expect(next.rows.map((each) => old.rows.indexOf(each))).toEqual([-1, 2, 0]);
    expect(at(next, 0).tags).toBe(at(old, 1).tags);
    expect((at(next, 0).notes as Json[])[0]).toBe((at(old, 1).notes as Json[])[0]);
  });

  test("survives a removal and an addition", () => {
    const old = load([row(1), row(2)]);
    const next = patched(old, { op: "remove", path: "/0" }, { op: "add", path: "/1", value: row(1) });
    expect(next.rows.map((each) => old.rows.indexOf(each))).toEqual([1, 0]);
  });

  test("survives fresh rows, also inside a row that changed and moved", () => {
    const old = load([row(1), row(2), row(3), row(4), row(4)]);
    const next = load([row(5), row(4), row(3, "new"), row(1), row(4)], old);
    expect(next.rows.map((each) => old.rows.indexOf(each))).toEqual([-1, 3, -1, 0, 4]);
    for (const column of ["tags", "notes", "b"]) expect(at(next, 2)[column]).toBe(at(old, 2)[column]);
  });
});
