import { describe, expect, test, vi } from "vitest";
import { ErrorCode, type Options } from "../src/index.js";
import { append, pass, start, startLive, track, type FakeSocket } from "./fake.js";

const at = (lsn: string) => ({ version: 1, lsn });
const staleAt = (lsn: string) => ({ ...at(lsn), stale: true });

function report(socket: FakeSocket, standing: object, ...patches: object[]): void {
  socket.deliver({ method: "update", params: { ...standing, patches } });
}

/** Starts a live client that has seen the LSN 1/10, and opens its next socket. */
async function reconnected(options: Options = {}) {
  const started = await startLive(options);
  report(started.socket, at("1/10"));
  started.socket.emit("close");
  return { ...started, socket: await started.open() };
}

/** Shows how a promise stands: "pending", "resolved" or the code of its error. */
function watch(promise: Promise<unknown>): () => Promise<string | number> {
  const outcome = track(promise);
  return async () => {
    await pass();
    return "error" in outcome ? (outcome.error as { code: number }).code : "value" in outcome ? "resolved" : "pending";
  };
}

describe("a stale node", () => {
  test("keeps its rows, and still updates them and takes calls", async () => {
    const { client, socket, sub } = await startLive();
    const heard: string[] = [];
    client.onStatus((status) => heard.push(`client ${status}`));
    sub.onChange(({ status, rows }) => heard.push(`${rows.length} ${status}`));
    report(socket, staleAt("0/1"));
    report(socket, staleAt("0/2"), append("a", 2));
    const query = client.query("q");
    socket.answer(...socket.expect("query"), { ...staleAt("0/2"), rows: [{ n: 1 }] });
    expect(await query).toEqual([{ n: 1 }]);
    report(socket, at("0/3"));
    expect(heard).toEqual(["1 stale", "client stale", "2 stale", "2 live", "client live"]);
  });

  test("shows its first rows", async () => {
    const { client, open } = start();
    const sub = client.subscribe("a");
    const socket = await open();
    socket.grant(socket.expect("subscribe"), { ...staleAt("0/1"), rows: [{ id: 1 }] });
    expect(sub.snapshot).toMatchObject({ status: "stale", rows: [{ id: 1 }] });
    expect(client.status).toBe("stale");
  });

  test("is known by its pings, and only a message with a version clears it", async () => {
    const { client, open } = start();
    const socket = await open();
    await pass(10_000);
    socket.answer(...socket.expect("ping"), staleAt("0/1"));
    const names = client.call("names");
    socket.answer(...socket.expect("names"), { names: [] });
    await names;
    expect(client.status).toBe("stale");
    await pass(10_000);
    socket.answer(...socket.expect("ping"), at("0/1"));
    expect(client.status).toBe("live");
  });

  test("is never shown as live after a reconnect", async () => {
    const { client, socket, sub } = await reconnected();
    const listener = vi.fn();
    client.onStatus(listener);
    socket.answer(...socket.expect("ping"), staleAt("1/10"));
    socket.grant(socket.expect("subscribe"), { ...staleAt("1/10"), patch: [] });
    expect(listener).not.toHaveBeenCalled();
    expect(sub.snapshot.status).toBe("stale");
  });

  test("says nothing of the next node", async () => {
    const { client, socket, open } = await startLive();
    report(socket, staleAt("0/1"));
    socket.emit("close");
    const next = await open();
    next.refuse(...next.expect("ping"), ErrorCode.InvalidParams);
    expect(client.status).toBe("live");
  });
});

