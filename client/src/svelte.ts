import { readable, toStore, type Readable } from "svelte/store";
import { pageSizeOf } from "./pager.js";
import type { ListName, ListParams, ParamsOf, QueryName, Rest, RowOf, Schema, Untyped } from "./schema.js";
import { paramsKey, Store, type Source } from "./store.js";
import type { ClientOf, ListOptions, ListSnapshot, Snapshot, SubscribeOptions } from "./types.js";

type MaybeGetter<T> = T | (() => T);

/** Returns a store that follows a query while it has subscribers. The parameters may be a function that reads state. */
export function liveQuery<S extends Schema = Untyped, N extends QueryName<S> = QueryName<S>>(
  client: ClientOf<S>,
  name: N,
  ...[params, options]: Rest<ParamsOf<S, N>, [options?: SubscribeOptions<RowOf<S, N>>], MaybeGetter<ParamsOf<S, N>>>
): Readable<Snapshot<RowOf<S, N>>> {
  return follow({ client, statement: name, preloaded: options?.preloaded, pageSize: undefined }, params) as Readable<Snapshot<RowOf<S, N>>>;
}

/** Is `liveQuery` for an endless list. The query must end in `LIMIT :limit`, which the list fills. */
export function liveList<S extends Schema = Untyped, N extends ListName<S> = ListName<S>>(
  client: ClientOf<S>,
  name: N,
  ...[params, options]: Rest<ListParams<S, N>, [options?: ListOptions<RowOf<S, N>>], MaybeGetter<ListParams<S, N>>>
): Readable<ListSnapshot<RowOf<S, N>>> {
  const source = { client, statement: name, preloaded: options?.preloaded, pageSize: pageSizeOf(options) };
  return follow(source, params) as Readable<ListSnapshot<RowOf<S, N>>>;
}

function follow(source: Source, params: unknown): Readable<Snapshot<unknown>> {
  const read = typeof params === "function" ? (params as () => unknown) : () => params;
  const store = new Store(source, read());
  return readable(store.first, (set) => {
    const unwatch = toStore(() => paramsKey(read())).subscribe(() => store.setParams(read()));
    const unsubscribe = store.subscribe(() => set(store.snapshot()));
    set(store.snapshot());
    return () => {
      unwatch();
      unsubscribe();
    };
  });
}
