import { onScopeDispose, shallowRef, toValue, watch, type MaybeRefOrGetter, type Ref } from "vue";
import { pageSizeOf } from "./pager.js";
import type { ListName, ListParams, ParamsOf, QueryName, Rest, RowOf, Schema, Untyped } from "./schema.js";
import { paramsKey, Store, type Source } from "./store.js";
import type { ClientOf, ListOptions, ListSnapshot, Snapshot, SubscribeOptions } from "./types.js";

/** Follows a query for as long as the component or the effect scope lasts. The parameters may be a ref or a getter. */
export function useLiveQuery<S extends Schema = Untyped, N extends QueryName<S> = QueryName<S>>(
  client: ClientOf<S>,
  name: N,
  ...[params, options]: Rest<ParamsOf<S, N>, [options?: SubscribeOptions<RowOf<S, N>>], MaybeRefOrGetter<ParamsOf<S, N>>>
): Readonly<Ref<Snapshot<RowOf<S, N>>>> {
  return useStore({ client, statement: name, preloaded: options?.preloaded, pageSize: undefined }, params) as Ref<Snapshot<RowOf<S, N>>>;
}

/** Is `useLiveQuery` for an endless list. The query must end in `LIMIT :limit`, which the list fills. */
export function useLiveList<S extends Schema = Untyped, N extends ListName<S> = ListName<S>>(
  client: ClientOf<S>,
  name: N,
  ...[params, options]: Rest<ListParams<S, N>, [options?: ListOptions<RowOf<S, N>>], MaybeRefOrGetter<ListParams<S, N>>>
): Readonly<Ref<ListSnapshot<RowOf<S, N>>>> {
  const source = { client, statement: name, preloaded: options?.preloaded, pageSize: pageSizeOf(options) };
  return useStore(source, params) as Ref<ListSnapshot<RowOf<S, N>>>;
}

function useStore(source: Source, params: unknown): Ref<Snapshot<unknown>> {
  const store = new Store(source, toValue(params));
  const snapshot = shallowRef(store.first);
  onScopeDispose(store.subscribe(() => (snapshot.value = store.snapshot())));
  watch(
    () => paramsKey(toValue(params)),
    () => store.setParams(toValue(params)),
  );
  return snapshot;
}
