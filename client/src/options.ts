import { ErrorCode, FreshetError } from "./errors.js";
import type { Token } from "./types.js";

/** The part of a WebSocket that the client uses. Those of browsers and of the `ws` package both fit. */
export interface Socket {
  addEventListener(type: "open" | "error", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "close", listener: (event: { code: number }) => void): void;
  send(message: string): void;
  close(): void;
  terminate?(): void;
}

/** A WebSocket class, such as the browser's or that of the `ws` package. */
export type SocketConstructor = new (url: string) => Socket;

/** Times are in milliseconds. */
interface Tuning {
  /** The longest pause before the first retry. It doubles with each failure. */
  minRetryDelay: number;
  /** The pause at which the doubling stops. */
  maxRetryDelay: number;
  /** How long opening a socket may take, and so may the token function. */
  connectTimeout: number;
  /** How long a call waits for a connection. A mutation waits so long only for the first, or for a passing refusal to end. */
  sendTimeout: number;
  /** The silence after which the client pings. */
  pingInterval: number;
  /** How long a ping may go unanswered before rows are stale. */
  pingTimeout: number;
  /** How long a ping may wait behind a slow request before the socket is dropped. */
  busyTimeout: number;
  /** How long before a token expires the token function is called. */
  renewBefore: number;
  /** The server's limit on the size of a message. */
  maxMessageBytes: number;
}

/** What `connect` takes. Each has a default, and times are in milliseconds. */
export type Options = { [Name in keyof Tuning]?: Tuning[Name] | undefined } & {
  /** Who the user is. The default is nobody. */
  token?: Token | undefined;
  /** Needed where there is no global one, as in Node 20. */
  WebSocket?: SocketConstructor | undefined;
  /** Has the browser ask before it leaves a page whose mutations have yet to reach the server. The default is true. */
  warnOnLeave?: boolean | undefined;
};

/** Options that have been checked, with their defaults filled in. */
export type Settings = Readonly<Tuning & { WebSocket: SocketConstructor; warnOnLeave: boolean }>;

/** Beyond this, setTimeout fires at once. */
export const longestTimer = 2 ** 31 - 1;

const defaults: Tuning = {
  minRetryDelay: 250,
  maxRetryDelay: 10_000,
  connectTimeout: 10_000,
  sendTimeout: 10_000,
  pingInterval: 10_000,
  pingTimeout: 5_000,
  busyTimeout: 35_000,
  renewBefore: 30_000,
  maxMessageBytes: 1 << 20,
};

/** Checks the options and fills in their defaults. It throws an error with the code Setup. */
export function resolveOptions(options: Options): Settings {
  const WebSocket = options.WebSocket ?? (globalThis as { WebSocket?: SocketConstructor }).WebSocket;
  if (typeof WebSocket !== "function") {
    throw new FreshetError(
      ErrorCode.Setup,
      'there is no global WebSocket here: import WebSocket from "ws", and call connect(url, { WebSocket })',
    );
  }
  const settings = { ...defaults, WebSocket, warnOnLeave: options.warnOnLeave ?? true };
  for (const name of Object.keys(defaults) as (keyof Tuning)[]) {
    const value = options[name] ?? defaults[name];
    if (!(value > 0)) throw new FreshetError(ErrorCode.Setup, `the option ${name} is ${value}: give a positive number`);
    settings[name] = Math.min(value, longestTimer);
  }
  return settings;
}
