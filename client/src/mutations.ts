import { backoff } from "./backoff.js";
import { member, object } from "./encode.js";
import { ErrorCode, FreshetError, notSent, outcomeUnknown } from "./errors.js";
import type { Json, JsonObject } from "./json.js";
import type { Link } from "./link.js";
import { parseLsn, type Lsn } from "./lsn.js";
import type { Answer } from "./message.js";
import type { OptimisticEdit, Progress } from "./optimistic.js";
import type { Settings } from "./options.js";
import { Timer } from "./timer.js";

/** A call of exec, from when it is made until its outcome is known. */
export interface Mutation {
  /** Its statement and its parameters. */
  readonly members: readonly string[];
  readonly edits: readonly OptimisticEdit[];
  /** Is called exactly once. */
  done(answer: Answer): void;
  /** Is set when it is first sent. */
  sent?: { readonly number: number; readonly at: number };
  /** It may have been carried out, since an answer was lost or unclear. */
  inDoubt?: boolean;
  /** How many links have ended while it was the oldest, and unanswered. */
  losses?: number;
  /** When the server began to refuse it for a reason that may pass, how often it has since, and whether it has had a new token. */
  trouble?: { readonly since: number; count: number; renewed: boolean } | undefined;
}

/** What Mutations tell and ask their owner. */
export interface MutationEvents {
  progressed(edits: readonly OptimisticEdit[]): void;
  sendIsDue(): void;
  tokenIsRenewing(): boolean;
}

/** The server keeps the outcomes of this many, so no more are sent ahead of the oldest. */
const mostAhead = 100;

/** A mutation with which so many links have ended may be the cause, as one is that outlasts `busyTimeout`. */
const mostLosses = 10;

/** The server has no receipt, and cannot tell whether the mutation ran. */
const codeForgotten = -32008;
/** An earlier mutation has to be settled first. */
const codeOutOfTurn = -32009;

const passing: readonly number[] = [ErrorCode.Auth, ErrorCode.Unavailable, ErrorCode.Limit, ErrorCode.Internal];

/**
 * Sends each mutation until it has an outcome. They are numbered, and the server runs a number once and only after the one before it.
 * So they go without waiting for each other, and after any trouble they all go again from the oldest.
 */
export class Mutations {
  readonly #client = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
  /** Those with no outcome, in order. */
  readonly #queue = new Set<Mutation>();
  /** Those that await an answer on the link. They are the start of the queue, unless it is halted. */
  readonly #flying = new Set<Mutation>();
  /** The edits of those that are committed in Postgres, but that the node has yet to show. */
  readonly #pending = new Map<readonly OptimisticEdit[], Lsn>();
  readonly #settings: Settings;
  readonly #events: MutationEvents;
  readonly #retry = new Timer();
  /** Nothing is sent until all that are flying have been answered, and while `#resting`. */
  #halted = false;
  #resting = false;
  #lastNumber = 0;
  #newest: Mutation | undefined;

  constructor(settings: Settings, events: MutationEvents) {
    this.#settings = settings;
    this.#events = events;
  }

  add(mutation: Mutation): void {
    this.#queue.add((this.#newest = mutation));
  }

  /** Returns what tells whether all those so far have gone out. */
  barrier(): () => boolean {
    const last = this.#newest;
    return () => !last || !this.#queue.has(last) || this.#flying.has(last);
  }

  /** Whether any would be lost with the page. One that has gone out on a healthy link will be carried out with or without it. */
  atRisk(healthy: boolean): boolean {
    return this.#queue.size > (healthy && !this.#halted ? this.#flying.size : 0);
  }

