import { encodeArgument, object, paramsMember, statementMembers, tryParamsMember } from "./encode.js";
import { ErrorCode, FreshetError } from "./errors.js";
import { parseLsn } from "./lsn.js";
import { resolveOptions, type Options } from "./options.js";
import { decodeRows } from "./result.js";
import { Session } from "./session.js";
import type { Client, ExecResult, Params, Snapshot, Statement, Subscription, Token } from "./types.js";
import { socketUrl } from "./url.js";
import { View } from "./view.js";

/** Methods that would change the connection behind the client's back, and what to use for them. */
const managed = new Map([
  ["auth", "client.setToken"],
  ["subscribe", "client.subscribe"],
  ["rebind", "a subscription's setParams"],
  ["unsubscribe", "a subscription's close"],
]);

/** Connects to the server at `url`, which may be relative to the page, and stays connected until `close`. */
export function connect(url: string | URL, options: Options = {}): Client {
  const session = new Session(socketUrl(url), options.token ?? null, resolveOptions(options));
  return {
    get status() {
      return session.status;
    },
    get error() {
      return session.error;
    },
    subscribe<R>(statement: Statement, params?: Params, listener?: (snapshot: Snapshot<R>) => void) {
      const subscription = subscribe<R>(session, statement, params);
      if (listener) subscription.onChange(listener);
      return subscription;
    },
    async exec<R>(statement: Statement, params?: Params): Promise<ExecResult<R>> {
      const { changes, rows, json, pending } = await session.write(object(statementMembers(statement), paramsMember(params)));
      return { changes: Number(changes), rows: decodeRows(rows ?? [], json) as R[], ...(typeof pending === "string" && { pending }) };
    },
    async waitFor(lsn: string) {
      const parsed = parseLsn(lsn);
      if (!parsed) throw new FreshetError(ErrorCode.InvalidParams, 'waitFor needs an LSN, a string such as "16/B374D848"');
      await session.waitFor(parsed);
    },
    async query<R>(statement: Statement, params?: Params) {
      const { rows, json } = await session.request("query", object(statementMembers(statement), paramsMember(params)));
      return decodeRows(rows, json) as R[];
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
  };
}

function subscribe<R>(session: Session, statement: Statement, params: Params | undefined): Subscription<R> {
  const view = new View(statementMembers(statement), tryParamsMember(params));
  session.add(view);
  return {
    get snapshot() {
      return view.snapshot as Snapshot<R>;
    },
    onChange: (listener) => view.listeners.add(listener as (snapshot: Snapshot<unknown>) => void),
    setParams(next) {
      session.setParams(view, tryParamsMember(next));
    },
    close() {
      session.remove(view);
    },
  };
}
