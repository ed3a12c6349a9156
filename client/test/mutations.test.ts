import { describe, expect, test, vi } from "vitest";
import { ErrorCode } from "../src/index.js";
import { pass, start, startLive, track, type Sent } from "./fake.js";
import { jwt } from "./jwt.js";

const outOfTurn = -32009;
const forgotten = -32008;

/** Describes requests by their number, the oldest, and whether they say that they may have run. */
const receipts = (sent: Sent[]): string[] =>
  sent.flatMap(({ method, params: { number, oldest, age } }) =>
    method === "mutate" ? `${String(number)}/${String(oldest)}${age === undefined ? "" : "?"}` : [],
  );

test("mutations go without waiting, and after a lost link again in order, with their age", async () => {
  const { client, socket, open } = await startLive();
  const writes = [1, 2, 3].map((n) => track(client.exec("add", { n })));
  const first = socket.expect("mutate", "mutate", "mutate");
  expect(receipts(first)).toEqual(["1/1", "2/1", "3/1"]);
  socket.answer(first[0], { changes: 1 });
  socket.emit("close");
  writes.push(track(client.exec("add", { n: 4 })));
  const sentAt = Date.now();

  const next = await open();
  const [subscribe, ...again] = next.expect("subscribe", "mutate", "mutate", "mutate");
  expect(receipts(again)).toEqual(["2/2?", "3/2?", "4/2"]);
  expect(again[0].params).toMatchObject({ name: "add", params: { n: 2 }, client: first[0].params.client, age: Date.now() - sentAt });
  next.grant([subscribe]);
  next.answer(again[0], { changes: 2, rowsDropped: true });
  next.refuse(again[1], ErrorCode.Sql, "UNIQUE constraint failed");
  next.answer(again[2], { changes: 4 });
  await pass();
  expect(writes).toMatchObject([
    { value: { changes: 1 } },
    { value: { changes: 2, rowsDropped: true } },
    { error: { code: ErrorCode.Sql, message: "UNIQUE constraint failed" } },
    { value: { changes: 4 } },
  ]);
});

test("each client has a random id of its own", async () => {
  const ids = new Set<unknown>();
  for (let i = 0; i < 2; i++) {
    const { client, socket } = await startLive();
    track(client.exec("add"));
    ids.add(socket.expect("mutate")[0].params.client);
  }
  expect([...ids]).toEqual([expect.stringMatching(/^[0-9a-f]{32}$/), expect.stringMatching(/^[0-9a-f]{32}$/)]);
});

test("no more than 100 are ahead of the oldest", async () => {
  const { client, socket } = await startLive();
  for (let i = 0; i < 150; i++) track(client.exec("add"));
  const sent = socket.take();
  expect(sent).toHaveLength(100);
  socket.answer(sent[0] as Sent, { changes: 1 });
  expect(receipts(socket.take())).toEqual(["101/2"]);
});

test("other calls keep their place among the mutations", async () => {
  const { client, open } = start();
  track(client.query("before"));
  for (let i = 0; i < 101; i++) track(client.exec("add"));
  track(client.query("after"));
  const socket = await open();
  const sent = socket.take();
  expect(sent.map(({ method }) => method)).toEqual(["query", ...Array<string>(100).fill("mutate")]);
  socket.answer(sent[1] as Sent, { changes: 1 });
  socket.expect("mutate", "query");
});

test("an outage is waited out, unless a signal withdraws the mutation", async () => {
  const { client, socket, open, sockets } = await startLive();
  const controller = new AbortController();
  const sent = track(client.exec("sent", [], { signal: controller.signal }));
  socket.emit("close");
  const [kept, withdrawn] = [track(client.exec("kept")), track(client.exec("withdrawn", [], { signal: controller.signal }))];
  await pass(3_600_000);
  controller.abort();
  await pass();
  expect([sent, kept, withdrawn]).toEqual([{}, {}, { error: expect.objectContaining({ code: ErrorCode.NotSent }) as unknown }]);
  sockets.at(-1)?.emit("error");
  await vi.advanceTimersToNextTimerAsync();
  expect((await open()).take().map(({ params }) => params.name)).toEqual(["a", "sent", "kept"]);
  await expect(client.exec("late", [], { signal: controller.signal })).rejects.toMatchObject({ code: ErrorCode.NotSent });
});

