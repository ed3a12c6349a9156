import { readEvents } from "./events.ts";
import { showStatus } from "./notices.ts";

const firstDelay = 250;
const longestDelay = 10_000;
/** A connection that lasts this long starts the backoff over. */
const steady = 2000;
/** How long a hidden tab keeps its stream. A browser allows six HTTP/1 connections to a host, for all its tabs. */
const hiddenTime = 10_000;

/** Is told, once, how a change of address went. Without failed, the page is stale while the address is tried again. */
interface Visitor {
  arrived?: () => void;
  failed?: () => void;
}

/** The page's connection. At any time it is open, waiting to retry, or let go until the page is seen again. */
export class Stream {
  private connection: AbortController | undefined;
  private delay = firstDelay;
  private retry: number | undefined;
  private release: number | undefined;
  private released = true;
  private visitor: Visitor = {};
  /** The address that the cursor is of. */
  private shown: string;
  /** A page that came from a reload does not reload again until it has been live. */
  private mayReload = !performance.getEntriesByType("navigation").some((entry) => (entry as PerformanceNavigationTiming).type === "reload");

  constructor(
    public address: string,
    private cursor: string,
    private readonly heartbeat: number,
    private readonly apply: (patch: string) => void,
  ) {
    this.shown = address;
  }

  start(): void {
    document.addEventListener("visibilitychange", () => (document.hidden ? this.releaseLater() : this.wake()));
    addEventListener("pagehide", () => this.letGo());
    addEventListener("pageshow", ({ persisted }) => persisted && this.wake());
    // A connection from before the network changed may be dead without a sign.
    addEventListener("online", () => this.released || void this.connect());
    this.wake();
  }

  /** Makes the page that of another address. Nothing more is taken from an earlier one. */
  visit(address: string, visitor: Visitor = {}): void {
    this.address = address;
    this.visitor = visitor;
    this.letGo();
    this.wake();
  }

  private wake(): void {
    this.releaseLater();
    if (this.released) showStatus("connecting");
    this.released = false;
    if (!this.connection) void this.connect();
  }

  private releaseLater(): void {
    clearTimeout(this.release);
    if (!document.hidden) return;
    this.release = setTimeout(() => {
      this.letGo();
      showStatus("stale");
    }, hiddenTime);
  }

  private letGo(): void {
    this.released = true;
    this.disconnect();
  }

  private disconnect(): void {
    clearTimeout(this.retry);
    this.connection?.abort();
    this.connection = undefined;
  }

  private async connect(): Promise<void> {
    this.disconnect();
    const connection = (this.connection = new AbortController());
    const began = performance.now();
    let watchdog: number | undefined;
    const expectMore = (): void => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => connection.abort(), 2 * this.heartbeat + 1000);
    };
    expectMore();
    const reason = await this.follow(connection.signal, expectMore).catch(() => undefined); // the browser logs why
    clearTimeout(watchdog);
    if (connection !== this.connection) return;

    this.disconnect();
    showStatus("stale", reason);
    if (performance.now() - began > steady) this.delay = firstDelay;
    this.retry = setTimeout(() => void this.connect(), this.delay * (0.5 + Math.random() / 2));
    this.delay = Math.min(2 * this.delay, longestDelay);
    this.visitor.failed?.();
  }

  /** Returns the server's reason for a refusal. */
  private async follow(signal: AbortSignal, onBytes: () => void): Promise<string | undefined> {
    const headers = new Headers({ Accept: "text/event-stream", "Last-Event-ID": this.cursor });
    if (this.shown !== this.address) headers.set("Freshet-From", new URL(this.shown).search || "?");
    const response = await fetch(this.address, { headers, signal, cache: "no-store" });
    const type = response.headers.get("Content-Type");
    if (!response.ok && type?.startsWith("text/plain")) return (await response.text()).trim() || undefined;
    if (!response.ok || !response.body || !type?.startsWith("text/event-stream")) return;
    for await (const { event, id, data } of readEvents(response.body, onBytes)) {
      if (signal.aborted) return;
      if (event === "reload") this.reload();
      if (event === undefined && id && data && !this.patch(id, data)) return;
    }
  }

  /** Reports whether the patch applied. If not, the cursor is cut down to its layout, which asks for a reset. */
  private patch(cursor: string, patch: string): boolean {
    try {
      this.apply(patch);
    } catch (error) {
      console.error("freshet: a patch did not apply, so the page will be reset.", error);
      this.cursor = cursor.replace(/\..*/, "");
      return false;
    }
    this.cursor = cursor;
    this.shown = this.address;
    this.mayReload = true;
    showStatus("live");
    const { arrived } = this.visitor;
    this.visitor = {};
    arrived?.();
    return true;
  }

  private reload(): void {
    if (this.visitor.failed) return; // which loads the new address
    if (this.mayReload && this.shown !== this.address) location.assign(this.address);
    else if (this.mayReload) location.reload();
    this.mayReload = false;
  }
}
