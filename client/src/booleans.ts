import { getMember, setMember, type Json, type JsonObject } from "./json.js";
import type { Booleans, Names, Schema } from "./schema.js";
import type { Statement } from "./types.js";

/** Returns where the rows of a statement hold booleans, if they hold any. */
export function booleansOf(names: Names<Schema> | undefined, statement: Statement): Booleans | undefined {
  return names && typeof statement === "string" && Object.hasOwn(names.booleans, statement) ? names.booleans[statement] : undefined;
}

/** Turns 0 and 1 into booleans, in place where it can. What is frozen has been decoded already. */
export function decodeBooleans(value: Json, places: Booleans): Json {
  if (places === true) return value === 0 || value === 1 ? value === 1 : value;
  if (Object.isFrozen(value) || value instanceof Uint8Array) return value;
  const container = value as JsonObject; // or an array, whose indexes serve as keys
  const inner = isEach(places) ? Object.keys(container).map((key) => [key, places[0]] as const) : Object.entries(places);
  for (const [key, within] of inner) {
    const member = getMember(container, key);
    if (member !== undefined) setMember(container, key, decodeBooleans(member, within));
  }
  return value;
}

const isEach = (places: Booleans): places is readonly [Booleans] => Array.isArray(places);
