import { decodeBlobs } from "./blob.js";
import { decodeBooleans } from "./booleans.js";
import { isObject, type Json, type JsonObject } from "./json.js";
import { applyPatch, type Edits } from "./patch.js";
import type { Booleans } from "./schema.js";
import { share } from "./share.js";

/** Frozen rows, and the cursor that names exactly them. */
export interface Result {
  readonly rows: Json[];
  readonly columns: Json[];
  /** The names of the columns that hold nested JSON. */
  readonly json: Json | undefined;
  readonly cursor: Json | undefined;
}

/** Returns the result after an answer to subscribe or an entry of an update. It throws if that does not apply. */
export function nextResult(old: Result | undefined, change: JsonObject, booleans?: Booleans): Result {
  const json = change.json ?? (change.columns === undefined ? old?.json : undefined);
  const edits: Edits = new Map();
  const given = change.patch === undefined ? change.rows : applyPatch(old?.rows ?? null, change.patch, edits);
  const rows = decodeRows(given, json, booleans, edits);
  const columns = change.columns ?? old?.columns;
  if (!Array.isArray(columns)) throw new Error("the columns are missing");
  return {
    rows: share(old?.rows, rows, edits) as Json[],
    columns: share(old?.columns, columns) as Json[],
    json,
    cursor: change.cursor,
  };
}

/** Checks the rows that are new, which are those not yet frozen, and decodes their booleans and BLOBs in place. */
export function decodeRows(rows: Json | undefined, json?: Json, booleans?: Booleans, edits?: Edits): Json[] {
  if (!Array.isArray(rows)) throw new Error("the rows are not an array");
  const nested = Array.isArray(json) ? json : [];
  for (const row of edits?.get(rows)?.added ?? rows) {
    if (!isObject(row)) throw new Error("a row is not an object");
    if (Object.isFrozen(row)) continue;
    decodeBlobs(row, nested);
    if (booleans) decodeBooleans(row, booleans);
  }
  return rows;
}
