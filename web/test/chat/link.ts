// A slow and unreliable network between a browser and a server.
import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

/** In milliseconds, each way. */
const delay = 300;

export interface Link {
  url: string;
  /** Lets nothing through to one side, until the function that it returns is called. */
  hold(towards: "server" | "browser"): () => void;
  /** Breaks every connection, and loses what is on its way. */
  cut(): void;
}

/** Starts a proxy on loopback, for the length of a test. */
export async function slowLink(t: TestContext, target: string): Promise<Link> {
  const sockets = new Set<Socket>();
  const gates = { server: Promise.resolve(), browser: Promise.resolve() };

  function carry(from: Socket, to: Socket, towards: keyof typeof gates): void {
    let queue = Promise.resolve();
    function later(deliver: () => unknown): void {
      const due = sleep(delay);
      queue = queue.then(() => due).then(() => gates[towards]).then(() => void deliver());
    }
    sockets.add(from.setNoDelay());
    from.on("data", (chunk) => later(() => to.write(chunk)));
    from.on("error", () => to.destroy());
    from.on("close", () => later(() => to.end()));
  }

  const proxy = createServer((browser) => {
    const server = connect(Number(new URL(target).port), "127.0.0.1");
    carry(browser, server, "server");
    carry(server, browser, "browser");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");

  function cut(): void {
    for (const socket of sockets) socket.destroy();
    sockets.clear();
  }
  function hold(towards: keyof typeof gates): () => void {
    let release = (): void => undefined;
    gates[towards] = new Promise((resolve) => (release = resolve));
    return release;
  }
  t.after(() => {
    proxy.close();
    cut();
  });
  return { url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`, hold, cut };
}
