import { describe, expect, test, vi } from "vitest";
import { connect, ErrorCode } from "../src/index.js";
import { append, FakeSocket, pass, start, startLive } from "./fake.js";

function fakeBrowser() {
  const window = new EventTarget();
  const document = Object.assign(new EventTarget(), { visibilityState: "visible" });
  vi.stubGlobal("addEventListener", window.addEventListener.bind(window));
  vi.stubGlobal("removeEventListener", window.removeEventListener.bind(window));
  vi.stubGlobal("document", document);
  return {
    online: () => window.dispatchEvent(new Event("online")),
    visible: () => document.dispatchEvent(new Event("visibilitychange")),
  };
}

describe("setup", () => {
  test.each([
    ["http://host.test", "ws://host.test/v1/ws"],
    ["https://host.test/prefix/#x", "wss://host.test/prefix/v1/ws"],
    ["ws://host.test:81/prefix?k=v", "ws://host.test:81/prefix/v1/ws?k=v"],
    ["/", "wss://page.test/v1/ws"],
    [".", "wss://page.test/app/v1/ws"],
  ])("%s leads to %s", (address, want) => {
    vi.stubGlobal("location", { href: "https://page.test/app/inspector?q=1" });
    expect(start({}, address).sockets[0]?.url).toBe(want);
  });

  test("mistakes are named", () => {
    vi.stubGlobal("WebSocket", undefined);
    expect(() => connect("http://host.test")).toThrow(/no global WebSocket.*"ws"/);
    expect(() => connect("host.test:7420", { WebSocket: FakeSocket })).toThrow(/start it with http/);
    expect(() => connect("/", { WebSocket: FakeSocket })).toThrow(/start it with http/);
    expect(() => connect("ws://host.test", { WebSocket: FakeSocket, pingInterval: NaN })).toThrow(/pingInterval/);
  });
});

describe("reconnecting", () => {
  test.each([
    [0, [125, 250, 500, 1000, 2000, 4000, 5000, 5000]],
    [1, [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]],
  ])("backs off, with the jitter at %d", async (random, want) => {
    vi.spyOn(Math, "random").mockReturnValue(random);
    const { socket, open } = await startLive();
    const pauses = [];
    for (let last = socket; pauses.length < want.length; ) {
      const closedAt = Date.now();
      last.emit("close");
      last = await open();
      pauses.push(Date.now() - closedAt);
    }
    expect(pauses).toEqual(want);
  });

  test("a link that lasts resets the backoff", async () => {
    const { open, sockets } = start();
    for (let i = 0; i < 5; i++) (await open()).emit("close");
    const socket = await open();
    await pass(5000);
    socket.emit("close");
    await pass(250);
    expect(sockets).toHaveLength(7);
  });

  test("an attempt that hangs is given up, and its late events are ignored", async () => {
    const { client, sockets } = start();
    await pass(10_250);
    sockets[0]?.emit("open");
    expect(sockets.map((socket) => socket.closed)).toEqual([true, false]);
    expect(client.status).toBe("connecting");
  });

  test.each(["online", "visible"] as const)("%s reconnects at once, until the client is closed", async (event) => {
    const browser = fakeBrowser();
    const { client, socket, sockets } = await startLive();
    socket.emit("close");
    browser[event]();
    expect(sockets).toHaveLength(2);
    client.close();
    browser[event]();
    expect(sockets).toHaveLength(2);
  });

  test("authenticates, then resumes everything in one batch", async () => {
    const { client, socket, sub, open } = await startLive({ token: "t" });
    const other = client.subscribe("b");
    await pass();
    socket.grant(socket.expect("subscribe"));
    socket.update(append("a", 2));
    const before = sub.snapshot.rows;
    socket.emit("close");
    expect([client.status, sub.snapshot.status]).toEqual(["stale", "stale"]);
    expect(sub.snapshot.rows).toBe(before);

    const next = await open();
    next.answer(...next.expect("auth"));
    const subscribes = next.expect("subscribe", "subscribe");
    expect(next.frames).toHaveLength(2);
    expect(subscribes.map(({ params }) => params.cursor)).toEqual(["c2", "c1"]);
    expect(sub.snapshot.status).toBe("stale");
    next.grant(subscribes, { patch: [] });
    expect([sub.snapshot.status, other.snapshot.status]).toEqual(["live", "live"]);
    expect(sub.snapshot.rows).toBe(before);
  });

  test("a batch over the limit is split, and still goes live as one", async () => {
    const { client, open } = start();
    const subs = ["a", "b", "c"].map((name) => client.subscribe(name, ["é".repeat(200_000)]));
    const socket = await open();
    expect(socket.frames.map((frame) => Buffer.byteLength(frame) <= 1 << 20)).toEqual([true, true]);
    const [a, b, c] = socket.expect("subscribe", "subscribe", "subscribe");
    socket.grant([a, b]);
    socket.update(append("a", 2));
    expect(subs.map((sub) => sub.snapshot.status)).toEqual(["connecting", "connecting", "connecting"]);
    socket.grant([c]);
    expect(subs.map((sub) => sub.snapshot.rows.length)).toEqual([2, 1, 1]);
  });

  test("a request that the server finds too big fails alone", async () => {
    const { client, open } = start();
    const big = client.subscribe("big", ["x".repeat(5000)]);
    client.subscribe("a");
    (await open()).emit("close", { code: 1009 });
    (await open()).emit("close", { code: 1009 });
    const socket = await open();
    expect(socket.take().map(({ params }) => params.name)).toEqual(["a"]);
    expect(big.snapshot.error?.code).toBe(ErrorCode.Limit);
  });

  test("an error with no id fails the oldest frame", async () => {
    const { client, socket } = await startLive();
    const [first, second] = [client.query("q"), client.query("q")];
    socket.deliver({ id: null, error: { code: -32700, message: "parse error" } });
    socket.answer(socket.expect("query", "query")[1], { rows: [] });
    await expect(first).rejects.toThrow("parse error");
    expect(await second).toEqual([]);
  });

  test.each(["{", "7", '{"method":"update"}', '{"id":1}'])("the frame %s ends the link", async (data) => {
    const { socket, sub } = await startLive();
    socket.emit("message", { data });
    expect([socket.closed, sub.snapshot.status]).toEqual([true, "stale"]);
  });

  test("close leaves no timer, and nothing live", async () => {
    const { client, socket, sub } = await startLive({ token: () => "t" }, 60_000);
    client.close();
    const late = client.subscribe("b");
    await expect(client.query("q")).rejects.toThrow("the client is closed");
    expect([socket.closed, client.status, sub.snapshot.status, late.snapshot.status]).toEqual([true, "stale", "stale", "error"]);
    expect(vi.getTimerCount()).toBe(0);
  });
});

