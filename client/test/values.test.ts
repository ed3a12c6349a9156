import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { paramsMember } from "../src/encode.js";
import { parseJson } from "../src/json.js";
import { decodeFrame } from "../src/message.js";

test.each([
  ["[9007199254740991,-9007199254740991]", [2 ** 53 - 1, 1 - 2 ** 53]],
  ['{"a":[9007199254740993,{"b":-9223372036854775808}]}', { a: [2n ** 53n + 1n, { b: -(2n ** 63n) }] }],
  ['[" 9007199254740993","\\",9007199254740993","\\\\",9007199254740993]', [" 9007199254740993", '",9007199254740993', "\\", 2n ** 53n + 1n]],
  ["[9007199254740992.0,0.12345678901234567,10000000000000000e1,9e999,-9e999]", [2 ** 53, 0.12345678901234566, 1e17, Infinity, -Infinity]],
])("reads %s", (text, want) => {
  expect(parseJson(text)).toEqual(want);
});

test.each([
  ["1.000000000000000001", "1.000000000000000001", "1.000000000000000001"],
  ["-12345678901234567890.00", "-12345678901234567890.00", "-12345678901234567890.00"],
  ["1e400", "1e400", "1e400"],
  ["1.5E-400", "1.5E-400", "1.5E-400"],
  ["1.50000000000000000000", 1.5, 1.5],
  ["0.00000000000000000000", 0, 0],
  ["0.000000000000000000012", 1.2e-20, 1.2e-20],
  ["0.30000000000000004", 0.1 + 0.2, 0.1 + 0.2],
  ["1.7976931348623157e+308", Number.MAX_VALUE, Number.MAX_VALUE],
  ["0.33333333333333332", 1 / 3, "0.33333333333333332"],
  ["9007199254740993.0", 2 ** 53, "9007199254740993.0"],
  ["9.0e+999", Infinity, "9.0e+999"],
])("reads %s from SQLite and from a node", (text, sqlite, node) => {
  const read = (standing: string) => decodeFrame(`{"id":1,"result":{"version":1,${standing}"rows":[${text},{"a":${text}}," ${text}"]}}`)[1];
  expect(read("")).toMatchObject({ answer: { rows: [sqlite, { a: sqlite }, ` ${text}`] } });
  expect(read('"lsn":"0/1",')).toMatchObject({ answer: { rows: [node, { a: node }, ` ${text}`] } });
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
