import { useEffect, useMemo, useSyncExternalStore } from "react";
import { statementMembers } from "./encode.js";
import { pageSizeOf } from "./pager.js";
import type { ListName, ListParams, ParamsOf, QueryName, Rest, RowOf, Schema, Untyped } from "./schema.js";
import { paramsKey, Store, type Source } from "./store.js";
import { HeldStore } from "./suspense.js";
import type {
  Client,
  ClientOf,
  ListOptions,
  ListSnapshot,
  Params,
  Row,
  Snapshot,
  Statement,
  SubscribeOptions,
  TypedClient,
} from "./types.js";

/** What both hooks take. */
export interface HookOptions {
  /** Suspends the component where its status would be "connecting", unless `client` is null. */
  suspense?: boolean | undefined;
}

/**
 * Follows a query while the component is mounted. The statement and the parameters are compared by value.
 * On the server, and while `client` is null, it gives the preloaded rows, or else the status "connecting".
 */
export function useLiveQuery<S extends Schema, N extends QueryName<S>>(
  client: TypedClient<S> | null,
  name: N,
  ...rest: Rest<ParamsOf<S, N>, [options?: SubscribeOptions<RowOf<S, N>> & HookOptions]>
): Snapshot<RowOf<S, N>>;
export function useLiveQuery<R = Row>(
  client: Client | null,
  statement: Statement,
  params?: Params,
  options?: SubscribeOptions<unknown> & HookOptions,
): Snapshot<R>;
export function useLiveQuery(
  client: ClientOf<Schema>,
  statement: Statement,
  params?: unknown,
  options?: SubscribeOptions<unknown> & HookOptions,
): Snapshot<unknown> {
  return useStore({ client, statement, preloaded: options?.preloaded, pageSize: undefined }, params, options?.suspense);
}

/** Is `useLiveQuery` for an endless list. The query must end in `LIMIT :limit`, which the list fills. */
export function useLiveList<S extends Schema = Untyped, N extends ListName<S> = ListName<S>>(
  client: ClientOf<S>,
  name: N,
  ...[params, options]: Rest<ListParams<S, N>, [options?: ListOptions<RowOf<S, N>> & HookOptions]>
): ListSnapshot<RowOf<S, N>> {
  const source = { client, statement: name, preloaded: options?.preloaded, pageSize: pageSizeOf(options) };
  return useStore(source, params, options?.suspense) as ListSnapshot<RowOf<S, N>>;
}

function useStore(source: Source, params: unknown, suspense = false): Snapshot<unknown> {
  const { client, statement, pageSize, preloaded } = source;
  const [sourceKey, key] = [`${statementMembers(statement)} ${String(pageSize)}`, paramsKey(params)];
  // A navigation may bring other parameters together with their rows.
  const own = useMemo(() => new Store(source, params), [client, sourceKey, preloaded?.request]);
  const held = suspense && client ? HeldStore.of(client, `${sourceKey} ${key}`, source, params) : undefined;
  // Effects run in order, so the store has its parameters before React subscribes to it.
  useEffect(() => {
    own.setParams(params);
  }, [own, key]);
  const snapshot = useSyncExternalStore(
    held?.mount ?? own.subscribe,
    () => (held ?? own).snapshot(key),
    () => own.rendered,
  );
  // eslint-disable-next-line @typescript-eslint/only-throw-error -- React 18 has no other way to suspend
  if (held?.waiting) throw held.waiting;
  return snapshot;
}
