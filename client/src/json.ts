/** JSON with exact numbers, and with bytes where a BLOB has been decoded. */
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

/**
 * These find, with the character before it, whatever has more digits or a larger exponent than a number always holds, and than SQLite
 * writes for a REAL. It may be in a string.
 */
const longNumber = /(?:^|[\s:,[])-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})[\d.eE+-]*/g;
const longerThanReal = /(?:^|[\s:,[])-?(?:\d{16}|[1-9][\d.]{18}|0\.\d{18}|[\d.]+[eE][+-]?\d{3})[\d.eE+-]*/g;

/** Most messages have neither of these, which are quicker to look for. A counted repeat would not be. */
const manyDigits = new RegExp("[\\d.]".repeat(16));
const largeExponent = /\d[eE][+-]?\d\d\d/;

const integer = /^-?\d+$/;

/**
 * Is JSON.parse, except that it rounds nothing: an integer which a number cannot hold becomes a bigint, and any other such number
 * the string of its digits. SQLite spells a REAL with up to 17 digits, and an infinity as 9e999, so those stay numbers unless
 * `fromPostgres`, which is given the JSON with its numbers rounded, says otherwise.
 */
export function parseJson(text: string, fromPostgres: (rounded: Json) => boolean = () => false): Json {
  const rounded = JSON.parse(text) as Json;
  if (!manyDigits.test(text) && !largeExponent.test(text)) return rounded;
  const [suspect, fits] = fromPostgres(rounded) ? [longNumber, isExact] : [longerThanReal, (text: string) => isReal(text) || isExact(text)];
  if ((text.match(suspect) ?? []).every((found) => fits(found.replace(/^[\s:,[]/, "")))) return rounded;

  // The others pass through the native parser as strings, under a mark that no data can foresee.
  const mark = `${Math.random()}/${Math.random()}:`;
  let marked = "";
  let copied = 0;
  for (const [start, end] of numbersThat((number) => !fits(number), text)) {
    marked += `${text.slice(copied, start)}"${mark}${text.slice(start, end)}"`;
    copied = end;
  }
  return JSON.parse(marked + text.slice(copied), (_, value: unknown) => {
    if (typeof value !== "string" || !value.startsWith(mark)) return value;
    const digits = value.slice(mark.length);
    return integer.test(digits) ? BigInt(digits) : digits;
  }) as Json;
}

/** Reports whether the nearest number prints as the same decimal value, and for an integer whether that is safe. */
function isExact(text: string): boolean {
  const number = Number(text);
  if (integer.test(text)) return Number.isSafeInteger(number);
  // The two are too near to have the same digits and another exponent.
  return Number.isFinite(number) && (String(number) === text || significantDigits(String(number)) === significantDigits(text));
}

function isReal(text: string): boolean {
  const size = Math.abs(Number(text));
  if (size === Infinity) return /^-?9(\.0)?e\+?999$/.test(text);
  return size > 0 && !integer.test(text) && significantDigits(text).length <= 17;
}

function significantDigits(text: string): string {
  const digits = text.replace(/[eE].*|[-.]/g, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(digits.search(/[^0]|$/), end);
}

function numbersThat(test: (number: string) => boolean, text: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  // Strings are skipped piece by piece, since one pattern for a whole string overflows on a long one.
  const token = /\\.|"|-?\d[\d.eE+-]*/g;
  let quoted = false;
  for (let match; (match = token.exec(text)); ) {
    const [found] = match;
    if (found === '"') quoted = !quoted;
    else if (!quoted && test(found)) spans.push([match.index, token.lastIndex]);
  }
  return spans;
}
