import { describe, expect, test, vi } from "vitest";
import { ErrorCode } from "../src/index.js";
import { append, pass, start, startLive } from "./fake.js";

describe("updates", () => {
  test("all snapshots change before any listener runs, and one that throws harms nothing", async () => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => undefined);
    const { client, socket, sub } = await startLive();
    const other = client.subscribe("b");
    await pass();
    socket.grant(socket.expect("subscribe"));
    const seen: number[][] = [];
    for (const each of [sub, other]) {
      each.onChange(() => {
        throw new Error("broken");
      });
      each.onChange(() => seen.push([sub.snapshot.rows.length, other.snapshot.rows.length]));
    }
    socket.update(append("a", 2), append("b", 2));
    expect(seen).toEqual([[2, 2], [2, 2]]);
    expect(logged).toHaveBeenCalledTimes(2);
  });

  test("a listener is not called once it is removed, or its subscription closed", async () => {
    const { socket, sub } = await startLive();
    const listener = vi.fn();
    sub.onChange(listener)();
    sub.onChange(() => sub.close());
    sub.onChange(listener);
    socket.update(append("a", 2));
    await pass();
    expect(listener).not.toHaveBeenCalled();
    expect(sub.snapshot.status).toBe("stale");
    socket.expect("unsubscribe");
  });

  test("a patch that does not apply leads to a fresh subscribe", async () => {
    const { socket, sub } = await startLive();
    const { rows } = sub.snapshot;
    socket.update({ subscription: "a", patch: [{ op: "remove", path: "/0" }, { op: "remove", path: "/0" }], cursor: "c2" });
    socket.update(append("a", 3));
    expect(sub.snapshot).toMatchObject({ status: "stale", rows: [{ id: 1 }] });
    const [, subscribe] = socket.expect("unsubscribe", "subscribe");
    expect(subscribe.params).toEqual({ name: "a" });
    socket.grant([subscribe]);
    expect(sub.snapshot.status).toBe("live");
    expect(sub.snapshot.rows).toBe(rows);
  });

  test("so does a resume that does not apply, but not for ever", async () => {
    const { socket, sub, open } = await startLive();
    socket.emit("close");
    const next = await open();
    const bad = { patch: [{ op: "remove", path: "/9" }] };
    next.grant(next.expect("subscribe"), bad);
    next.grant([next.expect("unsubscribe", "subscribe")[1]], bad);
    next.expect("unsubscribe");
    expect(sub.snapshot.error?.code).toBe(ErrorCode.Protocol);
  });

  test("an error hides the rows until the next patch", async () => {
    const { socket, sub } = await startLive();
    const [row] = sub.snapshot.rows;
    socket.update({ subscription: "a", error: { code: -32000, message: "no such table", data: { line: 2, column: 3 } } });
    expect(sub.snapshot).toMatchObject({ status: "error", rows: [], error: { code: -32000, line: 2, column: 3 } });
    socket.update({ subscription: "a", patch: [{ op: "replace", path: "", value: [{ id: 0 }, { id: 1 }] }] });
    expect(sub.snapshot).toEqual({ status: "live", rows: [{ id: 0 }, { id: 1 }], columns: ["id"] });
    expect(sub.snapshot.rows[1]).toBe(row);
  });

  test("a forbidden subscribe is tried again only after a reconnect", async () => {
    const { client, open } = start();
    const sub = client.subscribe("a");
    const socket = await open();
    socket.refuse(...socket.expect("subscribe"), ErrorCode.Forbidden);
    await pass(5000);
    socket.expect();
    expect(sub.snapshot.status).toBe("error");
    socket.emit("close");
    const next = await open();
    next.grant(next.expect("subscribe"));
    expect(sub.snapshot.status).toBe("live");
  });

  test("a refusal that may pass is tried again, and stays on show meanwhile", async () => {
    const { client, open } = start({ minRetryDelay: 100, maxRetryDelay: 400 });
    const sub = client.subscribe("a");
    const socket = await open();
    for (const longest of [100, 200, 400, 400]) {
      socket.refuse(...socket.expect("subscribe"), ErrorCode.Sql, "no such table: t");
      await pass(longest / 2 - 1);
      socket.expect();
      await vi.advanceTimersToNextTimerAsync();
      expect(sub.snapshot.status).toBe("error");
    }
    socket.grant(socket.expect("subscribe"));
    expect(sub.snapshot.status).toBe("live");
  });

  test("a retry waits as long as the server says, or ten times what the refusal took, and ends with the subscription", async () => {
    const { client, open } = start({ pingInterval: 1e6 });
    const sub = client.subscribe("a");
    const socket = await open();
    const error = { code: ErrorCode.Limit, message: "too many", data: { retryAfter: 3000 } };
    socket.deliver({ id: socket.expect("subscribe")[0].id, error });
    expect(sub.snapshot).toMatchObject({ error: { retryAfter: 3000 } });
    await pass(2999);
    socket.expect();
    await pass(1001);
    socket.refuse(...socket.expect("subscribe"), ErrorCode.Sql);
    await pass(9999);
    socket.expect();
    await pass(1);
    socket.refuse(...socket.expect("subscribe"), ErrorCode.Sql);
    sub.close();
    await pass(60_000);
    socket.expect();
  });

  test("one whose parameters change before its answer is cancelled, and asked again", async () => {
    const { client, open } = start();
    const sub = client.subscribe("a", [1]);
    const socket = await open();
    const [slow] = socket.expect("subscribe");
    sub.setParams([2]);
    await pass();
    expect(socket.expect("cancel")[0].params).toEqual({ id: slow.id });
    socket.refuse(slow, ErrorCode.Cancelled);
    expect(sub.snapshot.status).toBe("connecting");
    expect(socket.expect("subscribe")[0].params).toEqual({ name: "a", params: [2] });
  });

  test("a cancelled rebind leaves the old parameters", async () => {
    const { socket, sub } = await startLive();
    sub.setParams([1]);
    await pass();
    sub.setParams([2]);
    sub.setParams([1]);
    await pass();
    socket.refuse(socket.expect("rebind", "cancel")[0], ErrorCode.Cancelled);
    expect(sub.snapshot.status).toBe("stale");
    socket.answer(...socket.expect("rebind"));
    expect(sub.snapshot.status).toBe("live");
  });

  test("one closed before its answer is cancelled, and unsubscribed if that comes too late", async () => {
    const { client, open } = start();
    const sub = client.subscribe("a");
    const socket = await open();
    sub.close();
    socket.grant(socket.expect("subscribe"));
    expect(socket.expect("cancel", "unsubscribe")[1].params).toEqual({ subscription: "a" });
  });
});

