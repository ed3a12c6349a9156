import { argumentsMember, keyOf, type Arguments } from "./arguments.js";
import { backoff } from "./backoff.js";
import { member, object } from "./encode.js";
import { ErrorCode, FreshetError, messageOf } from "./errors.js";
import type { Json, JsonObject } from "./json.js";
import type { Link, Request } from "./link.js";
import { decodeError, type Answer } from "./message.js";
import type { OptimisticEdit } from "./optimistic.js";
import type { Settings } from "./options.js";
import { nextResult } from "./result.js";
import { Timer } from "./timer.js";
import type { Conditions, Remote, View } from "./view.js";

/** The refusals that may pass with time, as when a missing table is created. */
const passing: readonly number[] = [ErrorCode.Sql, ErrorCode.Unavailable, ErrorCode.UnknownName, ErrorCode.Limit, ErrorCode.Internal];

/** A request holds up the whole connection, so one that was slow to fail waits this many times as long before it is tried again. */
const restAfterFailure = 10;

/** A longer one means that the clock was set back. */
const longestRest = 10_000;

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
  /** Those that are out of date only by what the server has sent, and that may wait while their overlay rests. */
  readonly #patched = new Set<View>();
  readonly #rest = new Timer();
  /** Subscriptions on the server that no view wants. */
  #abandoned: string[] = [];
  /** Requests whose answers no view wants. */
  #unwanted: Request[] = [];
  /** The optimistic edits whose writes a new view might lack. */
  readonly #edits = new Set<OptimisticEdit>();
  #conditions: Conditions | undefined;
  readonly #settings: Settings;
  readonly #sendIsDue: () => void;

  constructor(settings: Settings, sendIsDue: () => void) {
    this.#settings = settings;
    this.#sendIsDue = sendIsDue;
  }

  has(view: View): boolean {
    return this.#all.has(view);
  }

  /** Reports whether a view's snapshot has yet to show all that the server has. */
  lags(view: View): boolean {
    return this.has(view) && (view.behind || this.#patched.has(view));
  }

  list(): View[] {
    return [...this.#all];
  }

  add(view: View): void {
    this.#all.add(view);
    for (const edit of this.#edits) if (edit.statement === view.statement) view.overlay.add(edit);
    this.#touch(view);
  }

  addEdits(edits: readonly OptimisticEdit[]): void {
    for (const edit of edits) {
      this.#edits.add(edit);
      for (const view of this.#viewsOf(edit)) {
        view.overlay.add(edit);
        this.#dirty.add(view);
      }
    }
  }

  editsProgressed(edits: readonly OptimisticEdit[]): void {
    for (const edit of edits) {
      if (edit.progress === "shown" || edit.progress === "refused") this.#edits.delete(edit);
      for (const view of this.#viewsOf(edit)) this.#patched.add(view);
    }
  }

  loadMore(view: View): void {
    view.pager?.loadMore();
    this.#touch(view);
  }

  remove(view: View): void {
    this.#release(view);
    for (const set of [this.#all, this.#due, this.#dirty, this.#patched]) set.delete(view);
    view.end();
  }

  setParams(view: View, args: Arguments | FreshetError): void {
    if (!this.has(view) || keyOf(args) === keyOf(view.args)) return;
    view.args = args;
    view.refused = false;
    view.refusals = 0;
    this.#cancel(view);
    // An error is cleared by the next patch, which only a standing subscription will get.
    if (args instanceof FreshetError) this.#release(view);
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

  /** Drops every trace of the last user: rows, cursors and errors. Preloaded rows stay if the next user may be shown them. */
  forget(mayShow: (user: string) => boolean): void {
    for (const view of this.#all) {
      this.#release(view);
      if (!view.seed || view.result !== view.seed.result || !mayShow(view.seed.user)) view.forget();
      view.refused = false;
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
      this.#patched.add(view);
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
      const { args, remote } = view;
      if (view.refused || args instanceof FreshetError) continue;
      if (!remote) subscribes.push(this.#subscribe(view, args, cohort));
      else if (remote.id !== undefined && !remote.before && !same(remote.args, args)) link.send([this.#rebind(view, remote, args)]);
    }
    link.send(subscribes);
  }

  /** Changes all the snapshots that are out of date, and returns their views. No listener runs. */
  publish(conditions: Conditions): View[] {
    const last = this.#conditions;
    const steady = last && (["live", "troubled", "error", "noRows"] as const).every((name) => last[name] === conditions[name]);
    this.#wakePatched();
    const views = [...(steady ? this.#dirty : this.#all)];
    this.#conditions = conditions;
    this.#dirty.clear();
    for (const view of views) this.#patched.delete(view);
    const changed = views.filter((view) => view.publish(conditions));
    for (const view of views) {
      if (!view.grow()) continue;
      this.#due.add(view);
      this.#sendIsDue();
    }
    return changed;
  }

  #subscribe(view: View, args: Arguments, cohort: { unanswered: number; views: View[] }): Request {
    const remote: Remote = (view.remote = { args, cohort });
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
    // The node that gave the preloaded rows may have been ahead of this one.
    const params = object(view.statement, argumentsMember(args), member("cursor", cursor), member("after", view.seed?.lsn));
    return (remote.asking = { method: "subscribe", params, done });
  }

  #rebind(view: View, remote: Remote, args: Arguments): Request {
    const [before, asked] = [remote.args, Date.now()];
    remote.args = args;
    remote.before = before;
    const done = (answer: Answer): void => {
      if (view.remote !== remote) return;
      remote.before = remote.asking = undefined;
      if (answer instanceof FreshetError && answer.code === ErrorCode.Cancelled) remote.args = before;
      else if (answer instanceof FreshetError) this.#refuse(view, remote, answer, asked);
      else if (view.result && !view.error) view.result = { ...view.result, cursor: answer.cursor };
      this.#touch(view);
    };
    return (remote.asking = { method: "rebind", params: object(member("subscription", remote.id), argumentsMember(args)), done });
  }

  /** Applies new rows or a patch. If that fails, the view starts again without a cursor. */
  #advance(view: View, change: JsonObject): FreshetError | undefined {
    try {
      view.result = nextResult(view.result, change, view.booleans);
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
    view.refused = same(remote.args, view.args) && error.code !== ErrorCode.Cancelled; // newer parameters get their own try
    view.error = view.refused ? error : undefined;
    if (!view.refused || !passing.includes(error.code)) return;
    const pause = Math.max(backoff(view.refusals++, this.#settings), error.retryAfter ?? 0, restAfterFailure * (Date.now() - asked));
    view.retry.set(pause, () => {
      view.refused = false;
      this.#touch(view);
      this.#sendIsDue();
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

  #viewsOf({ statement }: OptimisticEdit): View[] {
    return this.list().filter((view) => view.statement === statement);
  }

  /** Marks the patched views that are not resting as dirty, and comes back for the others. */
  #wakePatched(): void {
    let soonest = Infinity;
    for (const view of this.#patched) {
      const left = view.overlay.restsUntil - Date.now();
      if (left <= 0 || left > longestRest) this.#dirty.add(view);
      else soonest = Math.min(soonest, left);
    }
    if (soonest < Infinity) this.#rest.set(soonest, this.#sendIsDue);
  }

  #touch(view: View): void {
    if (!this.has(view)) return;
    this.#due.add(view);
    this.#dirty.add(view);
  }
}

function same(sent: Arguments, wanted: Arguments | FreshetError): boolean {
  return !(wanted instanceof FreshetError) && sent.key === wanted.key && sent.limit === wanted.limit;
}

function unusable(reason: string): FreshetError {
  return new FreshetError(ErrorCode.Protocol, `the answer to subscribe was unusable: ${reason}`);
}
