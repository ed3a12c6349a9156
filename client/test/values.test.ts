import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { paramsMember } from "../src/encode.js";
import { parseJson } from "../src/json.js";

test.each([
  ["[9007199254740991,-9007199254740991]", [2 ** 53 - 1, 1 - 2 ** 53]],
  ['{"a":[9007199254740993,{"b":-9223372036854775808}]}', { a: [2n ** 53n + 1n, { b: -(2n ** 63n) }] }],
  ['[" 9007199254740993","\\",9007199254740993","\\\\",9007199254740993]', [" 9007199254740993", '",9007199254740993', "\\", 2n ** 53n + 1n]],
  ["[9007199254740992.0,0.12345678901234567,10000000000000000e1,9e999,-9e999]", [2 ** 53, 0.12345678901234566, 1e17, Infinity, -Infinity]],
])("reads %s", (text, want) => {
  expect(parseJson(text)).toEqual(want);
});

test("reads a big integer beside a long string of escapes", () => {
  const text = '"\n'.repeat(500_000);
  expect(parseJson(`[${JSON.stringify(text)},9007199254740993]`)).toEqual([text, 2n ** 53n + 1n]);
});

test("spells every kind of parameter", () => {
  expect(paramsMember([null, true, 1, 0.5, 1e20, -Infinity, 2n ** 63n - 1n, "é", Buffer.from([9, 0, 1]).subarray(1)])).toBe(
    '"params":[null,true,1,0.5,1e+20,-9e999,9223372036854775807,"é",{"$blob":"AAE="}]',
  );
  expect(paramsMember({ b: 1, ["__proto__"]: 2 })).toBe('"params":{"__proto__":2,"b":1}');
});

test("spells arrays and objects, whose keys keep their order", () => {
  const twice = [1];
  expect(paramsMember([[], {}, [null, true, 0.5, 1e20, Infinity, 2n ** 64n + 1n, "é"], [twice, twice]])).toBe(
    '"params":[[],{},[null,true,0.5,1e+20,9e999,18446744073709551617,"é"],[[1],[1]]]',
  );
  expect(paramsMember({ z: { b: { $ref: 1 }, ["__proto__"]: 2, a: 3 }, y: 1 })).toBe('"params":{"y":1,"z":{"b":{"$ref":1},"__proto__":2,"a":3}}');
  expect(paramsMember([Object.create(null), runInNewContext("({ a: [1] })")])).toBe('"params":[{},{"a":[1]}]');
});

const nested = (depth: number): unknown[] => (depth === 1 ? [] : [nested(depth - 1)]);

test("nests as deeply as SQLite does, and refuses a cycle", () => {
  expect(paramsMember([nested(1000)])).toContain("[]");
  expect(() => paramsMember([nested(1001)])).toThrow("more than 1000 deep");
  const cycle: unknown[] = [];
  cycle.push({ back: cycle });
  expect(() => paramsMember([cycle])).toThrow('parameter 1[0]["back"] contains itself');
});

test.each([
  [[1, undefined], "parameter 2 is undefined"],
  [new Array(1), "parameter 1 is undefined"],
  [{ a: NaN }, 'parameter "a" is NaN'],
  [[2n ** 63n], "does not fit"],
  [[new Date(0)], "of type Date"],
  [{ ids: [1, undefined] }, 'parameter "ids"[1] is undefined'],
  [[new Array(1)], "parameter 1[0] is undefined"],
  [[{ a: undefined }], 'parameter 1["a"] is undefined'],
  [[[NaN]], "parameter 1[0] is NaN"],
  [[[new Date(0)]], "parameter 1[0] is of type Date"],
  [[[Uint8Array.of(1)]], "JSON cannot hold"],
  [[new Set([1])], "of type Set"],
  [[Int32Array.of(1)], "of type Int32Array"],
  [[{ toJSON: () => 1 }], "of type Function"],
  [[new (class { size = 1; })()], "an instance of a class"],
  [[{ $blob: "AA==" }], 'has the key "$blob"'],
  [new Map(), "give an array or an object"],
  ["text", "give an array or an object"],
])("refuses the parameters %o", (params, message) => {
  expect(() => paramsMember(params)).toThrow(message);
});
