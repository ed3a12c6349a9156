import { Auth } from "./auth.js";
import { Connection } from "./connection.js";
import { member, object } from "./encode.js";
import { ErrorCode, FreshetError, notSent } from "./errors.js";
import type { JsonObject } from "./json.js";
import { LeaveGuard } from "./leave.js";
import { Listeners } from "./listeners.js";
import type { Lsn } from "./lsn.js";
import type { Answer } from "./message.js";
import { Mutations, type Mutation } from "./mutations.js";
import type { OptimisticEdit } from "./optimistic.js";
import type { Settings } from "./options.js";
import { Outbox } from "./outbox.js";
import { Timer } from "./timer.js";
import type { Params, Status, Token } from "./types.js";
import type { View } from "./view.js";
import { Views } from "./views.js";

/**
 * Ties the connection, the token, the views and the mutations together. Whatever happens ends in `#advance`,
 * which sends what is due, changes every snapshot, and only then runs the application's listeners.
 */
export class Session {
  status: Status = "connecting";
  error: FreshetError | undefined;
  readonly listeners = new Listeners<[Status, FreshetError | undefined]>();
  readonly #settings: Settings;
  readonly #views: Views;
  readonly #outbox = new Outbox();
  readonly #mutations: Mutations;
  readonly #leaveGuard = new LeaveGuard();
  readonly #auth: Auth;
  readonly #connection: Connection;
  readonly #unannounced = new Set<View | "status">();
  readonly #catchingUp = new Set<{ views: View[]; resolve: (linked: boolean) => void }>();
  #announcing = false;
  #scheduled = false;
  #wasConnected = false;
  #hasFailed = false;
  #hasSignedOut = false;
  /** Whose cookie the last link had, if the server goes by cookies. */
  #cookieUser: string | undefined;
  #closed: FreshetError | undefined;

