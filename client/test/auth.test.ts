import { expect, test, vi } from "vitest";
import { ErrorCode } from "../src/index.js";
import { append, pass, start, startLive } from "./fake.js";
import { jwt } from "./jwt.js";

const quiet = { pingInterval: Infinity };
const expired = { subscription: "a", error: { code: ErrorCode.Auth, message: "the token has expired" } };
let serial = 0;
const tokenOf = (sub: string): string => jwt({ sub, jti: serial++ });

test("a token function is called on each connect", async () => {
  const token = vi.fn(() => tokenOf("ann"));
  const { socket, open } = await startLive({ token });
  socket.emit("close");
  const [auth] = (await open()).expect("auth");
  expect(token).toHaveBeenCalledTimes(2);
  expect(token).toHaveLastReturnedWith(auth.params.token);
});

test("renews in band before the expiry, unnoticed", async () => {
  const { socket, sub } = await startLive({ ...quiet, token: () => tokenOf("ann") }, 600_000);
  const { snapshot } = sub;
  await pass(569_999);
  socket.expect();
  await pass(1);
  socket.answer(...socket.expect("auth"), { expires: Date.now() + 2 ** 40 });
  await pass(3_600_000);
  socket.expect();
  expect(sub.snapshot).toBe(snapshot);
});

test("a failed renewal is reported and retried, while the old token serves", async () => {
  const token = vi.fn(() => Promise.resolve(tokenOf("ann")));
  const { client, socket, sub } = await startLive({ ...quiet, token }, 60_000);
  const seen: string[] = [];
  client.onStatus((status, error) => seen.push(`${status} ${error?.message ?? ""}`));
  token.mockRejectedValueOnce(new Error("offline"));
  await pass(30_250);
  expect(sub.snapshot.status).toBe("live");
  socket.answer(...socket.expect("auth"));
  expect(seen).toEqual(["error the token function failed: offline", "live "]);
});

test("an expiry that the server reports is followed by a new token", async () => {
  const { socket, sub } = await startLive({ token: () => tokenOf("ann") });
  socket.update(expired);
  expect(sub.snapshot.error?.code).toBe(ErrorCode.Auth);
  await pass();
  const [auth] = socket.expect("auth");
  socket.update({ subscription: "a", patch: [{ op: "replace", path: "", value: [] }] });
  socket.answer(auth);
  expect(sub.snapshot.status).toBe("live");
});

test("a fixed token that expires is an error of the client too", async () => {
  const { client, socket } = await startLive({ ...quiet, token: "t" }, 60_000);
  await pass(60_000);
  socket.refuse(...socket.expect("auth"), ErrorCode.Auth, "expired");
  await pass(60_000);
  socket.expect();
  expect([client.status, client.error?.message]).toEqual(["error", "expired"]);
});

test("a subscribe that no token satisfies is retried with backoff", async () => {
  const token = vi.fn(() => tokenOf("ann"));
  const { client, open } = start({ ...quiet, token });
  client.subscribe("a");
  const socket = await open();
  for (let elapsed = 0; elapsed < 60_000; elapsed += 100) {
    for (const request of socket.take()) {
      if (request.method === "auth") socket.answer(request);
      else socket.refuse(request, ErrorCode.Auth);
    }
    await pass(100);
  }
  expect(token.mock.calls.length).toBeGreaterThan(5);
  expect(token.mock.calls.length).toBeLessThan(22);
});

test.each([
  ["throws", () => JSON.parse("{") as string, /JSON/],
  ["hangs", () => new Promise<string>(() => undefined), /no answer in 10000 ms/],
  ["returns nothing", () => undefined as unknown as string, /of type undefined/],
])("a token function that %s is an error everywhere", async (_, token, message) => {
  const { client, open } = start({ ...quiet, token });
  const sub = client.subscribe("a");
  const socket = await open();
  await pass(10_000);
  expect(client.error?.message).toMatch(message);
  expect(sub.snapshot.error).toBe(client.error);
  socket.expect();
});

test("a new token retries a refused subscribe", async () => {
  const { client, socket } = await startLive({ token: tokenOf("ann") });
  const sub = client.subscribe("b");
  await pass();
  socket.refuse(...socket.expect("subscribe"), ErrorCode.Forbidden);
  client.setToken(tokenOf("ann"));
  socket.answer(...socket.expect("auth"));
  socket.grant(socket.expect("subscribe"));
  expect(sub.snapshot.status).toBe("live");
});

test.each([
  ["another user", tokenOf("bob")],
  ["null", null],
  ["a function", () => tokenOf("bob")],
])("setToken to %s drops rows and cursors at once", async (_, token) => {
  const { client, socket, sub } = await startLive({ token: tokenOf("ann") });
  client.setToken(token);
  socket.update(append("a", 2));
  expect(sub.snapshot).toEqual({ status: "connecting", rows: [], columns: [] });
  await pass();
  socket.answer(socket.expect("unsubscribe", "auth")[1]);
  expect(socket.expect("subscribe")[0].params).toEqual({ name: "a" });
});

test("so does a token function that turns to another user", async () => {
  let user = "ann";
  const { socket, sub, open } = await startLive({ token: () => tokenOf(user) });
  user = "bob";
  socket.emit("close");
  const next = await open();
  expect(sub.snapshot.rows).toEqual([]);
  next.answer(...next.expect("auth"));
  expect(next.expect("subscribe")[0].params).toEqual({ name: "a" });
});

test("an answer meant for the last user is thrown away", async () => {
  const { client, socket } = await startLive({ token: tokenOf("ann") });
  const sub = client.subscribe("b");
  await pass();
  const subscribes = socket.expect("subscribe");
  client.setToken(tokenOf("bob"));
  socket.grant(subscribes);
  socket.answer(socket.expect("cancel", "unsubscribe", "auth", "unsubscribe")[2]);
  expect(sub.snapshot.status).toBe("connecting");
});

test("after a refused token, nothing is sent as the last user", async () => {
  const { client, socket, sub } = await startLive({ token: tokenOf("ann") });
  client.setToken("bad");
  const write = client.exec("add");
  socket.refuse(socket.expect("unsubscribe", "auth")[1], ErrorCode.Auth);
  await expect(write).rejects.toMatchObject({ code: ErrorCode.Auth });
  expect([client.status, sub.snapshot.status]).toEqual(["error", "error"]);
  socket.expect();
});

test("a fixed token is sent again if the server could not judge it", async () => {
  const { client, open } = start({ token: tokenOf("ann") });
  const sub = client.subscribe("a");
  const socket = await open();
  socket.refuse(...socket.expect("auth"), ErrorCode.Unavailable);
  await pass();
  socket.answer(...socket.expect("auth"));
  socket.grant(socket.expect("subscribe"));
  expect([client.status, sub.snapshot.status]).toEqual(["live", "live"]);
});

test("a waiting call is not sent as the next user", async () => {
  const { client, socket, sub } = await startLive({ token: tokenOf("ann") });
  socket.emit("close");
  const write = client.exec("add");
  client.setToken(tokenOf("bob"));
  expect(sub.snapshot.rows).toEqual([]);
  await expect(write).rejects.toMatchObject({ code: ErrorCode.NotSent });
});

test("a slow token function does not undo a later setToken", async () => {
  let give: (token: string) => void = () => undefined;
  const { client, open } = start({ token: () => new Promise((resolve) => (give = resolve)) });
  const socket = await open();
  client.setToken("second");
  give("first");
  await pass();
  expect(socket.take().map(({ params }) => params.token)).toEqual(["second"]);
});
