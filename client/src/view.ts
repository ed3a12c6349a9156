import { encodeArguments, keyOf, type Arguments } from "./arguments.js";
import { statementMembers } from "./encode.js";
import { FreshetError } from "./errors.js";
import type { Json } from "./json.js";
import type { Request } from "./link.js";
import { Listeners } from "./listeners.js";
import { Overlay } from "./optimistic.js";
import { firstLimit, Pager } from "./pager.js";
import { seedFor, type Seed } from "./preloaded.js";
import type { Result } from "./result.js";
import type { Booleans } from "./schema.js";
import { none, outdated, sameSnapshot } from "./snapshot.js";
import { Timer } from "./timer.js";
import type { Params, Preloaded, Snapshot, Statement, Status } from "./types.js";

/** What the server holds for a view, on the current link and for the current user. */
export interface Remote {
  /** Unknown until the subscribe is answered. */
  id?: string;
  /** The last that were sent. */
  args: Arguments;
  /** The ones before those, while a rebind is unanswered. The rows may then be for either. */
  before?: Arguments | undefined;
  /** The subscribe or the rebind that is unanswered, and has not been cancelled. */
  asking?: Request | undefined;
  /** Counts the subscribes that were sent with this one and are unanswered. Their rows are shown together. */
  readonly cohort: { unanswered: number };
}

/** How the client as a whole stands. */
export interface Conditions {
  readonly live: boolean;
  /** It is not live, and that is not because it has only just started. */
  readonly troubled: boolean;
  /** Keeps every view from working. */
  readonly error: FreshetError | undefined;
  /** Why a view that has no rows is getting none, as when the client is closed. Others keep theirs. */
  readonly noRows: FreshetError | undefined;
}

/** What a view takes beyond its statement and parameters. */
export interface ViewOptions {
  booleans?: Booleans | undefined;
  preloaded?: Preloaded<unknown> | undefined;
  /** Says whose preloaded rows may be shown. With none it stands for what a server rendered, and so shows even outdated ones. */
  mayShow?: ((user: string) => boolean) | undefined;
  /** Makes it a list. */
  list?: { pageSize: number; loadMore: () => void } | undefined;
}

/** The server's rows that are on show, under any optimistic edits. */
interface Base {
  readonly result: Result;
  readonly args: Arguments;
}

const starting: Conditions = { live: false, troubled: false, error: undefined, noRows: undefined };

/** The state of one subscription, and the snapshot that follows from it. */
export class View {
  readonly statement: string;
  readonly booleans: Booleans | undefined;
  readonly listeners = new Listeners<[Snapshot<unknown>]>();
  readonly pager: Pager | undefined;
  readonly overlay = new Overlay();
  /** Those that the application wants. */
  args: Arguments | FreshetError;
  remote: Remote | undefined;
  /** Outlasts errors and links, as the base of a resume and the source of unchanged rows. */
  result: Result | undefined;
  /** The preloaded rows, until the server's own take their place. */
  seed: Seed | undefined;
  error: FreshetError | undefined;
  /** The server refused it. It is not asked again until its retry, or until the link, the token or the parameters change. */
  refused = false;
  readonly retry = new Timer();
  /** How often it has been refused since it last had rows or other parameters. */
  refusals = 0;
  snapshot: Snapshot<unknown>;
  readonly #loadMore: (() => void) | undefined;
  #origin: Seed | undefined;
  #base: Base | undefined;
  /** The base's rows with the edits applied. */
  #edited: Json[] | undefined;

  constructor(statement: Statement, params: Params | undefined, { booleans, preloaded, mayShow, list }: ViewOptions) {
    this.statement = statementMembers(statement);
    this.booleans = booleans;
    this.pager = list && new Pager(list.pageSize);
    this.#loadMore = list?.loadMore;
    const args = (this.args = this.encode(params));
    if (!(args instanceof FreshetError)) {
      const seed = seedFor(preloaded, this.statement, args);
      this.#origin = this.seed = !mayShow || (seed && !seed.superseded && mayShow(seed.user)) ? seed : undefined;
      this.result = this.seed?.result;
      this.#base = this.result && { result: this.result, args };
      this.pager?.follow(args.key);
    }
    // A bad parameter is told by the first publish, so that listeners hear of it.
    this.snapshot = args instanceof FreshetError ? this.#empty("connecting") : this.#derive(starting);
  }

