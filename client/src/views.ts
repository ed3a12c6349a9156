import { backoff } from "./backoff.js";
import { member, object } from "./encode.js";
import { ErrorCode, FreshetError, messageOf } from "./errors.js";
import type { Json, JsonObject } from "./json.js";
import type { Link, Request } from "./link.js";
import { decodeError, type Answer } from "./message.js";
import type { Settings } from "./options.js";
import { nextResult } from "./result.js";
import { connecting, outdated } from "./snapshot.js";
import type { Conditions, Remote, View } from "./view.js";

/** The refusals that may pass with time, as when a missing table is created. */
const passing: readonly number[] = [ErrorCode.Sql, ErrorCode.Unavailable, ErrorCode.UnknownName, ErrorCode.Limit, ErrorCode.Internal];

/** A request holds up the whole connection, so one that was slow to fail waits this many times as long before it is tried again. */
const restAfterFailure = 10;

/**
 * Keeps the server's subscriptions in step with the client's views. Its methods only record
 * what has happened: `send` then does what is due, and `publish` changes the snapshots.
 */
export class Views {
  readonly #all = new Set<View>();
  readonly #byId = new Map<Json | undefined, View>();
  /** Views that may need a subscribe or a rebind. */
  readonly #due = new Set<View>();
  /** Views whose snapshot may be out of date. */
  readonly #dirty = new Set<View>();
  /** Subscriptions on the server that no view wants. */
  #abandoned: string[] = [];
  /** Requests whose answers no view wants. */
  #unwanted: Request[] = [];
  #conditions: Conditions | undefined;
  readonly #settings: Settings;
  readonly #retryIsDue: () => void;

  constructor(settings: Settings, retryIsDue: () => void) {
    this.#settings = settings;
    this.#retryIsDue = retryIsDue;
  }

  has(view: View): boolean {
    return this.#all.has(view);
  }

