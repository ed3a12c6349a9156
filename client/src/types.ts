import type { FreshetError } from "./errors.js";

/** A name from the server's queries file, or raw SQL. `refresh` is in milliseconds. */
export type Statement = string | { readonly sql: string; readonly refresh?: number };

/** JSON whose integers may be bigints. It cannot hold bytes. */
export type JsonValue = null | boolean | number | bigint | string | readonly JsonValue[] | { readonly [key: string]: JsonValue };

/** A parameter's value. On SQLite, a boolean is bound as 1 or 0, bytes as a BLOB, and an array or a plain object as the TEXT of its JSON. */
export type Param = JsonValue | Uint8Array;

/** An array fills `?` or `$1`, and an object fills `:name`. */
export type Params = readonly Param[] | Readonly<Record<string, Param>>;

/** What a column holds. Arrays, objects and booleans come from columns built as JSON. */
export type Value = Param | readonly Value[] | { readonly [key: string]: Value };

/** A row, by column name. A repeated name gets a suffix, as in `id:1`. */
export type Row = Readonly<Record<string, Value>>;

/** Rows are current only while "live". While "stale" they are the last known, and otherwise there are none. */
export type Status = "connecting" | "live" | "stale" | "error";

/** A subscription at one moment. It is deeply frozen, and shares what has not changed with earlier ones. */
export interface Snapshot<R = Row> {
  readonly status: Status;
  /** Empty while the status is "connecting" or "error". */
  readonly rows: readonly R[];
  readonly columns: readonly string[];
  /** Set while the status is "error". */
  readonly error?: FreshetError;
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
}

/** A live query, which lasts through reconnects until it is closed. */
export interface Subscription<R = Row> {
  /** The latest snapshot. It is the same object until something changes. */
  readonly snapshot: Snapshot<R>;
  /** Calls the listener with each later snapshot, and returns its remover. */
  onChange(listener: (snapshot: Snapshot<R>) => void): () => void;
  /** Changes the parameters. The rows are stale until the difference has arrived. */
  setParams(params?: Params): void;
  /** Ends the subscription. No listener is called after it. */
  close(): void;
}

/** A connection to a server, which reconnects by itself. Its live subscriptions all show the same version. */
export interface Client {
  /** The state of the connection, of a replica's node and of the token, whatever the queries do. */
  readonly status: Status;
  /** Set while the status is "error". */
  readonly error: FreshetError | undefined;
  /** Follows a query. Every failure, even a bad parameter, arrives as a snapshot. */
  subscribe<R = Row>(statement: Statement, params?: Params, listener?: (snapshot: Snapshot<R>) => void): Subscription<R>;
  /** Writes, at most once, and resolves when this client's subscriptions show the write, unless it is `pending`. */
  exec<R = Row>(statement: Statement, params?: Params): Promise<ExecResult<R>>;
  /**
   * Resolves when this client's subscriptions show a write that was made in Postgres, and later queries see it on any node.
   * `lsn` is what `pg_current_wal_lsn()` gave after the commit. The server must be a replica.
   */
  waitFor(lsn: string): Promise<void>;
  /** Runs a SELECT once. */
  query<R = Row>(statement: Statement, params?: Params): Promise<R[]>;
  /** Calls another method of the protocol, such as explain, views, stats or names. */
  call<T = unknown>(method: string, params?: object): Promise<T>;
  /** Calls the listener when `status` or `error` changes, and returns its remover. */
  onStatus(listener: (status: Status, error: FreshetError | undefined) => void): () => void;
  /** Changes the token. Unless it is a JWT of the same user, all rows are dropped at once and loaded again. */
  setToken(token: Token): void;
  /** Disconnects for good. */
  close(): void;
}
