import { invalid, paramsMember } from "./encode.js";
import { FreshetError } from "./errors.js";
import type { Params } from "./types.js";

/** The parameters of a subscription, encoded once. */
export interface Arguments {
  /** As the application gave them. */
  readonly values: Params;
  /** The member `params` that they make. Equal parameters give equal text. */
  readonly key: string;
  /** What a list adds to them. */
  readonly limit: number | undefined;
}

/** Encodes parameters, or returns why that cannot be done. A list gives its first limit. */
export function encodeArguments(params: unknown, limit?: number): Arguments | FreshetError {
  try {
    const key = paramsMember(params);
    const values = Object.freeze(Object.assign(Array.isArray(params) ? [] : {}, params)) as Params;
    if (limit === undefined) return { values, key, limit };
    if (!Number.isSafeInteger(limit) || limit < 1) throw invalid("a list's pageSize must be a positive whole number");
    if (Array.isArray(values) && key !== "") throw invalid("a list needs its parameters by name, since it fills :limit");
    if (Object.hasOwn(values, "limit")) throw invalid('a list fills the parameter "limit" itself: give pageSize as an option');
    return { values, key, limit };
  } catch (error) {
    if (error instanceof FreshetError) return error;
    throw error;
  }
}

/** Returns text that is equal for equal parameters, and for equal faults. */
export function keyOf(args: Arguments | FreshetError): string {
  return args instanceof FreshetError ? String(args) : args.key;
}

/** Returns the member `params` to send. */
export function argumentsMember({ key, limit }: Arguments): string {
  if (limit === undefined) return key;
  return key === "" ? paramsMember({ limit }) : `${key.slice(0, -1)},"limit":${limit}}`;
}