test.for([true, false])("with warnOnLeave %s, the browser asks before it leaves a mutation unsent", async (warnOnLeave) => {
  const page = new EventTarget();
  vi.stubGlobal("addEventListener", page.addEventListener.bind(page));
  vi.stubGlobal("removeEventListener", page.removeEventListener.bind(page));
  const asks = (): boolean => !page.dispatchEvent(new Event("beforeunload", { cancelable: true }));
  const { client, socket, open } = await startLive({ warnOnLeave });
  track(client.exec("add"));
  const asked = [asks()];
  socket.emit("close");
  asked.push(asks());
  await open();
  expect([...asked, asks()]).toEqual([false, warnOnLeave, false]);
});

describe("a refusal that may pass", () => {
  test("holds back the later ones, which then follow in order", async () => {
    const { client, socket } = await startLive();
    track(client.exec("add"));
    track(client.exec("add"));
    const [first, second] = socket.expect("mutate", "mutate");
    socket.deliver({ id: first.id, error: { code: ErrorCode.Limit, message: "too often", data: { retryAfter: 1000 } } });
    track(client.exec("add"));
    socket.refuse(second, outOfTurn);
    await pass(999);
    socket.expect();
    await pass(1);
    expect(receipts(socket.take())).toEqual(["1/1", "2/1", "3/1"]);
  });

  test.for([
    { code: ErrorCode.Unavailable, lost: false, ends: ErrorCode.Unavailable },
    { code: ErrorCode.Internal, lost: false, ends: ErrorCode.Internal },
    { code: ErrorCode.Unavailable, lost: true, ends: undefined },
  ])("$code, with an earlier answer lost: $lost, ends as $ends", async ({ code, lost, ends }) => {
    const { client, open } = start({ sendTimeout: 2000, pingInterval: 1e6 });
    let socket = await open();
    const write = track(client.exec("add"));
    if (lost) {
      socket.emit("close");
      socket = await open();
    }
    const tries: Sent[] = [];
    for (let time = 0; time < 20_000; time += 100) {
      for (const request of socket.take()) socket.refuse(tries[tries.push(request) - 1] as Sent, code);
      await pass(100);
    }
    expect(receipts(tries).slice(1, 3)).toEqual(Array(2).fill(lost || code === ErrorCode.Internal ? "1/1?" : "1/1"));
    expect(write).toMatchObject(ends === undefined ? {} : { error: { code: ends } });
    expect("error" in write).toBe(ends !== undefined);
  });
});

test("one that is too large fails alone, and its number is passed over", async () => {
  const { client, socket } = await startLive();
  const [first, large, last] = [[], ["x".repeat(1 << 20)], []].map((params) => track(client.exec("add", params)));
  const [one, three] = socket.expect("mutate", "mutate");
  socket.answer(one, { changes: 1 });
  socket.refuse(three, outOfTurn);
  const again = socket.expect("mutate");
  expect(receipts(again)).toEqual(["3/3"]);
  socket.answer(...again, { changes: 1 });
  await pass();
  expect([first, large, last]).toMatchObject([{ value: {} }, { error: { code: ErrorCode.Limit } }, { value: {} }]);
});

describe("the outcome is unknown", () => {
  test("if the server has no receipt", async () => {
    const { client, open } = start();
    const socket = await open();
    const write = client.exec("add");
    socket.emit("close");
    const next = await open();
    next.refuse(...next.expect("mutate"), forgotten);
    await expect(write).rejects.toMatchObject({ code: ErrorCode.OutcomeUnknown });
  });

  test("if ten links end with it, and then the next one goes on", async () => {
    const { client, open } = start();
    let socket = await open();
    const [poison, next] = [track(client.exec("add")), track(client.exec("add"))];
    for (let i = 0; i < 10; i++) {
      expect(poison).toEqual({});
      socket.emit("close");
      socket = await open();
    }
    expect([poison, next]).toEqual([{ error: expect.objectContaining({ code: ErrorCode.OutcomeUnknown }) as unknown }, {}]);
    expect(receipts(socket.take())).toEqual(["2/2?"]);
  });

  test("if the client is closed, where one that was never sent is not", async () => {
    const { client, socket } = await startLive();
    const sent = client.exec("add");
    socket.emit("close");
    const unsent = client.exec("add");
    client.close();
    await expect(sent).rejects.toMatchObject({ code: ErrorCode.OutcomeUnknown });
    await expect(sent).rejects.not.toThrow("nothing was sent");
    await expect(unsent).rejects.toMatchObject({ code: ErrorCode.NotSent });
  });
});