describe("a new socket", () => {
  test("sends nothing extra if no LSN was seen", async () => {
    const { client, socket, open } = await startLive();
    report(socket, { version: 2 });
    socket.emit("close");
    (await open()).expect("subscribe");
    expect(client.status).toBe("live");
  });

  test.each([
    [["9/FFFFFFFF", "10/0", "F/0"], "10/0"],
    [["1/F", "1/10", "1/9"], "1/10"],
    [["FFFFFFFF/FFFFFFFE", "FFFFFFFF/FFFFFFFF", "FFFFFFFF/FFFFFFFD"], "FFFFFFFF/FFFFFFFF"],
    [["0/1", "nonsense"], "0/1"],
  ])("after %j waits for %s", async (seen, after) => {
    const { socket, open } = await startLive();
    for (const lsn of seen) report(socket, at(lsn));
    socket.emit("close");
    expect((await open()).expect("ping")[0].params).toEqual({ after });
  });

  test("holds back all but auth until the node has caught up", async () => {
    const { client, socket, sub } = await reconnected({ token: "t" });
    const query = client.query("q");
    const [ping, auth] = socket.expect("ping", "auth");
    socket.answer(auth);
    await pass(1000);
    socket.expect();
    expect([client.status, sub.snapshot.status]).toEqual(["stale", "stale"]);
    socket.answer(ping, at("1/10"));
    const [subscribe, sent] = socket.expect("subscribe", "query");
    socket.grant([subscribe], { ...at("1/10"), patch: [] });
    socket.answer(sent, { ...at("1/10"), rows: [] });
    await query;
    expect([client.status, sub.snapshot.status]).toEqual(["live", "live"]);
  });

  test("remembers the LSN across a change of user", async () => {
    const { client, socket, open } = await startLive();
    report(socket, at("1/10"));
    client.setToken("other");
    socket.emit("close");
    expect((await open()).expect("ping", "auth")[0].params).toEqual({ after: "1/10" });
  });

  test.each([ErrorCode.Unavailable, ErrorCode.Sql])("is dropped on %d, and the backoff grows", async (code) => {
    vi.spyOn(Math, "random").mockReturnValue(1);
    const { socket, open } = await reconnected();
    const pauses = [];
    for (let last = socket; pauses.length < 4; ) {
      const [ping] = last.expect("ping");
      expect(ping.params).toEqual({ after: "1/10" });
      await pass(10_000);
      last.refuse(ping, code);
      expect(last.closed).toBe(true);
      const droppedAt = Date.now();
      last = await open();
      pauses.push(Date.now() - droppedAt);
    }
    expect(pauses).toEqual([500, 1000, 2000, 4000]);
  });

  test("resets the backoff once it has caught up and lasted", async () => {
    const { socket, sockets } = await reconnected();
    vi.spyOn(Math, "random").mockReturnValue(1);
    socket.answer(...socket.expect("ping"), at("1/10"));
    await pass(5000);
    socket.emit("close");
    await pass(250);
    expect(sockets).toHaveLength(3);
  });

  test("forgets an LSN that the server calls invalid", async () => {
    const { socket, sub, open } = await reconnected();
    socket.refuse(...socket.expect("ping"), ErrorCode.InvalidParams);
    socket.grant(socket.expect("subscribe"), { ...at("0/5"), rows: [] });
    expect([socket.closed, sub.snapshot.status]).toEqual([false, "live"]);
    socket.emit("close");
    expect((await open()).expect("ping")[0].params).toEqual({ after: "0/5" });
  });

  test("outlasts the timeouts of connecting and of a ping while it waits", async () => {
    const { client, socket } = await reconnected();
    await pass(30_000);
    const [first, heartbeat] = socket.expect("ping", "ping");
    socket.answer(first, at("1/10"));
    socket.answer(heartbeat, at("1/10"));
    socket.expect("subscribe");
    expect([socket.closed, client.status]).toEqual([false, "live"]);
  });

  test("is dropped if it never answers, and calls say why they were not sent", async () => {
    const { client, socket } = await reconnected();
    const failure = expect(client.query("q")).rejects.toThrow(/yet to catch up.*nothing was sent/);
    await pass(45_000);
    await failure;
    expect(socket.closed).toBe(true);
  });
});

