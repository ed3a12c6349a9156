import { argumentsMember, type Arguments } from "./arguments.js";
import { object } from "./encode.js";
import { isObject, parseJson } from "./json.js";
import { nextResult, type Result } from "./result.js";
import type { Booleans } from "./schema.js";
import type { Preloaded } from "./types.js";

/** What a view starts from. */
export interface Seed {
  readonly result: Result;
  /** On a replica, how far the node that gave the rows had come, and whether it was behind. */
  readonly lsn: unknown;
  readonly stale: boolean;
  /** For whom they were read, or "" for nobody. */
  readonly user: string;
  /** Other rows have been shown in their place, so to start from them again would go back in time. */
  superseded?: boolean;
}

/** A page's rows keep their identity from its first render to its subscription. */
const seeds = new WeakMap<Preloaded<unknown>, Seed>();

/** For each client, whether it may show the rows that were read for a user. */
export const viewers = new WeakMap<object, (user: string) => boolean>();

/** A "<" can stand only inside a string, so to spell it otherwise changes no value. It keeps a row from ending a script element. */
const harmless = (json: string): string => json.replaceAll("<", "\\u003c");

/** Packs the answer to a read. Its text is kept, since JSON.stringify could carry neither a bigint nor bytes. */
export function pack<R>(request: string, answer: string, booleans: Booleans | undefined): Preloaded<R> {
  return { request: harmless(request), answer: harmless(answer), booleans: harmless(JSON.stringify(booleans ?? {})) };
}

/** Decodes a preloaded answer. It throws if that is none. */
export function unpack(preloaded: Preloaded<unknown>): Seed {
  let seed = seeds.get(preloaded);
  if (seed) return seed;
  const answer = parseJson(preloaded.answer, (rounded) => isObject(rounded) && rounded.lsn !== undefined);
  if (!isObject(answer)) throw new Error("it is not an object");
  const result = nextResult(undefined, answer, JSON.parse(preloaded.booleans) as Booleans);
  seed = { result, lsn: answer.lsn, stale: answer.stale === true, user: typeof answer.user === "string" ? answer.user : "" };
  seeds.set(preloaded, seed);
  return seed;
}

/** Returns the preloaded rows, if they are those of a statement with some arguments. */
export function seedFor(preloaded: Preloaded<unknown> | undefined, statement: string, args: Arguments): Seed | undefined {
  return preloaded?.request === harmless(object(statement, argumentsMember(args))) ? unpack(preloaded) : undefined;
}

/** Returns the rows that were preloaded, as for a page's title. For a list, those are its first two pages. */
export function preloadedRows<R>(preloaded: Preloaded<R>): readonly R[] {
  return unpack(preloaded).result.rows as R[];
}