describe("users", () => {
  const tokenOf = (sub: string): string => jwt({ sub });

  test("an expired token is renewed, however long that takes, and the mutation sent again", async () => {
    let give: (token: string) => void = () => undefined;
    const token = vi.fn<() => string | Promise<string>>().mockReturnValueOnce(tokenOf("ann"));
    const { client, socket } = await startLive({ token: token.mockImplementation(() => new Promise((resolve) => (give = resolve))) });
    const write = client.exec("add");
    socket.refuse(...socket.expect("mutate"), ErrorCode.Auth);
    await pass(5000);
    socket.expect();
    give(tokenOf("ann"));
    await pass();
    socket.answer(...socket.expect("auth"));
    await pass(250);
    socket.refuse(...socket.expect("mutate"), ErrorCode.Auth);
    await expect(write).rejects.toMatchObject({ code: ErrorCode.Auth });
  });

  test("with no token, the refusal is at once", async () => {
    const { client, socket } = await startLive();
    const write = client.exec("add");
    socket.refuse(...socket.expect("mutate"), ErrorCode.Auth);
    await expect(write).rejects.toMatchObject({ code: ErrorCode.Auth });
  });

  test("rows and mutations outlast a token function that fails on a reconnect", async () => {
    const token = vi.fn(() => tokenOf("ann"));
    const { client, socket, open, sub } = await startLive({ token });
    socket.emit("close");
    const write = track(client.exec("add"));
    token.mockImplementation(() => {
      throw new Error("the network is down");
    });
    const next = await open();
    await pass(500);
    const [later, rowless] = [track(client.exec("add")), client.subscribe("b")];
    await pass();
    expect([client, sub.snapshot, rowless.snapshot].map(({ status }) => status)).toEqual(["error", "stale", "error"]);
    expect(sub.snapshot.rows).toEqual([{ id: 1 }]);
    token.mockImplementation(() => tokenOf("ann"));
    await pass(2000);
    next.answer(...next.expect("auth"));
    expect([write, later, receipts(next.take())]).toEqual([{}, {}, ["1/1", "2/1"]]);
  });

  test.for(["ann", null])("one that %s has sent is not sent again as the next user", async (user) => {
    const { client, socket, open } = await startLive({ token: user && tokenOf(user) });
    const write = client.exec("add");
    socket.emit("close");
    client.setToken(tokenOf("bob"));
    await expect(write).rejects.toMatchObject({ code: ErrorCode.OutcomeUnknown });
    const next = await open();
    next.answer(...next.expect("auth"));
    next.expect("subscribe");
  });

  test("one that is flying when the user changes still gets its answer", async () => {
    const { client, socket } = await startLive({ token: tokenOf("ann") });
    const write = client.exec("add");
    const [mutate] = socket.expect("mutate");
    client.setToken(tokenOf("bob"));
    socket.answer(mutate, { changes: 1 });
    expect(await write).toMatchObject({ changes: 1 });
  });

  test("under cookies it names its user, and another's socket ends it and drops the rows", async () => {
    const { client, socket, open, sub } = await startLive();
    socket.deliver({ method: "session", params: { user: "ann" } });
    socket.emit("close");
    const write = client.exec("add");
    const next = await open();
    const [, mutate] = next.expect("subscribe", "mutate");
    expect(mutate.params.user).toBe("ann");
    next.deliver({ method: "session", params: { user: "bob" } });
    expect(sub.snapshot).toMatchObject({ status: "connecting", rows: [] });
    next.refuse(mutate, ErrorCode.Forbidden);
    await expect(write).rejects.toMatchObject({ code: ErrorCode.Forbidden });
    track(client.exec("add"));
    expect(next.take().at(-1)?.params.user).toBe("bob");
  });
});
