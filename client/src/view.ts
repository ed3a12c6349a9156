import { FreshetError } from "./errors.js";
import type { Request } from "./link.js";
import { Listeners } from "./listeners.js";
import type { Result } from "./result.js";
import { connecting, failed, outdated, sameSnapshot } from "./snapshot.js";
import { Timer } from "./timer.js";
import type { Snapshot } from "./types.js";

/** What the server holds for a view, on the current link and for the current user. */
export interface Remote {
  /** Unknown until the subscribe is answered. */
  id?: string;
  params: string;
  rebinding: boolean;
  /** The subscribe or the rebind that is unanswered, and has not been cancelled. */
  asking?: Request | undefined;
  /** Counts the subscribes that were sent with this one and are unanswered. Their rows are shown together. */
  readonly cohort: { unanswered: number };
}

/** How the client as a whole stands. */
export interface Conditions {
  readonly live: boolean;
  /** Keeps every view from working. */
  readonly error: FreshetError | undefined;
  /** Set once the client is closed, for the views that will never get rows. */
  readonly closed: FreshetError | undefined;
}

/** The state of one subscription, and the snapshot that follows from it. */
export class View {
  readonly statement: string;
  readonly listeners = new Listeners<[Snapshot<unknown>]>();
  /** The encoded parameters that the application wants. */
  params: string | FreshetError;
  remote: Remote | undefined;
  /** Outlasts errors and links, as the base of a resume and the source of unchanged rows. */
  result: Result | undefined;
  error: FreshetError | undefined;
  /** The server refused it. It is not asked again until its retry, or until the link, the token or the parameters change. */
  refused = false;
  readonly retry = new Timer();
  /** How often it has been refused since it last had rows or other parameters. */
  refusals = 0;
  snapshot: Snapshot<unknown> = connecting;
  #published = this.snapshot;

  constructor(statement: string, params: string | FreshetError) {
    this.statement = statement;
    this.params = params;
  }

  /** Whether it awaits an answer before it can show the server's state. */
  get behind(): boolean {
    if (this.refused || this.params instanceof FreshetError) return false;
    return !this.remote || this.remote.cohort.unanswered > 0 || this.#rebinding;
  }

  get #rebinding(): boolean {
    return this.remote !== undefined && (this.remote.rebinding || this.remote.params !== this.params);
  }

  /** Brings the snapshot up to date, and reports whether listeners have yet to hear of it. */
  publish(conditions: Conditions): boolean {
    const next = this.#derive(conditions);
    const changed = !sameSnapshot(next, this.#published);
    if (changed) this.#published = next;
    this.snapshot = this.#published;
    return changed;
  }

  #derive({ live, error: general, closed }: Conditions): Snapshot<unknown> {
    const error = this.params instanceof FreshetError ? this.params : (general ?? (this.#rebinding ? undefined : this.error));
    if (error) return failed(error);
    if (this.behind || !this.result) {
      const snapshot = outdated(this.snapshot);
      return closed && snapshot.status === "connecting" ? failed(closed) : snapshot;
    }
    const { rows, columns } = this.result;
    return Object.freeze({ status: live ? "live" : "stale", rows, columns: columns as string[] });
  }
}
