// Both ends of a full-text search: what FTS5 is given, and what it returns.
import { type Child, h } from "../shared/dom.ts";

/** Makes an FTS5 query for the rows that have the start of each word. In quotes, nothing that is typed is an operator. */
export function matchAll(typed: string): string | null {
  const words = typed.match(/[^\s\p{Cc}]+/gu) ?? [];
  return words.map((word) => `"${word.replaceAll('"', '""')}"*`).join(" ") || null;
}

/** The query `search` puts these around each word that it found. */
const [start, end] = ["\u0001", "\u0002"];

export const hasMatch = (text: string): boolean => text.includes(start);

export function markMatches(text: string): Child[] {
  return text.replaceAll(end, start).split(start).map((piece, i) => (i % 2 ? h("mark", "", piece) : piece));
}
