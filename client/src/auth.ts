import { backoff } from "./backoff.js";
import { member, object } from "./encode.js";
import { ErrorCode, FreshetError } from "./errors.js";
import type { Json } from "./json.js";
import type { Link } from "./link.js";
import type { Settings } from "./options.js";
import { Timer } from "./timer.js";
import { fetchToken, subjectOf, userOf } from "./token.js";
import type { Token } from "./types.js";

/** What an Auth tells its owner. */
export interface AuthEvents {
  /** Nothing that was loaded so far belongs to the user from now on. */
  userChanged(wasSignedIn: boolean): void;
  /** The server has accepted a token other than the last. */
  tokenChanged(): void;
  changed(): void;
}

/** Keeps the link signed in as the user that the application asks for. */
export class Auth {
  /** The link speaks for that user. The server keeps its identity when it refuses a token, so nothing is sent otherwise. */
  ready = false;
  /** Why the last attempt failed. If `ready` holds, that was a renewal, and the token before it still counts. */
  error: FreshetError | undefined;
  /** The `sub` of the token, unless there is none or a function has yet to give it. */
  subject: string | undefined;
  readonly #settings: Settings;
  readonly #events: AuthEvents;
  readonly #timer = new Timer();
  #source: Token;
  /** Undefined until a token function has answered. */
  #user: string | null | undefined;
  #link: Link | undefined;
  /** The last token that the link's server accepted, or undefined if it has been sent none. */
  #accepted: string | null | undefined;
  /** The attempt that is under way. Only its outcome counts. */
  #attempt: object | undefined;
  #retrying = false;
  /** The application has set a token that the server has yet to accept. */
  #demanded = false;
  /** The last attempt got no token, or no verdict on it. */
  #unjudged = false;
  #hasSucceeded = false;
  #retries = 0;
  #retriedAt = 0;

  constructor(source: Token, settings: Settings, events: AuthEvents) {
    this.#source = source;
    this.#user = typeof source === "function" ? undefined : userOf(source);
    this.#noteSubject(source);
    this.#settings = settings;
    this.#events = events;
  }

  /** The error, if it keeps requests from being sent and no attempt is about to settle it. */
  get refusal(): FreshetError | undefined {
    return this.ready || this.#attempt ? undefined : this.error;
  }

  /** Whether the error only keeps a user who was signed in from signing in again, as a bad network does. That is like a lost link. */
  get interrupted(): boolean {
    return this.#unjudged && this.#hasSucceeded && !this.#demanded;
  }

  /** Whether the application has no token. The server may then know the user by a cookie. */
  get tokenless(): boolean {
    return this.#user === null;
  }

  /** Whether the link has only the identity with which it was opened. */
  get byCookie(): boolean {
    return this.#accepted === undefined;
  }

  /** Whether a token is being fetched or checked, or soon will be. */
  get renewing(): boolean {
    return this.#attempt !== undefined || this.#retrying;
  }

  attach(link: Link): void {
    this.#link = link;
    this.#accepted = undefined;
    this.#authenticate();
  }

  detach(): void {
    this.#link = this.#attempt = undefined;
    this.ready = false;
    this.#timer.clear();
  }

  setToken(source: Token): void {
    const user = typeof source === "function" ? undefined : userOf(source);
    this.#noteSubject(source);
    if (user === undefined || user !== this.#user) this.#switchTo(user);
    this.#source = source;
    this.#demanded = true;
    this.#retries = 0;
    this.error = undefined;
    this.#authenticate();
  }

  /** The server has said that a token is needed or has expired. A fixed token is sent again, to learn whether it is at fault. */
  challenged(): void {
    if (this.#attempt || this.#retrying) return;
    if (typeof this.#source === "function" || (this.#source !== null && !this.error)) this.#retry();
  }

  #noteSubject(token: Token): void {
    this.subject = typeof token === "string" ? subjectOf(token) : undefined;
  }

  #switchTo(user: string | null | undefined): void {
    const wasSignedIn = this.#user !== null;
    this.#user = user;
    this.ready = this.#hasSucceeded = false;
    this.#events.userChanged(wasSignedIn);
  }

  #authenticate(): void {
    const link = this.#link;
    if (!link) return;
    const attempt = (this.#attempt = {});
    const source = this.#source;
    this.#retrying = false;
    this.#timer.clear();
    if (typeof source !== "function") {
      this.#present(link, source, attempt);
      return;
    }
    void fetchToken(source, this.#timer, this.#settings.connectTimeout).then((token) => {
      if (this.#attempt !== attempt) return;
      this.#timer.clear();
      if (token instanceof FreshetError) this.#fail(token, true);
      else {
        const user = userOf(token);
        this.#noteSubject(token);
        if (this.#user !== undefined && user !== this.#user) this.#switchTo(user);
        this.#user = user;
        this.#present(link, token, attempt);
      }
      this.#events.changed();
    });
  }

  #present(link: Link, token: string | null, attempt: object): void {
    if (token === null && this.#accepted === undefined) {
      this.#succeed(null);
      return;
    }
    this.#accepted ??= null;
    link.send([
      {
        method: "auth",
        params: object(member("token", token)),
        done: (answer) => {
          if (this.#attempt !== attempt) return;
          if (answer instanceof FreshetError) {
            // A server that cannot reach its identity provider, or that has had too many calls, has not judged the token.
            this.#fail(answer, answer.code === ErrorCode.Unavailable || answer.retryAfter !== undefined);
            return;
          }
          if (token !== this.#accepted) this.#events.tokenChanged();
          this.#accepted = token;
          this.#succeed(answer.expires);
        },
      },
    ]);
  }

  #succeed(expires: Json | undefined): void {
    this.#attempt = this.error = undefined;
    this.#demanded = this.#unjudged = false;
    this.ready = this.#hasSucceeded = true;
    if (typeof expires !== "number") return;
    const { renewBefore, minRetryDelay, maxRetryDelay } = this.#settings;
    const left = expires - Date.now();
    // A function that gives its cached token again is asked at ever shorter intervals. A fixed token is checked as it expires.
    const early = typeof this.#source === "function" ? Math.min(renewBefore, left / 2) : 0;
    // A token that is accepted after its time shows that the clocks differ.
    this.#authenticateAfter(left > 0 ? Math.max(left - early, minRetryDelay) : maxRetryDelay);
  }

  #fail(error: FreshetError, unjudged: boolean): void {
    this.#attempt = undefined;
    this.error = error;
    this.#unjudged = unjudged;
    if (this.#demanded) this.ready = false;
    if (typeof this.#source === "function" || unjudged) this.#retry();
  }

  /** Tries again: at once the first time, and with backoff for as long as trouble keeps coming. */
  #retry(): void {
    if (Date.now() - this.#retriedAt > 2 * this.#settings.maxRetryDelay + this.#settings.connectTimeout) this.#retries = 0;
    this.#retriedAt = Date.now();
    this.#retrying = true;
    this.#authenticateAfter(this.#retries === 0 ? 0 : backoff(this.#retries - 1, this.#settings));
    this.#retries++;
  }

  #authenticateAfter(delay: number): void {
    this.#timer.set(delay, () => {
      this.#authenticate();
    });
  }
}
