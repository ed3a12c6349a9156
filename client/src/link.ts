import { ErrorCode, FreshetError, messageOf, outcomeUnknown } from "./errors.js";
import { decodeFrame, type Answer, type Message, type Standing, type Update } from "./message.js";
import type { Socket } from "./options.js";

/** A call of one method of the protocol. */
export interface Request {
  method: string;
  /** An encoded JSON object. */
  params: string;
  /** Is set once it has been sent. */
  id?: number;
  /** Is called exactly once, and in step with updates, which a promise would not be. */
  done(answer: Answer): void;
}

/** What a Link tells its owner. */
export interface LinkEvents {
  opened(): void;
  updated(update: Update): void;
  /** The server has said whose cookie the socket has. */
  identified(user: string): void;
  /** Precedes the update or the answer that it came with. */
  reported(standing: Standing): void;
  /** A whole frame has been handled. */
  heard(): void;
  /** The server answered a request with an error. */
  refused(error: FreshetError): void;
  ended(reason: string): void;
}

/** Links share these, and lower them if the server proves stricter. */
export interface Limits {
  requestBytes: number;
  batchBytes: number;
  batchLength: number;
}

/** Requests that go in one message. `bytes` leaves out the punctuation. */
interface Frame {
  texts: string[];
  ids: number[];
  bytes: number;
}

const closeTooBig = 1009;
const utf8 = new TextEncoder();

/** Counts the brackets and commas around that many requests. */
function punctuation(requests: number): number {
  return requests > 1 ? requests + 1 : 0;
}

/** JSON-RPC on one socket, for as long as that lasts. */
export class Link {
  readonly #socket: Socket;
  readonly #limits: Limits;
  readonly #events: LinkEvents;
  readonly #pending = new Map<number, { request: Request; frameIds: number[] }>();
  #state: "opening" | "open" | "ended" = "opening";
  #lastId = 0;
  #largestFrame = 0;

  constructor(socket: Socket, limits: Limits, events: LinkEvents) {
    this.#socket = socket;
    this.#limits = limits;
    this.#events = events;
    socket.addEventListener("open", () => {
      if (this.#state !== "opening") return;
      this.#state = "open";
      events.opened();
    });
    socket.addEventListener("message", ({ data }) => {
      if (this.#state === "open") this.#receive(data);
    });
    socket.addEventListener("error", () => {
      // Once it is open, a close event follows and says more.
      if (this.#state === "opening") this.drop("the server could not be reached, or refused the connection");
    });
    socket.addEventListener("close", ({ code }) => {
      if (code === closeTooBig && this.#largestFrame > 0) {
        limits.requestBytes = Math.min(limits.requestBytes, this.#largestFrame - 1);
        limits.batchBytes = Math.min(limits.batchBytes, this.#largestFrame / 2);
      }
      this.#end(code === closeTooBig ? "the server found a message too big" : `the socket closed with code ${code}`);
    });
  }

  /** Whether a request has yet to be answered. */
  get busy(): boolean {
    return this.#pending.size > 0;
  }

  /** Sends the requests in order, in as few batches as fit. One that is too big by itself fails here. */
  send(requests: readonly Request[]): void {
    const { requestBytes, batchBytes, batchLength } = this.#limits;
    let frame: Frame = { texts: [], ids: [], bytes: 0 };
    for (const request of requests) {
      const id = (request.id = ++this.#lastId);
      const text = `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(request.method)},"params":${request.params}}`;
      const bytes = utf8.encode(text).length;
      if (bytes > requestBytes) {
        const message = `the request has ${bytes} bytes, over the limit of ${requestBytes}: nothing was sent`;
        request.done(new FreshetError(ErrorCode.Limit, message));
        continue;
      }
      if (frame.ids.length >= batchLength || frame.bytes + bytes + punctuation(frame.ids.length + 1) > batchBytes) {
        this.#sendFrame(frame);
        frame = { texts: [], ids: [], bytes: 0 };
      }
      frame.texts.push(text);
      frame.ids.push(id);
      frame.bytes += bytes;
      this.#pending.set(id, { request, frameIds: frame.ids });
    }
    this.#sendFrame(frame);
  }

  /** Ends the link politely. */
  close(reason: string): void {
    this.#socket.close();
    this.#end(reason);
  }

  /** Ends the link without waiting for a peer that may be gone. */
  drop(reason: string): void {
    this.#end(reason);
    if (this.#socket.terminate) this.#socket.terminate();
    else this.#socket.close();
  }

  #sendFrame({ texts, bytes }: Frame): void {
    if (texts.length === 0) return;
    this.#largestFrame = Math.max(this.#largestFrame, bytes + punctuation(texts.length));
    this.#socket.send(texts.length > 1 ? `[${texts.join()}]` : texts.join());
  }

  #receive(data: unknown): void {
    let messages: Message[];
    try {
      messages = decodeFrame(data);
    } catch (error) {
      this.drop(`a message from the server was unusable: ${messageOf(error)}`);
      return;
    }
    for (const message of messages) {
      if ("patches" in message) this.#events.updated(message);
      else if ("user" in message) this.#events.identified(message.user);
      else if ("standing" in message) this.#events.reported(message.standing);
      else if ("frameError" in message) this.#frameRefused(message.frameError);
      else this.#answer(message.id, message.answer);
    }
    if (this.#state === "open") this.#events.heard();
  }

  #answer(id: number, answer: Answer): void {
    const request = this.#take(id);
    if (!request) return;
    if (request.method !== "auth" && answer instanceof FreshetError) this.#events.refused(answer);
    request.done(answer);
  }

  /** Frames are answered in order, so an error with no id is about the oldest. None of its requests has run. */
  #frameRefused(error: FreshetError): void {
    const [oldest] = this.#pending.values();
    const ids = oldest?.frameIds ?? [];
    if (error.code === ErrorCode.Limit && ids.length > 1) {
      this.#limits.batchLength = Math.min(this.#limits.batchLength, Math.ceil(ids.length / 2));
      this.send(ids.flatMap((id) => this.#take(id) ?? []));
    } else {
      for (const id of ids) this.#answer(id, error);
    }
  }

  #take(id: number): Request | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    return pending?.request;
  }

  #end(reason: string): void {
    if (this.#state === "ended") return;
    this.#state = "ended";
    this.#events.ended(reason);
    for (const { request } of this.#pending.values()) {
      request.done(outcomeUnknown(`${request.method} was sent, but before its answer ${reason}`));
    }
    this.#pending.clear();
  }
}
