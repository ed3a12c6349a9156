import { encodeArguments, keyOf } from "./arguments.js";
import { Listeners } from "./listeners.js";
import { viewers } from "./preloaded.js";
import type { Schema } from "./schema.js";
import { outdated } from "./snapshot.js";
import type { Client, ClientOf, List, Params, Preloaded, Snapshot, Statement, Subscription } from "./types.js";
import { View } from "./view.js";

/** What a component asks for, apart from its parameters. */
export interface Source {
  readonly client: ClientOf<Schema>;
  readonly statement: Statement;
  readonly preloaded: Preloaded<unknown> | undefined;
  /** Is set for a list. */
  readonly pageSize: number | undefined;
}

/** Returns text that is equal for equal parameters. It reads all of them, so a framework that tracks reads sees any change. */
export function paramsKey(params: unknown): string {
  return keyOf(encodeArguments(params));
}

/** A subscription for a component of any framework. It holds nothing while nobody listens, so a discarded render leaks nothing. */
export class Store {
  /** What a server renders: the preloaded rows, or none. */
  readonly rendered: Snapshot<unknown>;
  /** What is shown before it subscribes. That is the same, unless those rows are outdated or another user's. */
  readonly first: Snapshot<unknown>;
  readonly #source: Source;
  readonly #listeners = new Listeners<[]>();
  readonly #firstKey: string;
  #params: Params | undefined;
  #key: string;
  #subscription: Subscription<unknown> | undefined;
  #users = 0;
  #standIn: { of: Snapshot<unknown>; snapshot: Snapshot<unknown> } | undefined;

  constructor(source: Source, params: unknown) {
    const { client, statement, preloaded, pageSize } = source;
    const loadMore = (): void => (this.#subscription as List<unknown> | undefined)?.snapshot.loadMore();
    const list = pageSize === undefined ? undefined : { pageSize, loadMore };
    this.#source = source;
    this.#params = params as Params | undefined;
    this.#firstKey = this.#key = paramsKey(params);
    const view = new View(statement, this.#params, { preloaded, list, mayShow: client ? viewers.get(client) : undefined });
    this.first = view.snapshot;
    this.rendered = !preloaded || view.seed ? this.first : new View(statement, this.#params, { preloaded, list }).snapshot;
  }

  /** Calls the listener when the snapshot may have changed, and returns its remover. */
  readonly subscribe = (listener: () => void): (() => void) => {
    const remove = this.#listeners.add(listener);
    if (this.#users++ === 0) this.#open();
    return () => {
      remove();
      if (--this.#users > 0) return;
      this.#subscription?.close();
      this.#subscription = undefined;
    };
  };

  setParams(params: unknown): void {
    const key = paramsKey(params);
    if (key === this.#key) return;
    this.#params = params as Params | undefined;
    this.#key = key;
    this.#subscription?.setParams(this.#params);
    this.#listeners.emit(() => []);
  }

  /** Returns the snapshot for some parameters. A render may see new ones before the store does, and the rows are not live for those. */
  snapshot(key = this.#key): Snapshot<unknown> {
    const [current, heldKey] = this.#subscription ? [this.#subscription.snapshot, this.#key] : [this.first, this.#firstKey];
    if (key === heldKey) return current;
    if (this.#standIn?.of !== current) this.#standIn = { of: current, snapshot: outdated(current) };
    return this.#standIn.snapshot;
  }

  #open(): void {
    const { statement, preloaded, pageSize } = this.#source;
    const client = this.#source.client as Client | null;
    this.#subscription =
      pageSize === undefined
        ? client?.subscribe(statement, this.#params, undefined, { preloaded })
        : client?.list(statement, this.#params, { preloaded, pageSize });
    this.#subscription?.onChange(() => {
      this.#listeners.emit(() => []);
    });
  }
}
