import { Store, type Source } from "./store.js";
import { Timer } from "./timer.js";

/** How long rows wait for the component that asked for them to be mounted, or mounted again. */
const lingerTime = 5_000;

const held = new WeakMap<object, Map<string, HeldStore>>();

/** A store that outlives a suspended render, which keeps no state. Components that ask for the same thing share it. */
export class HeldStore extends Store {
  readonly #timer = new Timer();
  readonly #release: () => void;
  #mounted = 0;
  #released = false;
  #wait: { promise: Promise<void>; resolve: () => void } | undefined;

  /** Returns the client's store for a key, which is started if it is new. */
  static of(client: object, key: string, source: Source, params: unknown): HeldStore {
    const stores = held.get(client) ?? new Map<string, HeldStore>();
    const store = stores.get(key) ?? new HeldStore(source, params, () => stores.delete(key));
    held.set(client, stores.set(key, store));
    store.#linger(); // a component with several queries asks for the first again as each later one arrives
    return store;
  }

  private constructor(source: Source, params: unknown, forget: () => void) {
    super(source, params);
    const stop = this.subscribe(() => {
      if (!this.#wait || this.snapshot().status === "connecting") return;
      this.#wait.resolve();
      this.#wait = undefined;
      this.#linger();
    });
    this.#release = () => {
      stop();
      forget();
    };
  }

  /** Is `subscribe` for a mounted component. */
  readonly mount = (listener: () => void): (() => void) => {
    const stop = this.subscribe(listener);
    this.#mounted++;
    return () => {
      stop();
      this.#mounted--;
      this.#linger();
    };
  };

  /** Returns a promise of the first rows or error, unless it has those. */
  get waiting(): Promise<void> | undefined {
    if (this.snapshot().status !== "connecting") return undefined;
    if (!this.#wait) {
      let resolve = (): void => undefined;
      const promise = new Promise<void>((given) => (resolve = given));
      this.#wait = { promise, resolve };
    }
    return this.#wait.promise;
  }

  #linger(): void {
    if (this.#released) return;
    this.#timer.set(lingerTime, () => {
      if (this.#mounted > 0 || this.#wait) return;
      this.#released = true;
      this.#release();
    });
  }
}
