import type { FreshetError } from "./errors.js";
import type { ListName, ListParams, Names, ParamsOf, QueryName, Rest, RowOf, Schema } from "./schema.js";

/** A name from the server's queries file, or raw SQL. `refresh` is in milliseconds. */
export type Statement = string | { readonly sql: string; readonly refresh?: number };

/** JSON whose integers may be bigints. It cannot hold bytes. */
export type JsonValue = null | boolean | number | bigint | string | readonly JsonValue[] | { readonly [key: string]: JsonValue };

/** A parameter's value. On SQLite, a boolean is bound as 1 or 0, bytes as a BLOB, and an array or a plain object as the TEXT of its JSON. */
export type Param = JsonValue | Uint8Array;

/** An array fills `?` or `$1`, and an object fills `:name`. */
export type Params = readonly Param[] | Readonly<Record<string, Param>>;

/** Any of SQLite's values. It is the generated type of an expression whose own type is unknown. */
export type SqlValue = null | number | bigint | string | Uint8Array;

/** What a column holds. Arrays, objects and booleans come from columns built as JSON. */
export type Value = Param | readonly Value[] | { readonly [key: string]: Value };

/** A row, by column name. A repeated name gets a suffix, as in `id:1`. */
export type Row = Readonly<Record<string, Value>>;

/**
 * Rows are current only while "live". While "stale" they are the last known, while "preloaded" they are those of the rendered page,
 * and otherwise there are none.
 */
export type Status = "connecting" | "preloaded" | "live" | "stale" | "error";

/** A subscription at one moment. It is deeply frozen, and shares what has not changed with earlier ones. */
export interface Snapshot<R = Row> {
  readonly status: Status;
  /** Empty while the status is "connecting" or "error". */
  readonly rows: readonly R[];
  readonly columns: readonly string[];
  /** Set while the status is "error". */
  readonly error?: FreshetError;
}

/** A list at one moment. Its rows are always the start of the query's whole result. */
export interface ListSnapshot<R = Row> extends Snapshot<R> {
  /** There are rows after these, or while `loading` there may be. */
  readonly hasMore: boolean;
  /** Rows that `loadMore` asked for are on their way. */
  readonly loading: boolean;
  /** Shows one more page. It does nothing while `loading`, or at the end. */
  readonly loadMore: () => void;
}

/** Rows that were read over HTTP, for a subscription to start from. Its members are private, and JSON carries it whole. */
export interface Preloaded<R = Row> {
  readonly request: string;
  readonly answer: string;
  readonly booleans: string;
  /** Is never set. It carries the type. */
  readonly row?: R;
}

/** What a subscription takes. */
export interface SubscribeOptions<R = Row> {
  /** Rows to show until it is live. They are ignored if they are for another statement or other parameters. */
  preloaded?: Preloaded<R> | undefined;
}

/** What a list takes. */
export interface ListOptions<R = Row> extends SubscribeOptions<R> {
  /** How many rows it shows at first, and adds with each `loadMore`. The default is 50. */
  pageSize?: number | undefined;
}

/**
 * Edits the rows of each subscription to a statement whose parameters include `where`. `change` is called again whenever the rows
 * change, until they show the write, so it must only compute new rows from those that it is given.
 */
export type Edit = <R = Row>(statement: Statement, where: Params, change: (rows: readonly R[], params: Params) => readonly R[]) => void;

/** Is {@link Edit} for generated names. */
export type TypedEdit<S extends Schema> = <N extends QueryName<S>>(
  name: N,
  where: Partial<ParamsOf<S, N>>,
  change: (rows: readonly RowOf<S, N>[], params: Omit<ParamsOf<S, N>, "limit">) => readonly RowOf<S, N>[],
) => void;

/** What a mutation takes. */
export interface ExecOptions<E = Edit> {
  /** Is called once, at once, to edit the results on show as the write will. */
  optimistic?: ((edit: E) => void) | undefined;
  /** Withdraws the mutation, if it has yet to be sent. */
  signal?: AbortSignal | undefined;
}

/** A token, or a function that gives the current one. Null means signed out. */
export type Token = string | null | (() => string | null | Promise<string | null>);

/** What a write did. */
export interface ExecResult<R = Row> {
  /** How many rows were inserted, updated or deleted, leaving out triggers and cascades. */
  changes: number;
  /** What RETURNING gave, or none. */
  rows: R[];
  /** Set if the write is committed in Postgres, but the node did not come to show it in time. It is the LSN to give to `waitFor`. */
  pending?: string;
  /** Set if the first answer was lost, and its rows were too large for the server to keep. */
  rowsDropped?: true;
}