describe("waitFor", () => {
  test("resolves with the write shown, and later nodes must have it", async () => {
    const { client, socket, sub, open } = await startLive();
    const state = watch(client.waitFor("16/b374d848"));
    const [ping] = socket.expect("ping");
    expect(ping.params).toEqual({ after: "16/b374d848" });
    report(socket, at("16/B374D848"), append("a", 2));
    expect(await state()).toBe("pending");
    socket.answer(ping, at("16/B374D900"));
    expect([await state(), sub.snapshot.rows.length]).toEqual(["resolved", 2]);
    socket.emit("close");
    expect((await open()).expect("ping")[0].params).toEqual({ after: "16/B374D900" });
  });

  test("awaits a view that is changing its parameters", async () => {
    const { client, socket, sub } = await startLive();
    sub.setParams([1]);
    await pass();
    sub.setParams([2]);
    const state = watch(client.waitFor("0/1"));
    const [rebind, , ping] = socket.expect("rebind", "cancel", "ping");
    socket.answer(rebind, at("0/0"));
    socket.answer(ping, at("0/1"));
    expect(await state()).toBe("pending");
    socket.answer(...socket.expect("rebind"), at("0/1"));
    expect(await state()).toBe("resolved");
  });

  test("awaits a view that is reloading, even on the next socket", async () => {
    const { client, socket, open } = await startLive();
    const state = watch(client.waitFor("0/1"));
    const [ping] = socket.expect("ping");
    report(socket, at("0/1"), { subscription: "a", patch: [{ op: "remove", path: "/7" }] });
    socket.answer(ping, at("0/1"));
    expect(await state()).toBe("pending");
    socket.emit("close");
    const next = await open();
    next.answer(...next.expect("ping"), at("0/1"));
    expect(await state()).toBe("pending");
    const [subscribe, again] = next.expect("subscribe", "ping");
    next.grant([subscribe]);
    next.answer(again, at("0/1"));
    expect(await state()).toBe("resolved");
  });

  test.each(["", "16", "16/", "/1", "1/2/3", "G/1", "100000000/0", "0/100000000", " 1/2", "1/2\n", 7, null, ["1/2"]])(
    "refuses %j without sending it",
    async (lsn) => {
      const { client, socket } = await startLive();
      expect(await watch(client.waitFor(lsn as string))()).toBe(ErrorCode.InvalidParams);
      socket.expect();
    },
  );

  test("is sent again on the next socket", async () => {
    const { client, socket, open } = await startLive();
    const state = watch(client.waitFor("0/1"));
    socket.emit("close");
    expect(await state()).toBe("pending");
    const next = await open();
    const [subscribe, ping] = next.expect("subscribe", "ping");
    expect(ping.params).toEqual({ after: "0/1" });
    next.grant([subscribe]);
    next.answer(ping, at("0/1"));
    expect(await state()).toBe("resolved");
  });

  test("gives up when no connection comes", async () => {
    const { client, socket } = await startLive();
    const state = watch(client.waitFor("0/1"));
    socket.emit("close");
    await pass(9999);
    expect(await state()).toBe("pending");
    await pass(1);
    expect(await state()).toBe(ErrorCode.NotSent);
  });

  test("gives up when the client is closed", async () => {
    const { client } = await startLive();
    const state = watch(client.waitFor("0/1"));
    client.close();
    expect(await state()).toBe(ErrorCode.NotSent);
    expect(vi.getTimerCount()).toBe(0);
  });

  test.each([ErrorCode.Unavailable, ErrorCode.InvalidParams])("rejects on %d, and changes nothing else", async (code) => {
    const { client, socket, open } = await startLive();
    report(socket, at("1/10"));
    const state = watch(client.waitFor("2/0"));
    socket.refuse(...socket.expect("ping"), code);
    expect([await state(), socket.closed, client.status]).toEqual([code, false, "live"]);
    socket.emit("close");
    expect((await open()).expect("ping")[0].params).toEqual({ after: "1/10" });
  });
});

test("the errors of a replica have names", async () => {
  const { client, socket } = await startLive();
  const state = watch(client.exec("add"));
  socket.refuse(...socket.expect("mutate"), -32006);
  expect(await state()).toBe(ErrorCode.Replica);
  expect(ErrorCode.Unavailable).toBe(-32002);
});

test("a write that the node does not show yet resolves with its LSN", async () => {
  const { client, socket } = await startLive();
  const written = client.exec("add");
  socket.answer(...socket.expect("mutate"), { version: 1, lsn: "1/0", pending: "1/10", changes: 1 });
  expect(await written).toEqual({ changes: 1, rows: [], pending: "1/10" });
});
