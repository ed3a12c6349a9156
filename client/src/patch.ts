import { encodeBlob } from "./blob.js";
import { getMember, isObject, setMember, type Json, type JsonObject } from "./json.js";
import { Rope, type List } from "./rope.js";

type Container = Json[] | JsonObject;

/** A place in a container that may be modified. */
type Slot = [parent: List<Json> | JsonObject, key: string, edit?: Edit | undefined];

/** What a patch did to its copy of an array, so that nothing has to look through the other items. */
export interface Edit {
  readonly source: Json[];
  readonly added: Json[];
  readonly removed: Json[];
}

export type Edits = Map<Json[], Edit>;

/** The long arrays whose items are in a rope until the patch ends. A short patch uses none. */
type Ropes = Map<Json[], Rope<Json>> | undefined;

const longPatch = 64;
const longArray = 256;

/** For a frozen array that a patch made, an equal one that may be modified. It has room to grow, where a copy has none. */
const drafts = new WeakMap<Json[], Json[]>();

/** Returns a copy of an array that a patch has modified, if it is worth keeping for the next patch, and otherwise the array. */
export function keepDraft(draft: Json[]): Json[] {
  if (draft.length <= longArray) return draft;
  const copy = [...draft];
  drafts.set(copy, draft);
  return copy;
}

/**
 * Applies the add, remove, replace and move operations of RFC 6902, and throws if one does not apply.
 *
 * The document must be deeply frozen. A frozen container is copied when the patch first reaches into it,
 * and the copy, like the patch's own values, is then modified in place. So each is copied at most once.
 * The copies of arrays are entered in `edits`.
 */
export function applyPatch(document: Json, patch: Json, edits: Edits): Json {
  if (!Array.isArray(patch)) throw new Error("the patch is not an array");
  const holder: JsonObject = { root: document }; // gives the path "" a parent
  const ropes: Ropes = patch.length > longPatch ? new Map() : undefined;
  const place = (pointer: Json | undefined): Slot => locate(holder, pointer, ropes, edits);
  for (const operation of patch) {
    if (!isObject(operation)) throw new Error("an operation is not an object");
    const { op, path, from, value } = operation;
    if (op === "add" && value !== undefined) add(place(path), value);
    else if (op === "replace" && value !== undefined) replace(place(path), value);
    else if (op === "remove") remove(place(path));
    else if (op === "move" && !isInside(path, from)) {
      const moved = remove(place(from));
      add(place(path), moved);
    } else throw new Error("an operation is malformed or unknown");
  }
  ropes?.forEach((rope, array) => rope.copyTo(array));
  return read([holder, "root"]);
}

function isInside(path: Json | undefined, ancestor: Json | undefined): boolean {
  return typeof path === "string" && typeof ancestor === "string" && path.startsWith(`${ancestor}/`);
}

function locate(holder: JsonObject, pointer: Json | undefined, ropes: Ropes, edits: Edits): Slot {
  if (typeof pointer !== "string" || !/^(\/|$)/.test(pointer) || /~(?![01])/.test(pointer)) {
    throw new Error("a path is not a JSON Pointer");
  }
  let slot: Slot = [holder, "root"];
  for (const token of pointer.split("/").slice(1)) {
    const child = read(slot);
    const container = mutable(child, edits);
    if (container !== child) replace(slot, container);
    const key = token.replaceAll("~1", "/").replaceAll("~0", "~");
    slot = Array.isArray(container) ? [listOf(container, ropes), key, edits.get(container)] : [container, key];
  }
  return slot;
}

function mutable(value: Json, edits: Edits): Container {
  if (value instanceof Uint8Array) return encodeBlob(value); // to the server, a BLOB is an object
  if (typeof value !== "object" || value === null) throw new Error("a path leads into a scalar");
  if (!Object.isFrozen(value)) return value;
  if (!Array.isArray(value)) return { ...value };
  const copy = drafts.get(value) ?? [...value];
  drafts.delete(value);
  edits.set(copy, { source: value, added: [], removed: [] });
  return copy;
}

function listOf(array: Json[], ropes: Ropes): List<Json> {
  if (ropes && array.length > longArray && !ropes.has(array)) ropes.set(array, new Rope(array));
  return ropes?.get(array) ?? array;
}

function isList(parent: Slot[0]): parent is List<Json> {
  return Array.isArray(parent) || parent instanceof Rope;
}

function index(key: string, last: number): number {
  if (!/^(0|[1-9]\d*)$/.test(key) || Number(key) > last) throw new Error(`there is no index "${key}"`);
  return Number(key);
}

function read([parent, key]: Slot): Json {
  const value = isList(parent) ? parent.at(index(key, parent.length - 1)) : getMember(parent, key);
  if (value === undefined) throw new Error(`there is no member "${key}"`);
  return value;
}

function add([parent, key, edit]: Slot, value: Json): void {
  if (isList(parent)) parent.splice(key === "-" ? parent.length : index(key, parent.length), 0, value);
  else setMember(parent, key, value);
  edit?.added.push(value);
}

function replace(slot: Slot, value: Json): void {
  const old = read(slot);
  const [parent, key, edit] = slot;
  if (isList(parent)) parent.splice(Number(key), 1, value);
  else setMember(parent, key, value);
  edit?.removed.push(old);
  edit?.added.push(value);
}

function remove(slot: Slot): Json {
  const value = read(slot);
  const [parent, key, edit] = slot;
  if (isList(parent)) parent.splice(Number(key), 1);
  else Reflect.deleteProperty(parent, key);
  edit?.removed.push(value);
  return value;
}