describe("setParams", () => {
  test("is stale until the last of several changes has arrived", async () => {
    const { socket, sub, open } = await startLive();
    const seen: string[] = [];
    sub.onChange(({ status, rows }) => seen.push(`${status} ${rows.length}`));
    sub.setParams([1]);
    expect(sub.snapshot.status).toBe("stale");
    await pass();
    sub.setParams([2]);
    sub.setParams([3]);
    socket.update(append("a", 2));
    socket.answer(socket.expect("rebind", "cancel")[0], { cursor: "c2" });
    const [rebind] = socket.expect("rebind");
    expect(rebind.params).toEqual({ subscription: "a", params: [3] });
    socket.answer(rebind, { cursor: "rebound" });
    expect(seen).toEqual(["stale 1", "live 2"]);

    socket.emit("close");
    expect((await open()).expect("subscribe")[0].params).toEqual({ name: "a", params: [3], cursor: "rebound" });
  });

  test("a refused rebind is an error, and not the old rows", async () => {
    const { socket, sub } = await startLive();
    sub.setParams([1]);
    await pass();
    socket.refuse(...socket.expect("rebind"), ErrorCode.Sql);
    socket.update(append("a", 2));
    expect(sub.snapshot).toMatchObject({ status: "error", rows: [] });
    sub.setParams([2]);
    expect(sub.snapshot.status).toBe("connecting");
    await pass();
    socket.grant([socket.expect("unsubscribe", "subscribe")[1]]);
    expect(sub.snapshot.status).toBe("live");
  });

  test("a bad parameter is an error that good ones clear", async () => {
    const { client, open } = start();
    const listener = vi.fn();
    const sub = client.subscribe("a", { limit: NaN }, listener);
    const socket = await open();
    expect(listener).toHaveBeenCalledExactlyOnceWith(sub.snapshot);
    expect(sub.snapshot.error?.message).toMatch('parameter "limit" is NaN');
    sub.setParams({ limit: 1 });
    await pass();
    socket.grant(socket.expect("subscribe"));
    expect(sub.snapshot.status).toBe("live");
  });
});

describe("calls", () => {
  test("exec waits for a subscription that is catching up", async () => {
    const { client, socket, sub } = await startLive();
    sub.setParams([1]);
    await pass();
    sub.setParams([2]);
    const seen = client.exec("add").then(() => sub.snapshot);
    const [rebind, , exec] = socket.expect("rebind", "cancel", "mutate");
    socket.answer(rebind);
    socket.answer(exec, { changes: 1 });
    await pass();
    socket.update(append("a", 2));
    socket.answer(...socket.expect("rebind"));
    expect(await seen).toMatchObject({ status: "live", rows: [{ id: 1 }, { id: 2 }] });
  });

  test("a call other than a mutation is never sent twice", async () => {
    const { client, socket, open } = await startLive();
    const write = client.call("exec", { name: "add" });
    socket.expect("exec");
    socket.emit("close");
    await expect(write).rejects.toMatchObject({ code: ErrorCode.OutcomeUnknown });
    await expect(write).rejects.toThrow("the outcome is unknown");
    (await open()).expect("subscribe");
  });

  test("a call waits for a connection, and follows the subscribes", async () => {
    const { client, socket, open } = await startLive();
    socket.emit("close");
    const write = client.exec("add");
    const next = await open();
    const [subscribe, exec] = next.expect("subscribe", "mutate");
    next.grant([subscribe]);
    next.answer(exec, { changes: 1, rows: [{ b: { $blob: "AAE=" } }] });
    expect(await write).toEqual({ changes: 1, rows: [{ b: Uint8Array.of(0, 1) }] });
  });

  test("a call that has waited too long is never sent", async () => {
    const { client, open } = start({ sendTimeout: 3000 });
    const rejected = expect(client.exec("add")).rejects.toThrow(/no connection for 3000 ms.*nothing was sent/);
    await pass(3000);
    await rejected;
    (await open()).expect();
  });

  test("a call that cannot work fails alone", async () => {
    const { client, socket } = await startLive();
    await expect(client.exec("add", ["x".repeat(1 << 20)])).rejects.toMatchObject({ code: ErrorCode.Limit });
    await expect(client.query("q", [NaN])).rejects.toMatchObject({ code: ErrorCode.InvalidParams });
    await expect(client.call("auth", { token: "t" })).rejects.toThrow("use client.setToken");
    socket.expect();
    expect(client.status).toBe("live");
  });
});
