import { Auth } from "./auth.js";
import { Connection } from "./connection.js";
import { member, object } from "./encode.js";
import { ErrorCode, FreshetError, notSent } from "./errors.js";
import type { JsonObject } from "./json.js";
import { Listeners } from "./listeners.js";
import type { Lsn } from "./lsn.js";
import type { Settings } from "./options.js";
import { Outbox } from "./outbox.js";
import type { Status, Token } from "./types.js";
import type { View } from "./view.js";
import { Views } from "./views.js";

/**
 * Ties the connection, the token and the views together. Whatever happens ends in `#advance`,
 * which sends what is due, changes every snapshot, and only then runs the application's listeners.
 */
export class Session {
  status: Status = "connecting";
  error: FreshetError | undefined;
  readonly listeners = new Listeners<[Status, FreshetError | undefined]>();
  readonly #settings: Settings;
  readonly #views: Views;
  readonly #outbox = new Outbox();
  readonly #auth: Auth;
  readonly #connection: Connection;
  readonly #unannounced = new Set<View | "status">();
  readonly #catchingUp = new Set<{ views: View[]; resolve: (linked: boolean) => void }>();
  #announcing = false;
  #scheduled = false;
  #wasConnected = false;
  #closed: FreshetError | undefined;

  constructor(url: string, token: Token, settings: Settings) {
    this.#settings = settings;
    const changed = (): void => {
      this.#advance();
    };
    this.#views = new Views(settings, changed);
    const refused = (error: FreshetError): void => {
      if (error.code === ErrorCode.Auth) this.#auth.challenged();
    };
    this.#auth = new Auth(token, settings, {
      userChanged: (wasSignedIn) => {
        this.#views.forget();
        if (this.#connection.link) this.#views.sendUnsubscribes(this.#connection.link);
        if (wasSignedIn) this.#outbox.fail(notSent("the user changed while the call waited for a connection"));
      },
      tokenChanged: () => {
        this.#views.retryRefused();
      },
      changed,
    });
    this.#connection = new Connection(url, settings, {
      opened: (link) => {
        this.#auth.attach(link);
      },
      updated: (patches) => {
        this.#views.update(patches).forEach(refused);
      },
      ended: () => {
        this.#auth.detach();
        this.#views.disconnected();
      },
      refused,
      changed,
    });
  }

  add(view: View): void {
    this.#views.add(view);
    this.#advanceSoon();
  }

  remove(view: View): void {
    this.#views.remove(view);
    this.#advanceSoon();
  }

  setParams(view: View, params: string | FreshetError): void {
    this.#views.setParams(view, params);
    this.#advanceSoon();
    this.#publish();
  }

  setToken(token: Token): void {
    if (this.#closed) return;
    this.#auth.setToken(token);
    this.#advance();
  }

  /** Sends a request once, after the subscribes that were asked for before it. */
  request(method: string, params: string): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      const done = (answer: JsonObject | FreshetError): void => {
        if (answer instanceof FreshetError) reject(answer);
        else resolve(answer);
      };
      const { sendTimeout } = this.#settings;
      this.#outbox.add({ method, params, done }, sendTimeout, () => {
        const { failure } = this.#connection;
        return notSent(`there was no connection for ${sendTimeout} ms${failure === undefined ? "" : ` (${failure})`}`);
      });
      this.#send();
      this.#advanceSoon();
    });
  }

  /**
   * Is `request` for a write. Its update precedes its answer, but misses a view that is changing its
   * parameters or reloading, so those are awaited too, for as long as the link lasts.
   */
  async write(params: string): Promise<JsonObject> {
    const views = this.#views.list();
    const answer = await this.request("exec", params);
    await this.#catchUp(views);
    return answer;
  }

  /** Is `write` for a write that went straight to Postgres. Asking is harmless, so it starts again if the link ends. */
  async waitFor(lsn: Lsn): Promise<void> {
    for (;;) {
      const views = this.#views.list();
      try {
        await this.request("ping", object(member("after", lsn.text)));
        if (await this.#catchUp(views)) return;
      } catch (error) {
        if (!(error instanceof FreshetError) || error.code !== ErrorCode.OutcomeUnknown) throw error;
      }
    }
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = notSent("the client is closed");
    this.#connection.close();
    this.#advance();
  }

  /** Waits until none of the views is behind. It gives false if the link ends first. */
  #catchUp(views: View[]): Promise<boolean> {
    return new Promise((resolve) => {
      this.#catchingUp.add({ views, resolve });
      this.#advance();
    });
  }

  /** Gathers the changes of one tick into one batch. */
  #advanceSoon(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    void Promise.resolve().then(() => {
      this.#scheduled = false;
      this.#advance();
    });
  }

  #advance(): void {
    this.#send();
    this.#publish();
  }

  #send(): void {
    const { link } = this.#connection;
    const { ready, refusal } = this.#auth;
    if (this.#closed) this.#outbox.fail(this.#closed);
    else if (link) {
      this.#views.sendUnsubscribes(link);
      if (ready) {
        this.#views.send(link);
        this.#outbox.send(link);
      } else if (refusal) this.#outbox.fail(refusal);
    }
  }

  #publish(): void {
    const { ready, error } = this.#auth;
    const { link, healthy, stale } = this.#connection;
    const live = ready && healthy && !stale;
    const conditions = { live, error: ready ? undefined : error, closed: this.#closed };
    for (const view of this.#views.publish(conditions)) this.#unannounced.add(view);

    this.#wasConnected ||= live || stale;
    const waiting = this.#wasConnected || this.#closed ? "stale" : "connecting";
    const status = error ? "error" : live ? "live" : waiting;
    if (status !== this.status || error !== this.error) this.#unannounced.add("status");
    this.status = status;
    this.error = error;

    for (const write of this.#catchingUp) {
      write.views = write.views.filter((view) => ready && view.behind && this.#views.has(view));
      if (write.views.length > 0) continue;
      this.#catchingUp.delete(write);
      write.resolve(link !== undefined);
    }
    this.#announce();
  }

  /** A listener may change things in turn. Those changes join the queue, so listeners never nest. */
  #announce(): void {
    if (this.#announcing) return;
    this.#announcing = true;
    for (const subject of this.#unannounced) {
      this.#unannounced.delete(subject);
      if (subject === "status") this.listeners.emit(() => [this.status, this.error]);
      else subject.listeners.emit(() => [subject.snapshot]);
    }
    this.#announcing = false;
  }
}
