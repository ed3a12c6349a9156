// A server of one live page, whose patches and answers a test writes itself.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

const script = readFileSync(join(import.meta.dirname, "../../page/generated/script.js"));

export const id = (name: string): string => name.padEnd(16, "_");

export const region = (n: number, rows: Record<string, string> = {}): string =>
  `<!--[${n}-->${Object.entries(rows).map(([name, html]) => `<!--:${id(name)}-->${html}`).join("")}<!--]-->`;

export class Mock {
  url = "";
  loads = 0;
  /** The Last-Event-ID of each stream so far. */
  readonly cursors: string[] = [];
  readonly streams = new Set<ServerResponse>();
  readonly commands: { body: string; response: ServerResponse }[] = [];
  /** What each stream starts with. */
  greeting = "id: layout.1\ndata: []\n\n";

  patch(...operations: object[]): void {
    for (const stream of this.streams) stream.write(`id: layout.2\ndata: ${JSON.stringify(operations)}\n\n`);
  }
}

/** Serves a body under a strict policy, on a free port. */
export async function mock(t: TestContext, body: string, heartbeat = 15_000): Promise<Mock> {
  const state = new Mock();
  const server = createServer((request, response) => {
    response.setHeader("Content-Security-Policy", "default-src 'self'");
    if (request.method === "POST") {
      void text(request).then((body) => state.commands.push({ body, response }));
    } else if (request.url === "/?freshet-script") {
      response.writeHead(200, { "Content-Type": "text/javascript" }).end(script);
    } else if (request.url !== "/") {
      response.writeHead(200, { "Content-Type": "text/html" }).end();
    } else if (request.headers.accept === "text/event-stream") {
      state.cursors.push(String(request.headers["last-event-id"]));
      state.streams.add(response.on("close", () => state.streams.delete(response)));
      response.writeHead(200, { "Content-Type": "text/event-stream" }).write(state.greeting);
    } else {
      state.loads++;
      const tag = `<script src="?freshet-script" data-cursor="layout.0" data-heartbeat="${heartbeat}" defer></script>`;
      response.writeHead(200, { "Content-Type": "text/html; charset=utf-8" }).end(`<!doctype html><body><main>${body}</main>${tag}</body>`);
    }
  });
  server.on("upgrade", (_, socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  state.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return state;
}
