// Requests are built as text, because JSON.stringify can spell neither a bigint nor an infinity.

import { encodeBlob } from "./blob.js";
import { ErrorCode, FreshetError } from "./errors.js";
import type { Statement } from "./types.js";

/** How deeply SQLite lets JSON nest. */
const maxDepth = 1000;

/** Joins members, each `"key":value` or empty, into an object. */
export function object(...members: string[]): string {
  return `{${members.filter((text) => text !== "").join(",")}}`;
}

/** Returns a member that holds plain JSON, or "" if there is no value. */
export function member(key: string, value: unknown): string {
  return value === undefined ? "" : `${JSON.stringify(key)}:${JSON.stringify(value)}`;
}

/** Returns the members that name a statement. */
export function statementMembers(statement: Statement): string {
  if (typeof statement === "string") return member("name", statement);
  const { sql, refresh } = statement;
  return member("sql", sql) + (refresh === undefined ? "" : `,${member("refresh", refresh)}`);
}

/** Returns the member `params`, or "" for none. Equal parameters give equal text. It throws for a value with no SQLite type. */
export function paramsMember(params: unknown): string {
  if (params === undefined || params === null) return "";
  if (Array.isArray(params)) {
    const values = Array.from(params, (value, index) => encodeParam(value, `parameter ${index + 1}`));
    return values.length === 0 ? "" : `"params":[${values.join(",")}]`;
  }
  if (kindOf(params) !== "Object") throw invalid(`the parameters are of type ${kindOf(params)}: give an array or an object`);
  const members = Object.entries(params)
    .map(([name, value]) => `${JSON.stringify(name)}:${encodeParam(value, `parameter "${name}"`)}`)
    .sort();
  return members.length === 0 ? "" : `"params":{${members.join(",")}}`;
}

/** Encodes the argument of any method. Its `params` are those of a statement. */
export function encodeArgument(argument: object): string {
  return object(...Object.entries(argument).map(([key, value]) => (key === "params" ? paramsMember(value) : member(key, value))));
}

function encodeParam(value: unknown, label: string): string {
  if (kindOf(value) === "Uint8Array") return JSON.stringify(encodeBlob(value as Uint8Array));
  // The server would take { $blob } for bytes, though it may be a document that came from a JSON column.
  const reserved = isPlainObject(value) ? Object.keys(value).find((key) => key.startsWith("$")) : undefined;
  if (reserved !== undefined) {
    throw invalid(`${label} has the key "${reserved}", and $ is reserved: give a Uint8Array for a BLOB, or this object's JSON as a string`);
  }
  return encodeJson(value, label, new Set());
}

/** Throws for whatever JSON.stringify would drop or change. `enclosing` holds the arrays and objects that the value is in. */
function encodeJson(value: unknown, label: string, enclosing: Set<object>): string {
  if (value === null || typeof value === "boolean" || typeof value === "string") return JSON.stringify(value);
  if (value === undefined) throw invalid(`${label} is undefined: use null for NULL`);
  if (typeof value === "number") return encodeNumber(value, label);
  if (typeof value === "bigint") return String(value);
  if (!Array.isArray(value) && !isPlainObject(value)) throw unsupported(value, label);
  if (enclosing.has(value)) throw invalid(`${label} contains itself`);
  if (enclosing.size === maxDepth) throw invalid(`a parameter is nested more than ${maxDepth} deep, which SQLite cannot read`);

  enclosing.add(value);
  const encode = (inner: unknown, key: string): string => encodeJson(inner, `${label}[${key}]`, enclosing);
  // Keys are not sorted, since their order is part of the text that is bound.
  const text = Array.isArray(value)
    ? `[${Array.from(value, (element, index) => encode(element, String(index))).join(",")}]`
    : `{${Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}:${encode(inner, JSON.stringify(key))}`).join(",")}}`;
  enclosing.delete(value);
  return text;
}

function encodeNumber(value: number, label: string): string {
  if (Number.isNaN(value)) throw invalid(`${label} is NaN, which SQLite cannot hold: use null for NULL`);
  if (!Number.isFinite(value)) return value > 0 ? "9e999" : "-9e999";
  // A number this large has been rounded, so it goes as a REAL.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
}

function unsupported(value: unknown, label: string): FreshetError {
  const kind = kindOf(value);
  if (kind === "Date") return invalid(`${label} is of type Date: give its toISOString() to Postgres, and to SQLite what that holds`);
  if (kind === "Uint8Array") return invalid(`${label} is of type Uint8Array, which JSON cannot hold: give hex, and read it with unhex`);
  const what = kind === "Object" ? "an instance of a class" : `of type ${kind}`;
  return invalid(`${label} is ${what}: give null, a boolean, a number, a bigint, a string, an array or a plain object`);
}

/** An instance of a class is not plain, since its own keys may not hold its state. An object from another frame is. */
function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (kindOf(value) !== "Object") return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Unlike instanceof, this knows values from another frame. */
function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

/** Returns the error for a bad parameter. */
export function invalid(message: string): FreshetError {
  return new FreshetError(ErrorCode.InvalidParams, message);
}