  list(): View[] {
    return [...this.#all];
  }

  add(view: View): void {
    this.#all.add(view);
    this.#touch(view);
  }

  remove(view: View): void {
    this.#release(view);
    for (const set of [this.#all, this.#due, this.#dirty]) set.delete(view);
    view.listeners.clear();
    view.result = undefined;
    if (view.snapshot.status === "live") view.snapshot = outdated(view.snapshot);
  }

  setParams(view: View, params: string | FreshetError): void {
    if (!this.has(view) || String(params) === String(view.params)) return;
    view.params = params;
    view.refused = false;
    view.refusals = 0;
    this.#cancel(view);
    // An error is cleared by the next patch, which only a standing subscription will get.
    if (params instanceof FreshetError) this.#release(view);
    if (view.remote?.id === undefined) view.error = undefined;
    this.#touch(view);
  }

  /** The link has ended, and the server's subscriptions with it. */
  disconnected(): void {
    for (const view of this.#all) {
      this.#release(view);
      view.refused = false;
    }
    this.#abandoned = [];
    this.#unwanted = [];
  }

  /** Drops every trace of the last user: rows, cursors and errors. */
  forget(): void {
    for (const view of this.#all) {
      this.#release(view);
      view.result = view.error = undefined;
      view.refused = false;
      view.snapshot = connecting;
    }
  }

  retryRefused(): void {
    for (const view of this.#all) {
      if (!view.refused) continue;
      view.refused = false;
      this.#touch(view);
    }
  }

  /** Takes in an update, and returns the errors in it. */
  update(patches: JsonObject[]): FreshetError[] {
    const errors: FreshetError[] = [];
    for (const entry of patches) {
      const view = this.#byId.get(entry.subscription);
      if (!view) continue;
      if (entry.error === undefined) this.#advance(view, entry);
      else errors.push((view.error = decodeError(entry.error)));
      this.#dirty.add(view);
    }
    return errors;
  }

  sendUnsubscribes(link: Link): void {
    const done = (): void => undefined;
    link.send(this.#unwanted.splice(0).map(({ id }) => ({ method: "cancel", params: object(member("id", id)), done })));
    link.send(this.#abandoned.splice(0).map((id) => ({ method: "unsubscribe", params: object(member("subscription", id)), done })));
  }

  /** Sends the rebinds that are due, and then the subscribes as one batch. */
  send(link: Link): void {
    const due = [...this.#due];
    this.#due.clear();
    const cohort = { unanswered: 0, views: [] as View[] };
    const subscribes: Request[] = [];
    for (const view of due) {
      const { params, remote } = view;
      if (view.refused || params instanceof FreshetError) continue;
      if (!remote) subscribes.push(this.#subscribe(view, params, cohort));
      else if (remote.id !== undefined && !remote.rebinding && remote.params !== params) {
        link.send([this.#rebind(view, remote, params)]);
      }
    }
    link.send(subscribes);
  }

  /** Changes all the snapshots that are out of date, and returns their views. No listener runs. */
  publish(conditions: Conditions): View[] {
    const last = this.#conditions;
    const same = last?.live === conditions.live && last.error === conditions.error && last.closed === conditions.closed;
    const changed = [...(same ? this.#dirty : this.#all)].filter((view) => view.publish(conditions));
    this.#conditions = conditions;
    this.#dirty.clear();
    return changed;
  }

  #subscribe(view: View, params: string, cohort: { unanswered: number; views: View[] }): Request {
    const remote: Remote = (view.remote = { params, rebinding: false, cohort });
    const cursor = view.result?.cursor;
    cohort.unanswered++;
    cohort.views.push(view);
    const asked = Date.now();
    const done = (answer: Answer): void => {
      remote.asking = undefined;
      if (--cohort.unanswered === 0) {
        for (const sibling of cohort.views.splice(0)) this.#touch(sibling);
      }
      const id = answer instanceof FreshetError ? undefined : answer.subscription;
      if (view.remote !== remote) {
        if (typeof id === "string") this.#abandoned.push(id);
      } else if (answer instanceof FreshetError) this.#refuse(view, remote, answer, asked);
      else if (typeof id !== "string") this.#refuse(view, remote, unusable("it names no subscription"), asked);
      else {
        remote.id = id;
        this.#byId.set(id, view);
        const failure = this.#advance(view, answer);
        // With no cursor to blame, asking again would give the same answer.
        if (failure && cursor === undefined) this.#refuse(view, remote, failure, asked);
      }
    };
    return (remote.asking = { method: "subscribe", params: object(view.statement, params, member("cursor", cursor)), done });
  }

  #rebind(view: View, remote: Remote, params: string): Request {
    const [before, asked] = [remote.params, Date.now()];
    remote.params = params;
    remote.rebinding = true;
    const done = (answer: Answer): void => {
      if (view.remote !== remote) return;
      remote.rebinding = false;
      remote.asking = undefined;
      if (answer instanceof FreshetError && answer.code === ErrorCode.Cancelled) remote.params = before;
      else if (answer instanceof FreshetError) this.#refuse(view, remote, answer, asked);
      else if (view.result && !view.error) view.result = { ...view.result, cursor: answer.cursor };
      this.#touch(view);
    };
    return (remote.asking = { method: "rebind", params: object(member("subscription", remote.id), params), done });
  }

  /** Applies new rows or a patch. If that fails, the view starts again without a cursor. */
  #advance(view: View, change: JsonObject): FreshetError | undefined {
    try {
      view.result = nextResult(view.result, change);
      view.error = undefined;
      view.refusals = 0;
      return undefined;
    } catch (error) {
      view.result &&= { ...view.result, cursor: undefined };
      this.#release(view);
      return unusable(messageOf(error));
    }
  }

  #refuse(view: View, remote: Remote, error: FreshetError, asked: number): void {
    this.#release(view);
    view.refused = remote.params === view.params && error.code !== ErrorCode.Cancelled; // newer parameters get their own try
    view.error = view.refused ? error : undefined;
    if (!view.refused || !passing.includes(error.code)) return;
    const pause = Math.max(backoff(view.refusals++, this.#settings), error.retryAfter ?? 0, restAfterFailure * (Date.now() - asked));
    view.retry.set(pause, () => {
      view.refused = false;
      this.#touch(view);
      this.#retryIsDue();
    });
  }

  /** Has the server give up on the view's unanswered request, if it has one. */
  #cancel({ remote }: View): void {
    if (remote?.asking) this.#unwanted.push(remote.asking);
    if (remote) remote.asking = undefined;
  }

  #release(view: View): void {
    view.retry.clear();
    this.#cancel(view);
    const id = view.remote?.id;
    if (id !== undefined) {
      this.#byId.delete(id);
      this.#abandoned.push(id);
    }
    view.remote = undefined;
    this.#touch(view);
  }

  #touch(view: View): void {
    if (!this.has(view)) return;
    this.#due.add(view);
    this.#dirty.add(view);
  }
}

function unusable(reason: string): FreshetError {
  return new FreshetError(ErrorCode.Protocol, `the answer to subscribe was unusable: ${reason}`);
}
