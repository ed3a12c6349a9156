// Helpers for optimistic edits. They serve nested arrays too, never modify their input, and return it if there is nothing to do.

import type { Json } from "./json.js";
import { equal } from "./share.js";

/** Where `insertRow` puts a row. */
export interface Placement<R> {
  /** The column, or the columns, that tell rows apart. */
  key: keyof R | readonly (keyof R)[];
  /** At one end, or before the first row that a comparison as for `sort` puts after it. */
  at: "start" | "end" | ((a: R, b: R) => number);
}

/** Returns the rows with one more, unless they have a row with its key already. */
export function insertRow<R extends object>(rows: readonly R[], row: NoInfer<R>, { key, at }: Placement<NoInfer<R>>): readonly R[] {
  if (rows.some(matcher<R>(row, typeof key === "object" ? key : [key]))) return rows;
  if (at === "start") return [row, ...rows];
  const place = at === "end" ? -1 : rows.findIndex((other) => at(row, other) < 0);
  return place < 0 ? [...rows, row] : [...rows.slice(0, place), row, ...rows.slice(place)];
}

/** Returns the rows with new values in each that has a key, such as `{ id: 7 }`. */
export function updateRow<R extends object>(
  rows: readonly R[],
  key: Partial<NoInfer<R>>,
  values: Partial<NoInfer<R>> | ((row: R) => Partial<NoInfer<R>>),
): readonly R[] {
  const matches = matcher(key);
  if (!rows.some(matches)) return rows;
  return rows.map((row) => (matches(row) ? { ...row, ...(typeof values === "function" ? values(row) : values) } : row));
}

/** Returns the rows without those that have a key, such as `{ id: 7 }`. */
export function removeRow<R extends object>(rows: readonly R[], key: Partial<NoInfer<R>>): readonly R[] {
  const matches = matcher(key);
  return rows.some(matches) ? rows.filter((row) => !matches(row)) : rows;
}

/** Returns a test for the rows that agree with a key in some columns. It runs for each row of each edit, so the usual key is quick. */
function matcher<R>(key: Partial<R>, columns: readonly (keyof R)[] = Object.keys(key) as (keyof R)[]): (row: R) => boolean {
  const tests = columns.map((column): ((row: R) => boolean) => {
    const wanted = plain(key[column]);
    return typeof wanted === "string" ? (row) => row[column] === wanted : (row) => equal(plain(row[column]), wanted);
  });
  return tests.length === 1 && tests[0] ? tests[0] : (row) => tests.every((test) => test(row));
}

/** A small integer arrives as a number, but may have been given as a bigint. */
function plain(value: unknown): Json {
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : (value as Json);
}
