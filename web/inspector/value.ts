// How a value is shown. Long ones are cut, so that one cell cannot stall the page.
import { type Child, h } from "../shared/dom.ts";
import { bytes, clip, count } from "../shared/format.ts";
import { digitsOf } from "./reals.ts";

const maxText = 500;
const maxBlob = 16;
const maxMembers = 20;
const maxDepth = 4;

const hex = (blob: Uint8Array): string => Array.from(blob, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Writes a value out whole, in the form that a parameter's field reads. */
export function literal(value: unknown): string {
  if (typeof value === "bigint" || typeof value === "number") return String(value).replace("Infinity", "9e999");
  if (value instanceof Uint8Array) return `x'${hex(value)}'`;
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object" || value === null) return digitsOf(value) ?? JSON.stringify(value ?? null);
  return `{${Object.entries(value).map(([key, member]) => `${key}: ${literal(member)}`).join(", ")}}`;
}

export function drawValue(value: unknown, depth = 0): Child {
  if (value === null || value === undefined) return h("span", "null", depth ? "null" : "NULL");
  if (typeof value === "string" && !digitsOf(value)) {
    return depth ? h("span", "string", JSON.stringify(clip(value, maxText))) : clip(value, maxText);
  }
  if (typeof value !== "object") return h("span", "number", literal(value));
  if (value instanceof Uint8Array) {
    const start = `x'${hex(value.subarray(0, maxBlob))}${value.length > maxBlob ? "…" : ""}'`;
    return h("code", "blob", start, h("span", "muted", ` ${bytes(value.length)}`));
  }
  return drawJSON(value, depth);
}

function drawJSON(value: object, depth: number): Child {
  const isList = Array.isArray(value);
  const [open, close] = isList ? ["[", "]"] : ["{", "}"];
  const members: [string, unknown][] = Object.entries(value);
  if (depth >= maxDepth && members.length > 0) return clip(literal(value), maxText);
  const drawn = members.slice(0, maxMembers).map(([key, member], i) => {
    const label = isList ? "" : h("span", "key", `${clip(key, maxText)}: `);
    return h("span", "", label, drawValue(member, depth + 1), i < members.length - 1 ? ", " : "");
  });
  if (members.length > maxMembers) drawn.push(h("span", "muted", `… ${count(members.length - maxMembers)} more`));
  const nested = members.some(([, member]) => typeof member === "object" && member !== null);
  return h("code", nested ? "json nested" : "json", open, ...drawn, close);
}
