/** JSON with exact integers, and with bytes where a BLOB has been decoded. */
export type Json = null | boolean | number | bigint | string | Uint8Array | Json[] | JsonObject;

/** A JSON object. Its keys may come from data. */
export interface JsonObject {
  [key: string]: Json;
}

/** Reports whether a value is an object, and not null, an array or a BLOB. */
export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array);
}

/** Reads a member, and never an inherited one such as `constructor`. */
export function getMember(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a member. Assigning a new `__proto__` would change the prototype instead. */
export function setMember(object: JsonObject, key: string, value: Json): void {
  if (Object.hasOwn(object, key)) object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** Is JSON.parse, except that an integer which a number cannot hold exactly becomes a bigint. */
export function parseJson(text: string): Json {
  const spans = /(?:^|[\s:,[])-?\d{16}/.test(text) ? unsafeIntegers(text) : [];
  if (spans.length === 0) return JSON.parse(text) as Json;

  // The integers pass through the native parser as strings, under a mark that no data can foresee.
  const mark = `${Math.random()}/${Math.random()}:`;
  let marked = "";
  let copied = 0;
  for (const [start, end] of spans) {
    marked += `${text.slice(copied, start)}"${mark}${text.slice(start, end)}"`;
    copied = end;
  }
  return JSON.parse(marked + text.slice(copied), (_, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  ) as Json;
}

function unsafeIntegers(text: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  // Strings are skipped piece by piece, since one pattern for a whole string overflows on a long one.
  const token = /\\.|"|-?\d[\d.eE+-]*/g;
  let quoted = false;
  for (let match; (match = token.exec(text)); ) {
    const [found] = match;
    if (found === '"') quoted = !quoted;
    else if (!quoted && /^-?\d{16,}$/.test(found) && !Number.isSafeInteger(Number(found))) {
      spans.push([match.index, token.lastIndex]);
    }
  }
  return spans;
}
