import { booleansOf } from "./booleans.js";
import { encodeArgument, object, paramsMember, statementMembers } from "./encode.js";
import { ErrorCode, FreshetError } from "./errors.js";
import { parseLsn } from "./lsn.js";
import { collectEdits } from "./optimistic.js";
import { resolveOptions, type Options } from "./options.js";
import { pageSizeOf } from "./pager.js";
import { viewers } from "./preloaded.js";
import { decodeRows } from "./result.js";
import type { Names, Schema } from "./schema.js";
import { Session } from "./session.js";
import type {
  Client,
  ExecOptions,
  ExecResult,
  ListOptions,
  ListSnapshot,
  Params,
  Snapshot,
  Statement,
  SubscribeOptions,
  Subscription,
  Token,
  TypedClient,
} from "./types.js";
import { socketUrl } from "./url.js";
import { View } from "./view.js";

/** Methods that would change the connection behind the client's back, and what to use for them. */
const managed = new Map([
  ["auth", "client.setToken"],
  ["mutate", "client.exec"],
  ["subscribe", "client.subscribe"],
  ["rebind", "a subscription's setParams"],
  ["unsubscribe", "a subscription's close"],
]);

/** Connects to the server at `url`, which may be relative to the page, and stays connected until `close`. */
export function connect<S extends Schema>(url: string | URL, options: Options & { names: Names<S> }): TypedClient<S>;
export function connect(url: string | URL, options?: Options & { names?: undefined }): Client;
export function connect(url: string | URL, options: Options & { names?: Names<Schema> | undefined } = {}): unknown {
  const { names } = options;
  const session = new Session(socketUrl(url), options.token ?? null, resolveOptions(options));
  const mayShow = (user: string): boolean => session.mayShow(user);
  const client = {
    names,
    get status() {
      return session.status;
    },
    get error() {
      return session.error;
    },
    subscribe<R>(statement: Statement, params?: Params, listener?: (snapshot: Snapshot<R>) => void, given: SubscribeOptions<unknown> = {}) {
      const view = new View(statement, params, { booleans: booleansOf(names, statement), preloaded: given.preloaded, mayShow });
      const subscription = follow<R, Snapshot<R>>(session, view);
      if (listener) subscription.onChange(listener);
      return subscription;
    },
    list<R>(statement: Statement, params?: Params, given: ListOptions<unknown> = {}) {
      const list = { pageSize: pageSizeOf(given), loadMore: () => session.loadMore(view) };
      const view: View = new View(statement, params, { booleans: booleansOf(names, statement), preloaded: given.preloaded, mayShow, list });
      return follow<R, ListSnapshot<R>>(session, view);
    },
    async exec<R>(statement: Statement, params?: Params, { optimistic, signal }: ExecOptions = {}): Promise<ExecResult<R>> {
      const members = [statementMembers(statement), paramsMember(params)];
      const { changes, rows, json, pending, rowsDropped } = await session.write(members, collectEdits(optimistic), signal);
      return {
        changes: Number(changes),
        rows: decodeRows(rows ?? [], json, booleansOf(names, statement)) as R[],
        ...(typeof pending === "string" && { pending }),
        ...(rowsDropped === true && { rowsDropped }),
      };
    },
    async waitFor(lsn: string) {
      const parsed = parseLsn(lsn);
      if (!parsed) throw new FreshetError(ErrorCode.InvalidParams, 'waitFor needs an LSN, a string such as "16/B374D848"');
      await session.waitFor(parsed);
    },
    async query<R>(statement: Statement, params?: Params) {
      const { rows, json } = await session.request("query", object(statementMembers(statement), paramsMember(params)));
      return decodeRows(rows, json, booleansOf(names, statement)) as R[];
    },
    async call<T>(method: string, params: object = {}) {
      const instead = managed.get(method);
      if (instead) throw new FreshetError(ErrorCode.InvalidParams, `call cannot send ${method}: use ${instead}`);
      const result = await session.request(method, encodeArgument(params));
      if (Array.isArray(result.rows)) decodeRows(result.rows, result.json);
      return result as T;
    },
    onStatus: (listener) => session.listeners.add(listener),
    setToken(token: Token | undefined) {
      session.setToken(token ?? null);
    },
    close() {
      session.close();
    },
  } satisfies Omit<Client, "names"> & { names: unknown };
  viewers.set(client, mayShow);
  return client;
}

function follow<R, T extends Snapshot<R>>(session: Session, view: View): Subscription<R, Params, T> {
  session.add(view);
  return {
    get snapshot() {
      return view.snapshot as T;
    },
    onChange: (listener) => view.listeners.add(listener as (snapshot: Snapshot<unknown>) => void),
    setParams(next) {
      session.setParams(view, next);
    },
    close() {
      session.remove(view);
    },
  };
}