  /** Gives up on a mutation, unless it has been sent. */
  withdraw(mutation: Mutation, error: FreshetError): void {
    if (!mutation.sent && this.#queue.has(mutation)) this.#settle(mutation, error);
  }

  /** Sends what is due. `user` is whose cookie the mutations were made under, if that is how the server knows the user. */
  send(link: Link, user: string | undefined): void {
    if (this.#resting || (this.#halted && this.#flying.size > 0)) return;
    this.#halted = false;
    let oldest: number | undefined;
    for (const mutation of this.#queue) {
      const number = mutation.sent?.number ?? this.#lastNumber + 1;
      oldest ??= number;
      if (number - oldest >= mostAhead) return;
      if (this.#flying.has(mutation)) continue;
      mutation.sent ??= { number: ++this.#lastNumber, at: Date.now() };
      const age = mutation.inDoubt ? Math.max(0, Date.now() - mutation.sent.at) : undefined;
      const receipt = Object.entries({ client: this.#client, number, oldest, age, user }).map(([key, value]) => member(key, value));
      let unsendable = true; // an answer that comes before send returns is the link's own
      this.#flying.add(mutation);
      const done = (answer: Answer): void => this.#answered(mutation, answer, unsendable);
      link.send([{ method: "mutate", params: object(...mutation.members, ...receipt), done }]);
      unsendable = false;
      if (oldest === number && !this.#queue.has(mutation)) oldest = undefined;
    }
  }

  /** An update shows the mutation with a number. */
  shown(number: Json | undefined): void {
    if (number === undefined) return;
    for (const { sent, edits } of this.#flying) if (sent?.number === number) this.#advance(edits, "shown");
  }

  /** A replica's rows have come as far as an LSN. */
  reached(lsn: Lsn): void {
    for (const [edits, awaited] of this.#pending) {
      if (awaited.offset > lsn.offset) continue;
      this.#pending.delete(edits);
      this.#advance(edits, "shown");
    }
  }

  /** The link has ended. Those that were flying are told next, by the link. */
  disconnected(): void {
    this.#wake();
    for (const mutation of this.#queue) mutation.trouble = undefined;
  }

  /** Gives up on all, or with `keepUnsent` on those that have been sent. One that is flying may still get its answer. */
  abandon(error: FreshetError, keepUnsent = false): void {
    this.#wake();
    for (const mutation of this.#queue) {
      if (keepUnsent && !mutation.sent) continue;
      if (!this.#flying.has(mutation)) this.#giveUp(mutation, error);
      this.#queue.delete(mutation);
      this.#advance(mutation.edits, "refused");
    }
    for (const edits of this.#pending.keys()) this.#advance(edits, "refused");
    this.#pending.clear();
  }

  #answered(mutation: Mutation, answer: Answer, unsendable: boolean): void {
    this.#flying.delete(mutation);
    if (!(answer instanceof FreshetError)) this.#commit(mutation, answer);
    else if (answer.code === codeForgotten) this.#settle(mutation, outcomeUnknown(answer.message));
    else if (unsendable) this.#giveUp(mutation, answer);
    else if (this.#queue.has(mutation)) this.#failed(mutation, answer);
    else this.#giveUp(mutation, answer.code === codeOutOfTurn ? notSent("the user changed while the mutation waited") : answer);
  }

  #commit(mutation: Mutation, answer: JsonObject): void {
    const awaited = parseLsn(answer.pending);
    if (awaited && mutation.edits.length > 0 && this.#queue.has(mutation)) this.#pending.set(mutation.edits, awaited);
    this.#settle(mutation, answer, awaited ? "ahead" : "shown");
  }

  #failed(mutation: Mutation, error: FreshetError): void {
    if (error.code === ErrorCode.OutcomeUnknown || error.code === ErrorCode.Internal) {
      mutation.inDoubt = true;
      this.#advance(mutation.edits, "unknown");
    }
    if (passing.includes(error.code)) this.#troubled(mutation, error);
    else if (error.code === ErrorCode.OutcomeUnknown) this.#lost(mutation, error);
    else if (error.code === codeOutOfTurn) this.#halted = true;
    else this.#settle(mutation, error);
  }

  #lost(mutation: Mutation, error: FreshetError): void {
    if (!this.#isOldest(mutation)) return;
    mutation.losses = (mutation.losses ?? 0) + 1;
    if (mutation.losses < mostLosses) return;
    this.#settle(mutation, error);
    this.#events.sendIsDue();
  }

  #isOldest(mutation: Mutation): boolean {
    const [oldest] = this.#queue;
    return mutation === oldest;
  }

  /** One that is known not to have run fails in the end. For one in doubt only the server can tell, so it is asked while it might. */
  #troubled(mutation: Mutation, error: FreshetError): void {
    this.#halted = true;
    if (!this.#isOldest(mutation)) return; // it goes again with that
    const trouble = (mutation.trouble ??= { since: Date.now(), count: 0, renewed: false });
    const pause = Math.max(backoff(trouble.count++, this.#settings), error.retryAfter ?? 0);
    const patient = mutation.inDoubt === true && (error.code === ErrorCode.Unavailable || error.code === ErrorCode.Limit);
    const late = Date.now() + pause - trouble.since > this.#settings.sendTimeout && !patient;
    const needsToken = error.code === ErrorCode.Auth;
    if (needsToken ? trouble.renewed || !this.#events.tokenIsRenewing() : late) this.#giveUp(mutation, error);
    else this.#rest(pause, needsToken);
    trouble.renewed ||= needsToken;
  }

  #rest(pause: number, needsToken: boolean): void {
    this.#resting = true;
    this.#retry.set(pause, () => {
      if (needsToken && this.#events.tokenIsRenewing()) {
        this.#rest(pause, true);
        return;
      }
      this.#resting = false;
      this.#events.sendIsDue();
    });
  }

  /** Ends a mutation with an error that does not come from its receipt, and so says nothing of an earlier attempt. */
  #giveUp(mutation: Mutation, error: FreshetError): void {
    const misleading = mutation.inDoubt === true && error.code !== ErrorCode.Internal && error.code !== ErrorCode.OutcomeUnknown;
    const reason = error.message.replace(/: nothing was sent$/, "");
    this.#settle(mutation, misleading ? outcomeUnknown(`the answer to a mutation was lost, and ${reason}`) : error);
  }

  #settle(mutation: Mutation, answer: Answer, progress: Progress = "refused"): void {
    this.#queue.delete(mutation);
    this.#advance(mutation.edits, progress);
    mutation.done(answer);
  }

  /** An edit that has been shown or refused stays so. */
  #advance(edits: readonly OptimisticEdit[], progress: Progress): void {
    const moving = edits.filter((edit) => edit.progress === "ahead" || edit.progress === "unknown");
    for (const edit of moving) edit.progress = progress;
    this.#events.progressed(moving);
  }

  #wake(): void {
    this.#retry.clear();
    this.#resting = false;
  }
}
