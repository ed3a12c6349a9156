import { ErrorCode, FreshetError } from "./errors.js";
import { isObject, parseJson, type Json, type JsonObject } from "./json.js";
import { parseLsn, type Lsn } from "./lsn.js";

/** The result of a request, or why there is none. */
export type Answer = JsonObject | FreshetError;

/** What a message with a version says of its node. Only a replica has an LSN, or is ever stale. */
export interface Standing {
  lsn: Lsn | undefined;
  stale: boolean;
}

/** Changes to subscriptions. `mutation` is the number of the client's own write, in the first update that shows it. */
export interface Update {
  patches: JsonObject[];
  mutation: Json | undefined;
}

/** An answer, the refusal of a whole frame, an update, the user of a cookie, or the standing that came with the next message. */
export type Message =
  | { id: number; answer: Answer }
  | { frameError: FreshetError }
  | Update
  | { user: string }
  | { standing: Standing };

/** Returns the answers and updates in a frame, each after its standing. It throws if the frame may have held one that cannot be read. */
export function decodeFrame(data: unknown): Message[] {
  if (typeof data !== "string") throw new Error("a frame is not text");
  return listOf(parseJson(data, (rounded) => listOf(rounded).some(hasLsn))).flatMap(decodeMessage);
}

const listOf = (frame: Json): Json[] => (Array.isArray(frame) ? frame : [frame]);

function hasLsn(message: Json): boolean {
  const body = isObject(message) ? (message.result ?? message.params) : undefined;
  return isObject(body) && body.lsn !== undefined;
}

function decodeMessage(message: Json): Message[] {
  if (!isObject(message)) throw new Error("a message is not an object");
  const { id, method, params, result, error } = message;
  if (method === "update") {
    const { patches, mutation } = isObject(params) ? params : ({} as JsonObject);
    if (!Array.isArray(patches) || !patches.every(isObject)) throw new Error("an update has no list of patches");
    return [...decodeStanding(params), { patches, mutation }];
  }
  if (method === "session" && isObject(params) && typeof params.user === "string") return [{ user: params.user }];
  if (method !== undefined) return [];
  if (id === null && error !== undefined) return [{ frameError: decodeError(error) }];
  if (typeof id !== "number") throw new Error("an answer has no id");
  if (error !== undefined) return [{ id, answer: decodeError(error) }];
  if (!isObject(result)) throw new Error("an answer has no result");
  return [...decodeStanding(result), { id, answer: result }];
}

function decodeStanding(body: Json | undefined): Message[] {
  if (!isObject(body) || body.version === undefined) return [];
  return [{ standing: { lsn: parseLsn(body.lsn), stale: body.stale === true } }];
}

/** Reads a JSON-RPC error. A malformed one gives the code Protocol. */
export function decodeError(error: Json): FreshetError {
  if (!isObject(error) || typeof error.code !== "number" || typeof error.message !== "string") {
    return new FreshetError(ErrorCode.Protocol, "the server sent a malformed error");
  }
  const { line, column, retryAfter } = isObject(error.data) ? error.data : ({} as JsonObject);
  const place = typeof line === "number" && typeof column === "number" ? { line, column } : {};
  return new FreshetError(error.code, error.message, typeof retryAfter === "number" ? { retryAfter } : place);
}
