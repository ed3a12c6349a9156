import { readEvents } from "./events.ts";
import { showStatus } from "./notices.ts";
import { fetchEvents, openSocket, Refusal } from "./transport.ts";

const firstDelay = 250;
const longestDelay = 10_000;
/** A connection that lasts this long starts the backoff over. */
const steady = 2000;
/** How long a page may wait for its first patch before it says so. */
const slow = 3000;
/** How long a hidden tab keeps its stream. */
const hiddenTime = 10_000;

const load = performance.getEntriesByType("navigation")[0] as PerformanceNavigationTiming | undefined;
/** A browser allows six HTTP/1 connections to a host, for all its tabs, and a WebSocket is not one of them. */
const needsSocket = !/^h[23]/.test(load?.nextHopProtocol ?? "");

/** Is told how a change of address went. Without failed, the page is stale while the address is tried again. */
export interface Visitor {
  /** Comes just before the patch, with the address that the page still shows. */
  leaving?: (shown: string) => void;
  arrived?: () => void;
  failed?: () => void;
}

/** The page's connection. At any time it is open, waiting to retry, or let go until the page is seen again. */
export class Stream {
  /** The server's latest, which lets it tell a command that never came from one that it has forgotten. */
  ticket: string | undefined;
  /** Whether the connection has brought a patch. */
  live = false;
  private connection: AbortController | undefined;
  private delay = firstDelay;
  private retry: number | undefined;
  private release: number | undefined;
  private released = true;
  /** Is set once events have come where a socket did not, as behind a proxy that passes none, until the connection is lost. */
  private socketFailed = false;
  /** Whether the last patch came by a socket, and no connection has failed since. */
  private socketWorks = false;
  private visitor: Visitor = {};
  private readonly refreshing: (() => void)[] = [];
  /** The address that the cursor is of. */
  private shown: string;
  /** A page that came from a reload does not reload again until it has been live. */
  private mayReload = load?.type !== "reload";

  constructor(
    public address: string,
    private cursor: string,
    private readonly heartbeat: number,
    private readonly apply: (patch: string) => void,
  ) {
    this.shown = address;
  }

  start(): void {
    document.addEventListener("visibilitychange", () => (document.hidden ? this.releaseLater() : this.resume()));
    addEventListener("focus", () => this.live && this.resume());
    addEventListener("pagehide", () => this.letGo());
    addEventListener("pageshow", ({ persisted }) => persisted && this.wake());
    // A connection from before the network changed may be dead without a sign. Retries go on offline, since the server may be local.
    addEventListener("online", () => this.released || void this.connect());
    addEventListener("offline", () => this.released || this.fail());
    this.wake();
  }

  /** Makes the page that of another address. Nothing more is taken from an earlier one. */
  visit(address: string, visitor: Visitor = {}): void {
    this.address = address;
    this.visitor = visitor;
    this.letGo();
    this.wake();
  }

  /** Resolves when the page shows every change made before the call, as the first patch of a connection does. */
  refresh(): Promise<void> {
    this.delay = firstDelay;
    if (!this.released) void this.connect();
    return new Promise((resolve) => this.refreshing.push(resolve));
  }

  /** Someone else may have signed in from another window, and a connection keeps the cookies that it was opened with. */
  private resume(): void {
    if (this.live) this.disconnect();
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
    this.live = false;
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
    setTimeout(() => connection === this.connection && !this.live && showStatus("stale", "Waiting for the server."), slow);
    const error = await this.follow(connection.signal, expectMore).catch((error: unknown) => error);
    clearTimeout(watchdog);
    if (connection !== this.connection) return;

    if (performance.now() - began > steady) this.delay = firstDelay;
    this.fail(error instanceof Refusal && error.message ? error.message : undefined); // the browser logs any other
  }

  private fail(reason?: string): void {
    this.disconnect();
    this.socketFailed = this.socketWorks = false;
    showStatus("stale", reason);
    this.retry = setTimeout(() => void this.connect(), this.delay * (0.5 + Math.random() / 2));
    this.delay = Math.min(2 * this.delay, longestDelay);
    this.visitor.failed?.();
  }

  /** A socket does not tell why it failed, so a request follows one that brought nothing. */
  private async follow(signal: AbortSignal, onBytes: () => void): Promise<void> {
    const position = { cursor: this.cursor, from: this.shown === this.address ? undefined : new URL(this.shown).search || "?" };
    if (needsSocket && !this.socketFailed && (await this.read(openSocket(this.address, position, signal), signal, onBytes))) return;
    if (this.socketWorks && this.visitor.failed) return; // the address is at fault, and its load will tell why
    const events = await fetchEvents(this.address, position, signal);
    this.socketFailed = true;
    await this.read(events, signal, onBytes);
  }

  /** Reports whether there was any event. */
  private async read(events: ReadableStream<BufferSource>, signal: AbortSignal, onBytes: () => void): Promise<boolean> {
    let any = false;
    for await (const { event, id, data, ticket } of readEvents(events, onBytes)) {
      any = true;
      if (signal.aborted) break;
      this.ticket = ticket ?? this.ticket;
      if (event === "reload") this.reload();
      if (event === undefined && id && data && !this.patch(id, data)) break;
    }
    return any;
  }

  /** Reports whether the patch applied. If not, the cursor is cut down to its layout, which asks for a reset. */
  private patch(cursor: string, patch: string): boolean {
    this.visitor.leaving?.(this.shown);
    try {
      this.apply(patch);
    } catch (error) {
      console.error("freshet: a patch did not apply, so the page will be reset.", error);
      this.cursor = cursor.replace(/\..*/, "");
      return false;
    }
    this.cursor = cursor;
    this.shown = this.address;
    this.live = this.mayReload = true;
    this.socketWorks = !this.socketFailed;
    showStatus("live");
    const { arrived } = this.visitor;
    this.visitor = {};
    arrived?.();
    for (const resolve of this.refreshing.splice(0)) resolve();
    return true;
  }

  private reload(): void {
    if (this.visitor.failed) return; // which loads the new address
    if (this.mayReload && this.shown !== this.address) location.assign(this.address);
    else if (this.mayReload) location.reload();
    this.mayReload = false;
  }
}
