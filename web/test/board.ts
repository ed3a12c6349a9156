// A real page.Handler, behind a network that a test can delay and break.
import { once } from "node:events";
import { createServer, type IncomingMessage, request } from "node:http";
import { type AddressInfo, connect } from "node:net";
import type { Duplex } from "node:stream";
import type { TestContext } from "node:test";
import type { Page } from "playwright-core";
import { eventually, open } from "./browser.ts";
import { expectStatus } from "./live.ts";
import { type Server, startBoard } from "./server.ts";

type Kind = "load" | "stream" | "command" | "answer";

export class Board {
  url = "";
  /** How many of each kind have reached the network. */
  readonly counts: Record<Kind, number> = { load: 0, stream: 0, command: 0, answer: 0 };
  /** The connections of the kinds in here are closed, and not passed on. */
  readonly dropped = new Set<Kind>();
  /** The path and query of each request, those for sockets included. */
  readonly requested: string[] = [];
  /** What streams have carried to browsers. */
  streamed = "";
  webSockets = true;
  private readonly gates = new Map<Kind, Promise<void>>();
  private readonly streams = new Set<Duplex>();

  constructor(readonly server: Server) {}

  /** Delays all of a kind that arrive before the next hold, until what it returns is called. */
  hold(kind: Kind): () => void {
    let release = (): void => undefined;
    this.gates.set(kind, new Promise((resolve) => (release = resolve)));
    return release;
  }

  cutStreams(): void {
    this.dropped.add("stream");
    for (const stream of this.streams) stream.destroy();
  }

  /** Runs a command as another browser would. */
  async post(fields: Record<string, string>): Promise<void> {
    const response = await fetch(this.server.url, { method: "POST", headers: { "Freshet-Script": "1" }, body: new URLSearchParams(fields) });
    if (response.status !== 204) throw new Error(await response.text());
  }

  expectLog(...commands: string[]): Promise<void> {
    return eventually(async (): Promise<unknown> => (await fetch(`${this.server.url}/log`)).json(), commands);
  }

  async listen(t: TestContext): Promise<void> {
    const proxy = createServer((incoming, response) => {
      const { method, headers, socket, url = "" } = incoming;
      this.requested.push(url);
      const kind = method === "POST" ? "command" : headers.accept === "text/event-stream" ? "stream" : "load";
      const forward = (): void => {
        const outgoing = request(this.server.url + url, { method, headers, agent: false }, (answer) => {
          const reply = (): void => {
            answer.on("error", () => socket.destroy()).pipe(response.writeHead(answer.statusCode ?? 0, { ...answer.headers, connection: "close" }));
            if (kind === "stream") this.watch(answer, socket);
          };
          if (kind === "command") this.pass("answer", socket, reply);
          else reply();
        });
        incoming.pipe(outgoing.on("error", () => socket.destroy()));
        socket.on("close", () => outgoing.destroy());
      };
      if (url.includes("freshet-script")) forward();
      else this.pass(kind, socket, forward);
    });
    proxy.on("upgrade", (incoming: IncomingMessage, socket: Duplex) => this.upgrade(incoming, socket.on("error", () => socket.destroy())));
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      this.cutStreams();
      proxy.close().closeAllConnections();
    });
    this.url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/`;
  }

  private upgrade({ url = "", headers }: IncomingMessage, socket: Duplex): void {
    this.requested.push(url);
    if (!this.webSockets) {
      socket.end("HTTP/1.1 400 Bad Request\r\n\r\n");
      return;
    }
    this.streams.add(socket);
    this.pass("stream", socket, () => {
      const upstream = connect(Number(new URL(this.server.url).port), "127.0.0.1");
      upstream.write(`GET ${url} HTTP/1.1\r\n${Object.entries(headers).map(([name, value]) => `${name}: ${String(value)}\r\n`).join("")}\r\n`);
      socket.pipe(upstream.on("error", () => socket.destroy())).pipe(socket.on("close", () => upstream.destroy()));
      this.watch(upstream, socket);
    });
  }

  private watch(from: NodeJS.ReadableStream, to: Duplex): void {
    this.streams.add(to);
    from.on("data", (chunk) => (this.streamed += String(chunk)));
  }

  private pass(kind: Kind, socket: Duplex, proceed: () => void): void {
    this.counts[kind]++;
    void Promise.resolve(this.gates.get(kind)).then(() => {
      if (this.dropped.has(kind)) socket.destroy();
      if (!socket.destroyed) proceed();
    });
  }
}

export async function serveBoard(t: TestContext, items = 3, ...flags: string[]): Promise<Board> {
  const board = new Board(await startBoard(t, "--items", String(items), ...flags));
  await board.listen(t);
  return board;
}

export async function openBoard(t: TestContext, items?: number, expected?: RegExp, ...flags: string[]): Promise<{ board: Board; page: Page }> {
  const board = await serveBoard(t, items, ...flags);
  const page = await open(t, board.url, expected);
  await expectStatus(page, "live");
  return { board, page };
}

export const expectTitles = (page: Page, ...titles: string[]): Promise<void> =>
  eventually(() => page.getByLabel("Title").evaluateAll((fields: HTMLInputElement[]) => fields.map(({ defaultValue }) => defaultValue)), titles);

export const scrollOf = (page: Page): Promise<number> => page.evaluate(() => Math.round(scrollY));

/** Waits until what the browser does about a change, such as to scroll, is done. */
export const painted = (page: Page): Promise<unknown> => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
