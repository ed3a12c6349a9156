// The types that connect a module written by `freshet generate` with the client. Nothing here exists at run time.

import type { Param, Params, Row, Statement } from "./types.js";

/** What one name takes and gives. */
export interface Signature {
  params: object;
  row: object;
}

/** The names of a queries file. */
export interface Schema {
  queries: Record<string, Signature>;
  mutations: Record<string, Signature>;
}

/**
 * Where a value holds booleans that SQLite sends as 0 and 1. `true` is the value itself, `[b]` is each of its elements or members,
 * and `{ key: b }` is those members or indexes.
 */
export type Booleans = true | readonly [Booleans] | { readonly [key: string]: Booleans };

/** What a generated module exports as `names`. */
export interface Names<S extends Schema> {
  readonly booleans: Readonly<Record<string, Booleans>>;
  /** Is never set. It carries the types. */
  readonly schema?: S;
}

/** Stands in where there is no generated module: any statement, with any parameters and rows. */
export interface Untyped {
  queries: Record<string, { params: Params; row: Row }>;
  mutations: Record<string, { params: Params; row: Row }>;
}

/** A statement that can be subscribed to. */
export type QueryName<S extends Schema> = string extends keyof S["queries"] ? Statement : keyof S["queries"] & string;

type Query<S extends Schema, N> = S["queries"][N extends string ? N : string];

/** The parameters of a query. */
export type ParamsOf<S extends Schema, N> = Query<S, N>["params"];

/** A row of a query. */
export type RowOf<S extends Schema, N> = Query<S, N>["row"];

/** A query that has the parameter `:limit`. */
export type ListName<S extends Schema> = string extends keyof S["queries"]
  ? Statement
  : { [N in keyof S["queries"] & string]: ParamsOf<S, N> extends { limit: unknown } ? N : never }[keyof S["queries"] & string];

/** The parameters of a query, but for the one that a list fills. */
export type ListParams<S extends Schema, N> = string extends keyof S["queries"]
  ? Readonly<Record<string, Param>>
  : Omit<ParamsOf<S, N>, "limit"> & { limit?: never };

/** The arguments that follow a name. Its parameters may be left out only if it needs none. `Given` is the form in which they come. */
export type Rest<P, Later extends unknown[] = [], Given = P> =
  Record<string, never> extends P ? [params?: Given | undefined, ...Later] : [params: Given, ...Later];