  constructor(url: string, token: Token, settings: Settings) {
    this.#settings = settings;
    const changed = (): void => {
      this.#advance();
    };
    const sendIsDue = (): void => {
      this.#advanceSoon();
    };
    this.#views = new Views(settings, sendIsDue);
    this.#mutations = new Mutations(settings, {
      progressed: (edits) => {
        this.#views.editsProgressed(edits);
      },
      sendIsDue,
      tokenIsRenewing: () => this.#auth.renewing,
    });
    const refused = (error: FreshetError): void => {
      if (error.code === ErrorCode.Auth) this.#auth.challenged();
    };
    this.#auth = new Auth(token, settings, {
      userChanged: (wasSignedIn) => {
        this.#forgetUser(wasSignedIn);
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
      updated: ({ patches, mutation }) => {
        this.#mutations.shown(mutation);
        this.#views.update(patches).forEach(refused);
      },
      identified: (user) => {
        const last = this.#cookieUser;
        this.#cookieUser = user;
        if (last !== undefined && last !== user && this.#auth.tokenless) this.#forgetUser(last !== "");
      },
      reached: (lsn) => {
        this.#mutations.reached(lsn);
      },
      ended: () => {
        this.#hasFailed = true;
        this.#mutations.disconnected();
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

  setParams(view: View, params: Params | undefined): void {
    this.#views.setParams(view, view.encode(params));
    this.#advanceSoon();
    this.#publish();
  }

  loadMore(view: View): void {
    this.#views.loadMore(view);
    this.#publish();
  }

  /** Reports whether rows that were preloaded for a user may be shown. Until the client knows its own, it trusts the page. */
  mayShow(user: string): boolean {
    const own = this.#auth.subject ?? (this.#auth.tokenless && this.#auth.byCookie ? this.#cookieUser : undefined);
    return user === "" || (own === undefined ? !this.#hasSignedOut : own === user);
  }

  setToken(token: Token): void {
    if (this.#closed) return;
    this.#auth.setToken(token);
    this.#advance();
  }

  /** Sends a request once, after the subscribes and the mutations that were asked for before it. */
  request(method: string, params: string): Promise<JsonObject> {
    return answerTo((done) => {
      this.#outbox.add({ method, params, done }, this.#mutations.barrier(), this.#settings.sendTimeout, () => this.#noConnection());
      this.#send();
      this.#advanceSoon();
    });
  }

  /**
   * Shows a mutation's edits, and has it carried out. Its update precedes its answer, but misses a view that is changing its
   * parameters or reloading, so those are awaited too, for as long as the link lasts.
   */
  async write(members: string[], edits: OptimisticEdit[], signal: AbortSignal | undefined): Promise<JsonObject> {
    const refusal = this.#closed ?? (this.#auth.interrupted ? undefined : this.#auth.refusal);
    if (refusal) throw refusal;
    if (signal?.aborted) throw withdrawn();
    const views = this.#views.list();
    const answer = await answerTo((done) => {
      const timer = new Timer();
      const withdraw = (error: FreshetError): void => {
        this.#mutations.withdraw(mutation, error);
        this.#advance();
      };
      const abort = (): void => withdraw(withdrawn());
      const mutation: Mutation = {
        members,
        edits,
        done(outcome) {
          timer.clear();
          signal?.removeEventListener("abort", abort);
          done(outcome);
        },
      };
      signal?.addEventListener("abort", abort);
      // An outage is waited out, but a server that was never there is more likely a wrong address.
      if (!this.#wasConnected) timer.set(this.#settings.sendTimeout, () => this.#wasConnected || withdraw(this.#noConnection()));
      this.#views.addEdits(edits);
      this.#mutations.add(mutation);
      this.#advance();
    });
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

  #noConnection(): FreshetError {
    const { failure, link } = this.#connection;
    if (link && this.#auth.ready) return notSent(`the call waited ${this.#settings.sendTimeout} ms behind earlier mutations`);
    return notSent(`there was no connection for ${this.#settings.sendTimeout} ms${failure === undefined ? "" : ` (${failure})`}`);
  }

  /** What nobody asked for may be done as the user who signs in, unless it has been sent: its receipt is not that user's. */
  #forgetUser(wasSignedIn: boolean): void {
    this.#hasSignedOut ||= wasSignedIn;
    this.#views.forget((user) => this.mayShow(user));
    if (this.#connection.link) this.#views.sendUnsubscribes(this.#connection.link);
    const error = notSent("the user changed while the call waited for a connection");
    this.#mutations.abandon(error, !wasSignedIn);
    if (wasSignedIn) this.#outbox.fail(error);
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
    if (this.#closed) {
      this.#mutations.abandon(this.#closed);
      this.#outbox.fail(this.#closed);
    } else if (link) {
      this.#views.sendUnsubscribes(link);
      if (ready) {
        this.#views.send(link);
        this.#outbox.send(link); // those that came before the mutations, and then the rest
        this.#mutations.send(link, this.#auth.byCookie ? this.#cookieUser : undefined);
        this.#outbox.send(link);
      } else if (refusal) {
        if (!this.#wasConnected || !this.#auth.renewing) this.#mutations.abandon(refusal);
        this.#outbox.fail(refusal);
      }
    }
  }

  #publish(): void {
    const { ready, error, interrupted } = this.#auth;
    const { link, healthy, stale } = this.#connection;
    const live = ready && healthy && !stale;
    const troubled = !live && (this.#wasConnected || this.#hasFailed || stale || this.#closed !== undefined);
    const blocked = ready ? undefined : error;
    const conditions = { live, troubled, error: interrupted ? undefined : blocked, noRows: this.#closed ?? blocked };
    for (const view of this.#views.publish(conditions)) this.#unannounced.add(view);

    this.#wasConnected ||= live || stale;
    const waiting = this.#wasConnected || this.#closed ? "stale" : "connecting";
    const status = error ? "error" : live ? "live" : waiting;
    if (status !== this.status || error !== this.error) this.#unannounced.add("status");
    this.status = status;
    this.error = error;

    this.#leaveGuard.set(this.#settings.warnOnLeave && this.#mutations.atRisk(ready && healthy));
    for (const write of this.#catchingUp) {
      write.views = write.views.filter((view) => ready && this.#views.lags(view));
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

/** Turns the callback of a request into a promise. */
function answerTo(ask: (done: (answer: Answer) => void) => void): Promise<JsonObject> {
  return new Promise((resolve, reject) => {
    ask((answer) => (answer instanceof FreshetError ? reject(answer) : resolve(answer)));
  });
}

const withdrawn = (): FreshetError => notSent("the mutation was withdrawn by its signal");
