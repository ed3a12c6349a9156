// Compares what a program prints with what the manual shows.
import assert from "node:assert/strict";
import { eventually } from "../browser.ts";

/** A cursor is random, and a page does not show blank lines at the end. */
const steady = (text: string): string => text.trimEnd().replace(/("cursor":"|^id: )[\w-]{22}/gm, "$1cursor");

/** Waits until read gives what is shown, in which "…" stands for any part of a line. */
export async function expectOutput(read: () => string, shown: string): Promise<void> {
  const want = steady(shown);
  assert.notEqual(want, "");
  const pattern = new RegExp(`^${want.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replaceAll("…", ".*")}$`);
  await eventually(() => Promise.resolve(steady(read()).replace(pattern, () => want)), want);
}
