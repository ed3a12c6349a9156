import { backoff } from "./backoff.js";
import { messageOf, type FreshetError } from "./errors.js";
import { Heartbeat } from "./heartbeat.js";
import { Link, type Limits } from "./link.js";
import type { Lsn } from "./lsn.js";
import type { Update } from "./message.js";
import type { Settings, Socket } from "./options.js";
import { Timer } from "./timer.js";
import { onWake } from "./wake.js";
import { Watermark } from "./watermark.js";

/** What a Connection tells its owner. */
export interface ConnectionEvents {
  /** The socket is open. Its node may have yet to catch up, so only `auth` may be sent. */
  opened(link: Link): void;
  updated(update: Update): void;
  identified(user: string): void;
  /** The link's node has come as far as this. It precedes the update or the answer that says so. */
  reached(lsn: Lsn): void;
  refused(error: FreshetError): void;
  ended(): void;
  /** Follows each of the others, and a change of `link`, `healthy` or `stale`. */
  changed(): void;
}

/** A link that is of use for less time counts as a failure, so a server that accepts and hangs up is not hammered. */
const stableAfter = 5_000;

/** Keeps a link to the server, one after another. */
export class Connection {
  /** Why there is no link. */
  failure: string | undefined;
  /** The link's node says that it is cut off from Postgres, or far behind it. */
  stale = false;
  readonly #url: string;
  readonly #settings: Settings;
  readonly #events: ConnectionEvents;
  readonly #limits: Limits;
  readonly #timer = new Timer();
  readonly #watermark = new Watermark();
  readonly #stopWaking: () => void;
  #link: Link | undefined;
  /** Exists while the link is open. */
  #heartbeat: Heartbeat | undefined;
  #caughtUp = false;
  #failures = 0;
  #closed = false;

  constructor(url: string, settings: Settings, events: ConnectionEvents) {
    this.#url = url;
    this.#settings = settings;
    this.#events = events;
    this.#limits = { requestBytes: settings.maxMessageBytes, batchBytes: settings.maxMessageBytes, batchLength: Infinity };
    // This throws for an address that the browser forbids, such as ws:// on a secure page.
    this.#attach(new settings.WebSocket(url));
    this.#stopWaking = onWake((cause) => {
      if (this.#heartbeat) this.#heartbeat.probe();
      else if (cause !== "offline") {
        if (cause === "online") this.#link?.drop("the network changed");
        this.#dial();
      }
    });
  }

  /** The link, while it is open and its node has come as far as any before it. */
  get link(): Link | undefined {
    return this.#caughtUp ? this.#link : undefined;
  }

  get healthy(): boolean {
    return this.#caughtUp && this.#heartbeat?.lagging === false;
  }

  close(): void {
    this.#closed = true;
    this.#timer.clear();
    this.#stopWaking();
    this.#link?.close("the client was closed");
  }

  #dial(): void {
    if (this.#link || this.#closed) return;
    try {
      this.#attach(new this.#settings.WebSocket(this.#url));
    } catch (error) {
      this.#ended(messageOf(error));
    }
  }

  #attach(socket: Socket): void {
    const events = this.#events;
    const link: Link = new Link(socket, this.#limits, {
      opened: () => {
        this.#timer.clear();
        this.#heartbeat = new Heartbeat(link, this.#settings, () => {
          events.changed();
        });
        this.#catchUp(link);
        if (this.#link === link) events.opened(link);
        events.changed();
      },
      updated: (update) => {
        events.updated(update);
      },
      identified: (user) => {
        events.identified(user);
      },
      reported: ({ lsn, stale }) => {
        this.stale = stale;
        if (!lsn) return;
        this.#watermark.raise(lsn);
        events.reached(lsn);
      },
      refused: (error) => {
        events.refused(error);
      },
      heard: () => {
        this.#heartbeat?.heard();
        events.changed();
      },
      ended: (reason) => {
        this.#ended(reason);
      },
    });
    this.#link = link;
    this.#timer.set(this.#settings.connectTimeout, () => {
      link.drop("the attempt to connect timed out");
    });
  }

  /** A node that cannot catch up is left, since a load balancer may pick a better one. The heartbeat limits the wait. */
  #catchUp(link: Link): void {
    this.failure = "the server has yet to catch up with what this client has seen";
    this.#watermark.reach(link, (error) => {
      if (this.#link !== link) return;
      if (error) {
        link.drop(`the server did not catch up with what this client has seen: ${error.message}`);
        return;
      }
      this.#caughtUp = true;
      this.failure = undefined;
      this.#timer.set(stableAfter, () => (this.#failures = 0));
    });
  }

  #ended(reason: string): void {
    this.failure = reason;
    this.#caughtUp = this.stale = false;
    this.#heartbeat?.stop();
    this.#heartbeat = this.#link = undefined;
    if (!this.#closed) {
      this.#timer.set(backoff(this.#failures++, this.#settings), () => {
        this.#dial();
      });
    }
    this.#events.ended();
    this.#events.changed();
  }
}
