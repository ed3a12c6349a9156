import { getMember, isObject, setMember, type Json, type JsonObject } from "./json.js";
import { keepDraft, type Edit, type Edits } from "./patch.js";

/** Past this many, one walk through an array costs less than a search for each new item. */
const mostSearches = 64;

/**
 * Returns a deeply frozen value equal to `next`, made of the parts of `old` wherever those are equal.
 *
 * Whatever is frozen in `next` was shared already and is not visited, so with a patch's `edits` the work follows
 * what the patch touched. The rest of `next` is modified in place.
 */
export function share(old: Json | undefined, next: Json, edits?: Edits): Json {
  if (next instanceof Uint8Array) return old instanceof Uint8Array && sameBytes(old, next) ? old : next;
  if (Object.isFrozen(next)) return next; // as every scalar is
  let shared = next;
  if (Array.isArray(next)) shared = shareArray(Array.isArray(old) ? old : undefined, next, edits);
  else if (isObject(next)) shared = shareObject(isObject(old) ? old : undefined, next, edits);
  Object.freeze(shared);
  return shared;
}

function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a === b || (a.length === b.length && a.every((byte, i) => byte === b[i]));
}

function shareObject(old: JsonObject | undefined, next: JsonObject, edits?: Edits): JsonObject {
  const members = Object.entries(next);
  let same = old !== undefined && Object.keys(old).length === members.length;
  for (const [key, value] of members) {
    const before = old && getMember(old, key);
    const after = share(before, value, edits);
    if (after !== value) setMember(next, key, after);
    same &&= Object.is(before, after);
  }
  return old && same ? old : next;
}

function shareArray(old: Json[] | undefined, next: Json[], edits?: Edits): Json[] {
  if (!old) return next.map((item) => share(undefined, item));

  const edit = edits?.get(next);
  const { places, removed } = edit?.source === old && edit.added.length <= mostSearches ? edited(next, edit) : between(old, next);
  const changed = places.map((place) => next[place] ?? null);
  const fresh = changed.filter((item) => !Object.isFrozen(item));
  if (fresh.length > 0) {
    const kept = new Set(changed);
    const gone = removed.filter((item) => typeof item === "object" && item !== null && !kept.has(item));
    const pairs = pair(fresh, gone);
    for (const place of places) next[place] = share(pairs.get(next[place] ?? null), next[place] ?? null, edits);
  }
  const same = (place: number): boolean => Object.is(next[place], old[place]);
  if (old.length === next.length && places.every(same) && next.every((_, place) => same(place))) return old;
  return edit ? keepDraft(next) : next;
}

/** The places in an array that may hold something new, and the old items that may have left it. */
interface Difference {
  places: number[];
  removed: Json[];
}

function edited(next: Json[], { added, removed }: Edit): Difference {
  const places = new Set(added.map((item) => next.indexOf(item)).filter((place) => place >= 0));
  return { places: [...places].sort((a, b) => a - b), removed: removed.filter((item) => Object.isFrozen(item)) };
}

/** Leaves out what two arrays have in common at their starts and their ends. */
function between(old: Json[], next: Json[]): Difference {
  let start = 0;
  let oldEnd = old.length;
  let nextEnd = next.length;
  while (start < oldEnd && start < nextEnd && Object.is(old[start], next[start])) start++;
  while (start < oldEnd && start < nextEnd && Object.is(old[oldEnd - 1], next[nextEnd - 1])) {
    oldEnd--;
    nextEnd--;
  }
  return { places: Array.from({ length: nextEnd - start }, (_, i) => start + i), removed: [...old].slice(start, oldEnd) };
}

/** Finds what each fresh item used to be: an equal item, or else the most similar, or else the next in order. */
function pair(fresh: Json[], gone: Json[]): Map<Json, Json> {
  const pairs = new Map<Json, Json>();
  const free = new Set(gone);
  const match = (matcher: (candidates: Json[]) => (item: Json) => Json | undefined): void => {
    if (free.size === 0 || pairs.size === fresh.length) return;
    const find = matcher([...free]);
    for (const item of fresh) {
      const found = pairs.has(item) ? undefined : find(item);
      if (found !== undefined && free.delete(found)) pairs.set(item, found);
    }
  };
  if (fresh.length > 1 || gone.length > 1) {
    match(nextEqualItem);
    match(equalItem);
    match(similarItem);
  }
  match((candidates) => {
    candidates.reverse();
    return () => candidates.pop();
  });
  return pairs;
}

/** Most of a reload is unchanged and in order, and comparing that is far cheaper than fingerprinting it. */
function nextEqualItem(candidates: Json[]): (item: Json) => Json | undefined {
  const lookahead = 4;
  let next = 0;
  return (item) => {
    for (let i = next; i < next + lookahead; i++) {
      if (!equal(candidates[i], item)) continue;
      next = i + 1;
      return candidates[i];
    }
    return undefined;
  };
}

/** Compares by value. */
export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (Object.is(a, b)) return true;
  if (a instanceof Uint8Array) return b instanceof Uint8Array && sameBytes(a, b);
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.every((key) => equal(a[key], getMember(b, key))) && keys.length === Object.keys(b).length;
}

function equalItem(candidates: Json[]): (item: Json) => Json | undefined {
  const stacks = new Map<string, Json[]>();
  for (const candidate of candidates.reverse()) {
    const key = fingerprint(candidate);
    const stack = stacks.get(key);
    if (stack) stack.push(candidate);
    else stacks.set(key, [candidate]);
  }
  return (item) => stacks.get(fingerprint(item))?.pop();
}

/** Rows have no declared key, so each member that only one candidate has, such as an id, is a vote for it. */
function similarItem(candidates: Json[]): (item: Json) => Json | undefined {
  const owners = new Map<string, Json>();
  for (const candidate of candidates) {
    for (const trait of traits(candidate)) owners.set(trait, owners.has(trait) ? null : candidate);
  }
  return (item) => {
    const votes = new Map<Json, number>();
    let best: Json | undefined;
    let most = 0;
    for (const trait of traits(item)) {
      const owner = owners.get(trait);
      if (!owner) continue;
      const count = (votes.get(owner) ?? 0) + 1;
      votes.set(owner, count);
      if (count > most) [best, most] = [owner, count];
    }
    return best;
  };
}

function traits(value: Json): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).map(([key, member]: [string, Json]) => `${JSON.stringify(key)}:${fingerprint(member)}`);
}

/** Returns text that equal values have in common, whatever the order of their keys. */
function fingerprint(value: Json): string {
  if (value instanceof Uint8Array) return `<${value.join()}>`;
  if (Array.isArray(value)) return `[${value.map(fingerprint).join()}]`;
  if (isObject(value)) return `{${traits(value).sort().join()}}`;
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}
