import { onTestFinished, vi } from "vitest";
import { connect, type Options, type Socket } from "../src/index.js";

export interface Sent {
  id: number;
  method: string;
  params: Record<string, unknown>;
}

type Listener = (event: { data: unknown; code: number }) => void;

/** A socket whose other end is the test. */
export class FakeSocket implements Socket {
  readonly frames: string[] = [];
  readonly url: string;
  closed = false;
  readonly #listeners: [string, Listener][] = [];
  #taken = 0;

  constructor(url: string) {
    this.url = url;
  }

  addEventListener(type: string, listener: Listener): void {
    this.#listeners.push([type, listener]);
  }

  send(frame: string): void {
    this.frames.push(frame);
  }

  close(): void {
    this.closed = true;
  }

  emit(type: "open" | "error" | "close" | "message", event: { data?: unknown; code?: number } = {}): void {
    for (const [wanted, listener] of this.#listeners) if (wanted === type) listener({ data: "", code: 1006, ...event });
  }

  /** Returns the requests sent since it was last called. */
  take(): Sent[] {
    const frames = this.frames.slice(this.#taken);
    this.#taken = this.frames.length;
    return frames.flatMap((frame) => JSON.parse(frame) as Sent | Sent[]);
  }

  /** Is `take`, and fails unless the requests have exactly these methods. */
  expect<M extends string[]>(...methods: M): { [I in keyof M]: Sent } {
    const sent = this.take();
    const got = sent.map(({ method }) => method).join();
    if (got !== methods.join()) throw new Error(`the client sent [${got}], not [${methods.join()}]`);
    return sent as { [I in keyof M]: Sent };
  }

  deliver(message: unknown): void {
    this.emit("message", { data: JSON.stringify(message) });
  }

  answer({ id }: Sent, result: object = {}): void {
    this.deliver({ id, result });
  }

  refuse({ id }: Sent, code: number, message = "refused"): void {
    this.deliver({ id, error: { code, message } });
  }

  /** Answers subscribes in one frame. Each is named after its statement. */
  grant(requests: Sent[], result: object = { rows: [{ id: 1 }] }): void {
    this.deliver(
      requests.map(({ id, params }) => ({ id, result: { subscription: params.name, columns: ["id"], cursor: "c1", ...result } })),
    );
  }

  update(...patches: object[]): void {
    this.deliver({ method: "update", params: { patches } });
  }

  /** Sends the update that shows a mutation. */
  show({ params }: Sent, ...patches: object[]): void {
    this.deliver({ method: "update", params: { patches, mutation: params.number } });
  }
}

/** Lets time pass, and promises settle. */
export async function pass(milliseconds = 0): Promise<void> {
  await vi.advanceTimersByTimeAsync(milliseconds);
}

/** Starts a client on fake sockets and a fake clock. */
export function start(options: Options = {}, url = "http://server.test") {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  const sockets: FakeSocket[] = [];
  class Recorded extends FakeSocket {
    constructor(address: string) {
      super(address);
      sockets.push(this);
    }
  }
  const client = connect(url, { WebSocket: Recorded, ...options });
  onTestFinished(() => {
    client.close();
    vi.useRealTimers();
  });

  /** Waits for an attempt to connect, and lets it succeed. */
  let opened = 0;
  async function open(): Promise<FakeSocket> {
    while (sockets.length === opened) await vi.advanceTimersToNextTimerAsync();
    opened = sockets.length;
    const socket = sockets[opened - 1] as FakeSocket;
    socket.emit("open");
    await pass();
    return socket;
  }
  return { client, sockets, open };
}

/** Starts a client with a live subscription "a", whose rows are [{id: 1}]. */
export async function startLive(options: Options = {}, expires?: number) {
  const started = start(options);
  const sub = started.client.subscribe("a");
  const socket = await started.open();
  if (options.token) socket.answer(...socket.expect("auth"), { expires: expires === undefined ? null : Date.now() + expires });
  socket.grant(socket.expect("subscribe"));
  return { ...started, socket, sub };
}

/** An entry of an update that appends a row. */
export function append(subscription: string, id: number): object {
  return { subscription, patch: [{ op: "add", path: "/-", value: { id } }], cursor: `c${id}` };
}

/** Returns an object that comes to hold a promise's value, or its error. */
export function track(promise: Promise<unknown>): { value?: unknown; error?: unknown } {
  const outcome: { value?: unknown; error?: unknown } = {};
  promise.then(
    (value) => (outcome.value = value),
    (error: unknown) => (outcome.error = error),
  );
  return outcome;
}