  encode(params: Params | undefined): Arguments | FreshetError {
    return encodeArguments(params, this.pager && firstLimit(this.pager.pageSize));
  }

  /** Whether it awaits an answer before it can show the server's state. */
  get behind(): boolean {
    if (this.refused || this.args instanceof FreshetError) return false;
    return !this.remote || this.remote.cohort.unanswered > 0 || this.#switching;
  }

  /** Whether it is moving to other parameters. A list that only raises its limit is not, and stays live. */
  get #switching(): boolean {
    const { remote, args } = this;
    if (!remote || args instanceof FreshetError) return false;
    return remote.args.key !== args.key || (remote.before ?? args).key !== args.key;
  }

  /** Drops the rows, the cursor and the error. */
  forget(): void {
    this.result = this.seed = this.error = this.#base = this.#edited = undefined;
    this.pager?.follow(undefined);
  }

  /** Leaves the last snapshot, which is no longer live. */
  end(): void {
    this.listeners.clear();
    this.forget();
    if (this.snapshot.status !== "error") this.snapshot = outdated(this.snapshot);
  }

  /** Raises the limit of a list that is short of spare rows, and reports whether it did. */
  grow(): boolean {
    const { pager, args, remote } = this;
    if (!pager || args instanceof FreshetError || args.limit === undefined || remote?.before) return false;
    if (this.#base?.args.key !== args.key || this.#base.args.limit !== args.limit || !isCut(this.#base)) return false;
    const limit = pager.nextLimit(args.limit);
    if (limit > args.limit) this.args = { ...args, limit };
    return limit > args.limit;
  }

  /** Brings the snapshot up to date, and reports whether it changed. */
  publish(conditions: Conditions): boolean {
    const next = this.#derive(conditions);
    const changed = !sameSnapshot(next, this.snapshot);
    if (changed) this.snapshot = next;
    return changed;
  }

  #derive({ live, troubled, error: general, noRows }: Conditions): Snapshot<unknown> {
    const error = this.args instanceof FreshetError ? this.args : (general ?? (this.#switching ? undefined : this.error));
    if (error) this.#base = undefined;
    const current = !error && this.#adopt();
    // An edit stays for as long as the rows under it lack its write, so it goes in the same snapshot that brings that.
    if (current || !this.#base) this.overlay.drop("shown");
    this.overlay.drop("refused");
    if (!this.#base) return error || noRows ? this.#empty("error", error ?? noRows) : this.#empty("connecting");

    const { result, args } = this.#base;
    const preloaded = result === this.seed?.result && !this.seed.stale && !troubled && args.key === keyOf(this.args);
    const status = current && live ? "live" : preloaded ? "preloaded" : "stale";
    this.#edited = this.overlay.apply(result.rows, args, this.#edited);
    const rows = this.pager?.show(this.#edited, isCut(this.#base)) ?? this.#edited;
    const paging = this.pager && { hasMore: this.pager.hasMore, loading: this.pager.loading, loadMore: this.#loadMore };
    return Object.freeze({ status, rows, columns: result.columns as string[], ...paging });
  }

  /** Takes the server's latest rows as the base, if they are known to be the right ones, and reports whether they are. */
  #adopt(): boolean {
    const { remote, result } = this;
    if (!remote || !result || this.behind || this.overlay.doubts(remote.args)) return false;
    // While a list's limit changes, the lower one is that which the rows are sure to reach.
    const args = remote.before && (remote.before.limit ?? 0) < (remote.args.limit ?? 0) ? remote.before : remote.args;
    this.pager?.follow(args.key);
    this.#base = { result, args };
    this.seed = undefined;
    if (this.#origin && this.#origin.result.rows !== result.rows) {
      this.#origin.superseded = true;
      this.#origin = undefined;
    }
    return true;
  }

  #empty(status: Status, error?: FreshetError): Snapshot<never> {
    const paging = this.pager && { hasMore: false, loading: false, loadMore: this.#loadMore };
    return Object.freeze({ status, rows: none, columns: none, ...(error && { error }), ...paging });
  }
}

/** Reports whether a list's rows reach its limit, so that there may be more. */
function isCut({ result, args }: Base): boolean {
  return result.rows.length >= (args.limit ?? Infinity);
}
