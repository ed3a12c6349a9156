import type { FreshetError } from "./errors.js";
import type { Link, Request } from "./link.js";
import { Timer } from "./timer.js";

/** Calls that wait for a connection, or for their turn. Each leaves once, by being sent or by failing. */
export class Outbox {
  readonly #waiting = new Map<Request, { timer: Timer; isDue: () => boolean }>();

  add(request: Request, isDue: () => boolean, timeout: number, expired: () => FreshetError): void {
    const timer = new Timer();
    this.#waiting.set(request, { timer, isDue });
    timer.set(timeout, () => {
      this.#waiting.delete(request);
      request.done(expired());
    });
  }

  /** Sends each by itself, since in a batch the first answer would wait for the last. */
  send(link: Link): void {
    for (const [request, { isDue }] of this.#waiting) {
      if (!isDue()) return;
      link.send([this.#take(request)]);
    }
  }

  fail(error: FreshetError): void {
    for (const request of this.#waiting.keys()) this.#take(request).done(error);
  }

  #take(request: Request): Request {
    this.#waiting.get(request)?.timer.clear();
    this.#waiting.delete(request);
    return request;
  }
}
