import { argumentsMember, encodeArguments, type Arguments } from "./arguments.js";
import { booleansOf } from "./booleans.js";
import { member, object, statementMembers } from "./encode.js";
import { ErrorCode, FreshetError, messageOf } from "./errors.js";
import { isObject, type Json } from "./json.js";
import { decodeError } from "./message.js";
import { firstLimit, pageSizeOf } from "./pager.js";
import { pack, unpack } from "./preloaded.js";
import type { ListName, ListParams, Names, ParamsOf, QueryName, RowOf, Schema, Untyped } from "./schema.js";
import type { Preloaded, Statement } from "./types.js";
import { routeUrl } from "./url.js";

/** What `preload` takes. */
export interface PreloadOptions<S extends Schema = Untyped> {
  /** From a generated module. */
  names?: Names<S> | undefined;
  /** That of the user for whom the page is rendered. */
  token?: string | null | undefined;
  /** More headers, such as that user's `cookie`. */
  headers?: Readonly<Record<string, string>> | undefined;
  /** On a replica, the LSN of a write that the rows must show. */
  after?: string | undefined;
  /** Gives up on the request. */
  signal?: AbortSignal | undefined;
}

/** Reads a query over HTTP, for a page that is rendered on a server and then goes live. */
export async function preload<S extends Schema = Untyped, N extends QueryName<S> = QueryName<S>>(
  url: string | URL,
  name: N,
  params: NoInfer<ParamsOf<S, N>>,
  options: PreloadOptions<S> = {},
): Promise<Preloaded<RowOf<S, N>>> {
  return read(url, name, encodeArguments(params), options);
}

/** Is `preload` for a list, which must be given the same `pageSize`. */
export async function preloadList<S extends Schema = Untyped, N extends ListName<S> = ListName<S>>(
  url: string | URL,
  name: N,
  params: NoInfer<ListParams<S, N>>,
  options: PreloadOptions<S> & { pageSize?: number | undefined } = {},
): Promise<Preloaded<RowOf<S, N>>> {
  return read(url, name, encodeArguments(params, firstLimit(pageSizeOf(options))), options);
}

async function read<R>(
  url: string | URL,
  statement: Statement,
  args: Arguments | FreshetError,
  options: PreloadOptions<Schema>,
): Promise<Preloaded<R>> {
  if (args instanceof FreshetError) throw args;
  const members = [statementMembers(statement), argumentsMember(args)];
  const { status, text } = await post(routeUrl(url, "read"), object(...members, member("after", options.after)), options);
  try {
    if (status !== 200) throw refusal(JSON.parse(text) as Json);
    const preloaded = pack<R>(object(...members), text, booleansOf(options.names, statement));
    unpack(preloaded);
    return preloaded;
  } catch (cause) {
    if (cause instanceof FreshetError) throw cause;
    const code = status >= 500 ? ErrorCode.Unavailable : ErrorCode.Protocol;
    throw new FreshetError(code, `the answer with status ${status} is not that of a Freshet server`, { cause });
  }
}

async function post(url: string, body: string, { token, headers: given, signal }: PreloadOptions<Schema>) {
  const headers = new Headers(given);
  headers.set("Content-Type", "application/json");
  if (typeof token === "string") headers.set("Authorization", `Bearer ${token}`);
  try {
    const response = await fetch(url, { method: "POST", headers, body, cache: "no-store", signal: signal ?? null });
    return { status: response.status, text: await response.text() };
  } catch (cause) {
    signal?.throwIfAborted();
    throw new FreshetError(ErrorCode.Unavailable, `the server could not be reached: ${messageOf(cause)}`, { cause });
  }
}

function refusal(body: Json): Error {
  return isObject(body) && isObject(body.error) ? decodeError(body.error) : new Error("it has no error");
}