describe("heartbeat", () => {
  test("pings only after silence", async () => {
    const { socket, sub } = await startLive();
    await pass(9000);
    socket.update(append("a", 2));
    for (let i = 0; i < 3; i++) {
      await pass(9999);
      socket.expect();
      await pass(1);
      socket.answer(...socket.expect("ping"));
    }
    expect(sub.snapshot.status).toBe("live");
  });

  test("an unanswered ping drops the socket", async () => {
    const { socket, sockets, sub } = await startLive();
    await pass(14_999);
    expect(sub.snapshot.status).toBe("live");
    await pass(1);
    expect([sub.snapshot.status, socket.closed]).toEqual(["stale", true]);
    await pass(250);
    expect(sockets).toHaveLength(2);
  });

  test("behind a slow exec it is stale, and recovers on the same socket", async () => {
    const { client, socket, sub } = await startLive();
    const write = client.exec("slow");
    await pass(44_000);
    expect([sub.snapshot.status, socket.closed]).toEqual(["stale", false]);
    const [exec, ping] = socket.expect("mutate", "ping");
    socket.update(append("a", 2));
    socket.answer(exec, { changes: 1 });
    await write;
    expect(sub.snapshot).toMatchObject({ status: "stale", rows: [{ id: 1 }, { id: 2 }] });
    socket.answer(ping);
    await pass(9000);
    expect([sub.snapshot.status, socket.closed]).toEqual(["live", false]);
  });

  test("the patience with a slow request ends", async () => {
    const { client, socket } = await startLive();
    client.subscribe("slow");
    await pass(44_999);
    expect(socket.closed).toBe(false);
    await pass(1);
    expect(socket.closed).toBe(true);
  });

  test("a failed ping is stale until one succeeds", async () => {
    const { socket, sub } = await startLive();
    await pass(10_000);
    socket.refuse(...socket.expect("ping"), ErrorCode.Sql);
    expect(sub.snapshot.status).toBe("stale");
    await pass(5000);
    socket.answer(...socket.expect("ping"));
    expect(sub.snapshot.status).toBe("live");
  });

  test.each(["the tab", "a late timer"])("when %s reveals a sleep, it is stale until a ping is answered", async (witness) => {
    const browser = fakeBrowser();
    const { socket, sub } = await startLive();
    vi.setSystemTime(Date.now() + 3_600_000);
    if (witness === "the tab") browser.visible();
    else await pass(10_000);
    expect(sub.snapshot.status).toBe("stale");
    socket.answer(...socket.expect("ping"));
    expect(sub.snapshot.status).toBe("live");
  });
});
