// Posts a page's commands in order, and each again until its outcome is known. The server runs a key once.
import { showWaiting } from "./notices.ts";
import type { Stream } from "./stream.ts";
import { plainText } from "./transport.ts";

/** The pauses before each repeat. Time spent offline is not counted. */
const delays = [250, 500, 1000, 2000, 4000];
/** How long an answer may take, besides the time to send files at slowestUpload bytes a millisecond. */
const patience = 30_000;
const slowestUpload = 16;
/** How long a command may take before the page says so. */
const slow = 2000;
const offlinePoll = 100;

const unknownOutcome = "No answer came, so it is unknown whether this was done. Check before you try again.";

type Body = URLSearchParams | FormData;

export const sleep = (time: number): Promise<void> => new Promise((done) => setTimeout(done, time));

export const sizeOfFiles = (body: Body): number => [...body.values()].reduce((sum, value) => sum + (typeof value === "string" ? 0 : value.size), 0);

export class Commands {
  private last: Promise<unknown> = Promise.resolve();
  private length = 0;
  private waiting = false;

  constructor(private readonly stream: Stream) {}

  /** Resolves to what went wrong, if anything did. */
  post(address: string, body: Body): Promise<string | undefined> {
    if (this.length++ === 0) addEventListener("beforeunload", this.guard);
    const outcome = this.last.then(async () => {
      const timer = setTimeout(() => this.wait("Waiting for the server…"), slow);
      const problem = await this.deliver(address, body);
      clearTimeout(timer);
      if (--this.length === 0) removeEventListener("beforeunload", this.guard);
      this.waiting = false;
      showWaiting();
      return problem;
    });
    this.last = outcome;
    return outcome;
  }

  /** Has the browser ask before a page is left with commands that may not have gone out, and whose text is in no field. */
  private readonly guard = (event: Event): void => {
    if (this.waiting || this.length > 1) event.preventDefault();
  };

  /** A browser with no network still reaches a server on its own machine. */
  private get offline(): boolean {
    return !navigator.onLine && !this.stream.live;
  }

  private wait(reason: string): void {
    this.waiting = true;
    showWaiting(this.offline ? "You are offline. This will be sent when you are back." : reason);
  }

  private async deliver(address: string, body: Body): Promise<string | undefined> {
    const key = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
    const headers = new Headers({ "Freshet-Script": "1", "Freshet-Key": key });
    if (this.stream.ticket) headers.set("Freshet-Ticket", this.stream.ticket);
    for (let lost = 0; ; ) {
      while (this.offline) {
        this.wait("");
        await sleep(offlinePoll);
      }
      if (this.waiting) this.wait("Waiting for the server…");
      const sent = performance.now();
      const answer = await attempt(address, headers, body).catch(() => undefined);
      if (!answer || answer.status > 501) {
        const delay = delays[lost++];
        if (delay === undefined) return unknownOutcome;
        headers.set("Freshet-Repeat", "1");
        this.wait("Waiting for the server…");
        await sleep(delay);
      } else if (!lost && headers.has("Freshet-Ticket") && Number(answer.headers.get("Freshet-Uptime")) > performance.now() - sent) {
        // The ticket is old or another process's. The server has not restarted since the command was sent, so nothing has run.
        headers.delete("Freshet-Ticket");
      } else if (answer.status === 204) {
        return;
      } else {
        // A 200 may be the page that a proxy signs users in with, and to refuse a repeat says nothing of the first.
        const known = answer.status >= 400 && (!lost || answer.headers.get("Freshet-Key") === key);
        return known ? answer.text || `The command failed with status ${answer.status}.` : unknownOutcome;
      }
    }
  }
}

async function attempt(address: string, headers: Headers, body: Body): Promise<{ status: number; headers: Headers; text: string }> {
  const request = new AbortController();
  const abort = (): void => request.abort();
  const timer = setTimeout(abort, patience + sizeOfFiles(body) / slowestUpload);
  addEventListener("offline", abort);
  try {
    const response = await fetch(address, { method: "POST", headers, body, signal: request.signal });
    return { status: response.status, headers: response.headers, text: await plainText(response) };
  } finally {
    clearTimeout(timer);
    removeEventListener("offline", abort);
  }
}
