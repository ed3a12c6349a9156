import { decodeBlob } from "./blob.js";
import { ErrorCode, FreshetError, messageOf } from "./errors.js";
import { isObject, parseJson, type JsonObject } from "./json.js";
import type { Timer } from "./timer.js";

/** Calls a token function, which may throw, hang or return nonsense. Clearing the timer abandons the wait. */
export async function fetchToken(source: () => unknown, timer: Timer, timeout: number): Promise<string | null | FreshetError> {
  try {
    const token = await new Promise((resolve, reject) => {
      timer.set(timeout, () => {
        reject(new Error(`it gave no answer in ${timeout} ms`));
      });
      Promise.resolve(source()).then(resolve, reject);
    });
    if (token === null || typeof token === "string") return token;
    throw new Error(`its result is of type ${typeof token}, not a string or null`);
  } catch (cause) {
    return new FreshetError(ErrorCode.Auth, `the token function failed: ${messageOf(cause)}`, { cause });
  }
}

/**
 * Returns text that is equal for the tokens of one user. Nothing is verified here: this only
 * decides whether rows may stay on show, and the server decides what they are.
 */
export function userOf(token: string | null): string | null {
  if (token === null) return null;
  const claims = claimsOf(token);
  if (!claims) return token;
  const identifying = Object.entries(claims).filter(([name]) =>
    claims.sub === undefined ? !["exp", "iat", "nbf", "jti"].includes(name) : name === "sub" || name === "iss",
  );
  identifying.sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify(identifying, (_, value: unknown) => (typeof value === "bigint" ? { integer: String(value) } : value));
}

/** Returns the user as the server names them, which is "" for a token with no `sub`. */
export function subjectOf(token: string): string {
  const sub = claimsOf(token)?.sub;
  return typeof sub === "string" || typeof sub === "number" || typeof sub === "bigint" ? String(sub) : "";
}

function claimsOf(token: string): JsonObject | undefined {
  try {
    const payload = (token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
    const claims = parseJson(new TextDecoder().decode(decodeBlob(payload)));
    return isObject(claims) ? claims : undefined;
  } catch {
    return undefined;
  }
}