/** A live query, which lasts through reconnects until it is closed. */
export interface Subscription<R = Row, P = Params, T = Snapshot<R>> {
  /** The latest snapshot. It is the same object until something changes. */
  readonly snapshot: T;
  /** Calls the listener with each later snapshot, and returns its remover. */
  onChange(listener: (snapshot: T) => void): () => void;
  /** Changes the parameters. The rows are stale until the difference has arrived. */
  setParams(...rest: Rest<P>): void;
  /** Ends the subscription. No listener is called after it. */
  close(): void;
}

/** A subscription that shows its result page by page. */
export type List<R = Row, P = Params> = Subscription<R, P, ListSnapshot<R>>;

/** What a client has whether or not its names are typed. */
export interface BaseClient {
  /** The state of the connection, of a replica's node and of the token, whatever the queries do. */
  readonly status: Status;
  /** Set while the status is "error". */
  readonly error: FreshetError | undefined;
  /**
   * Resolves when this client's subscriptions show a write that was made in Postgres, and later queries see it on any node.
   * `lsn` is what `pg_current_wal_lsn()` gave after the commit. The server must be a replica.
   */
  waitFor(lsn: string): Promise<void>;
  /** Calls another method of the protocol, such as explain, views, stats or names. */
  call<T = unknown>(method: string, params?: object): Promise<T>;
  /** Calls the listener when `status` or `error` changes, and returns its remover. */
  onStatus(listener: (status: Status, error: FreshetError | undefined) => void): () => void;
  /** Changes the token. Unless it is a JWT of the same user, all rows are dropped at once and loaded again. */
  setToken(token: Token): void;
  /** Disconnects for good. */
  close(): void;
}

/** A connection to a server, which reconnects by itself. Its live subscriptions all show the same version. */
export interface Client extends BaseClient {
  readonly names?: undefined;
  /** Follows a query. Every failure, even a bad parameter, arrives as a snapshot. */
  subscribe<R = Row>(
    statement: Statement,
    params?: Params,
    listener?: (snapshot: Snapshot<R>) => void,
    options?: SubscribeOptions<unknown>,
  ): Subscription<R>;
  /** Follows a query that ends in `LIMIT :limit`, page by page. It fills that parameter itself. */
  list<R = Row>(statement: Statement, params?: Params, options?: ListOptions<unknown>): List<R>;
  /** Writes exactly once and in order, and resolves when this client's subscriptions show the write, unless it is `pending`. */
  exec<R = Row>(statement: Statement, params?: Params, options?: ExecOptions): Promise<ExecResult<R>>;
  /** Runs a SELECT once. */
  query<R = Row>(statement: Statement, params?: Params): Promise<R[]>;
}

/** A {@link Client} that takes only generated names, and knows their parameters and rows. */
export interface TypedClient<S extends Schema> extends BaseClient {
  readonly names: Names<S>;
  /** Follows a query. Every failure, even a bad parameter, arrives as a snapshot. */
  subscribe<N extends QueryName<S>>(
    name: N,
    ...rest: Rest<
      ParamsOf<S, N>,
      [listener?: ((snapshot: Snapshot<RowOf<S, N>>) => void) | undefined, options?: SubscribeOptions<RowOf<S, N>>]
    >
  ): Subscription<RowOf<S, N>, ParamsOf<S, N>>;
  /** Follows a query that ends in `LIMIT :limit`, page by page. It fills that parameter itself. */
  list<N extends ListName<S>>(
    name: N,
    ...rest: Rest<ListParams<S, N>, [options?: ListOptions<RowOf<S, N>>]>
  ): List<RowOf<S, N>, ListParams<S, N>>;
  /** Writes exactly once and in order, and resolves when this client's subscriptions show the write, unless it is `pending`. */
  exec<N extends keyof S["mutations"] & string>(
    name: N,
    ...rest: Rest<S["mutations"][N]["params"], [options?: ExecOptions<TypedEdit<S>>]>
  ): Promise<ExecResult<S["mutations"][N]["row"]>>;
  /** Runs a SELECT once. */
  query<N extends QueryName<S>>(name: N, ...rest: Rest<ParamsOf<S, N>>): Promise<RowOf<S, N>[]>;
}

/** A client of either kind, from which its schema can be inferred. It is null where there is none, as in server rendering. */
export type ClientOf<S extends Schema> = (BaseClient & { readonly names?: Names<S> | undefined }) | null;
