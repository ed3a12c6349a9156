// To JavaScript 5.0 is 5, so the client would send a whole REAL as an INTEGER, and show it as one. SQL tells them apart, as in
// 5.0 / 2. So between the socket and the page such a number is a string, under a mark that no data can foresee.
import type { Socket } from "../shared/freshet.ts";

const mark = `real${crypto.getRandomValues(new Uint32Array(4)).join("")}:`;

const isWholeReal = (digits: string): boolean => /[.e]/i.test(digits) && Number.isSafeInteger(Number(digits));

/** Returns the parameter for a number that has a point or an exponent. */
export const real = (digits: string): number | string => (isWholeReal(digits) ? mark + digits : Number(digits));

/** Returns the digits of a value, if it stands for a whole REAL. */
export const digitsOf = (value: unknown): string | undefined =>
  typeof value === "string" && value.startsWith(mark) ? value.slice(mark.length) : undefined;

function markReals(json: string): string {
  let quoted = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') quoted = !quoted;
    return !quoted && isWholeReal(token) ? `"${mark}${token}"` : token;
  });
}

/** A WebSocket that marks the whole REALs that arrive, and sends marked ones as numbers. */
export class RealSocket extends WebSocket implements Socket {
  constructor(url: string) {
    super(url);
    // This listener is the first, so the client's sees the new data.
    this.addEventListener("message", (event) => Object.defineProperty(event, "data", { value: markReals(String(event.data)) }));
  }

  override send(message: string): void {
    super.send(message.replace(new RegExp(`"${mark}([^"]*)"`, "g"), "$1"));
  }
}
