import { describe, expect, test, vi } from "vitest";
import { reactive } from "vue";
import { ErrorCode, insertRow, removeRow, updateRow, type Client, type Subscription } from "../src/index.js";
import { append, pass, startLive, track } from "./fake.js";
import { jwt } from "./jwt.js";

interface Item {
  id: number;
}

/** Appends a row whatever is there, so that an edit which outstays its write shows twice. */
function add(client: Client, id: number, where = {}) {
  return track(client.exec("add", { id }, { optimistic: (edit) => edit<Item>("a", where, (rows) => [...rows, { id }]) }));
}

/** Returns a list that gets each snapshot from now on, unless it looks like the last. */
function record(sub: Subscription): string[] {
  const seen: string[] = [];
  sub.onChange(({ status, rows }) => {
    const text = `${status} ${(rows as unknown as Item[]).map(({ id }) => id).join()}`;
    if (text !== seen.at(-1)) seen.push(text);
  });
  return seen;
}

test("an edit shows at once, over each update, and goes with the one that has its write", async () => {
  const { client, socket, sub } = await startLive();
  const seen = record(sub);
  const [first] = sub.snapshot.rows;
  add(client, 5);
  expect(seen).toEqual(["live 1,5"]);
  add(client, 6);
  const [five, six] = socket.expect("mutate", "mutate");
  const edited = sub.snapshot.rows.at(-1);
  socket.update(append("a", 2));
  expect([sub.snapshot.rows[0] === first, sub.snapshot.rows.at(-1) === edited, Object.isFrozen(edited)]).toEqual([true, true, true]);
  socket.show(five, append("a", 5));
  socket.answer(five, { changes: 1 });
  socket.show(six, append("a", 60));
  socket.answer(six, { changes: 1 });
  expect(seen).toEqual(["live 1,5", "live 1,5,6", "live 1,2,5,6", "live 1,2,5,60"]);
});

test.for(["a refusal", "a write that changes nothing"])("%s takes it back", async (outcome) => {
  const { client, socket, sub } = await startLive();
  const { rows } = sub.snapshot;
  const write = add(client, 5);
  if (outcome === "a refusal") socket.refuse(...socket.expect("mutate"), ErrorCode.Sql, "the room is closed");
  else socket.answer(...socket.expect("mutate"), { changes: 0 });
  expect(sub.snapshot.rows).toBe(rows);
  await pass();
  expect(write).toMatchObject(outcome === "a refusal" ? { error: { message: "the room is closed" } } : { value: { changes: 0 } });
});

test.for([true, false])("after a lost answer it shows once throughout, where the write was committed: %s", async (committed) => {
  const { client, socket, sub, open } = await startLive();
  const seen = record(sub);
  add(client, 5);
  socket.emit("close");
  add(client, 6);
  const next = await open();
  const [subscribe, five, six] = next.expect("subscribe", "mutate", "mutate");
  next.grant([subscribe], { rows: committed ? [{ id: 1 }, { id: 5 }] : [{ id: 1 }] });
  if (!committed) next.show(five, append("a", 5));
  next.answer(five, { changes: 1 });
  next.show(six, append("a", 6));
  expect(seen).toEqual(["live 1,5", "stale 1,5", "stale 1,5,6", "live 1,5,6"]);
});

test("it stays on rows that are changing their parameters until the new ones come, and then minds `where`", async () => {
  const { client, socket, sub } = await startLive();
  sub.setParams({ room: 1 });
  await pass();
  socket.answer(...socket.expect("rebind"));
  const seen = record(sub);
  add(client, 5, { room: 1n });
  sub.setParams({ room: 2 });
  add(client, 6, { room: 1 });
  add(client, 7, { room: 2 });
  const [five, rebind] = socket.expect("mutate", "rebind", "mutate", "mutate");
  socket.show(five, append("a", 5));
  socket.answer(five, { changes: 1 });
  socket.update({ subscription: "a", patch: [{ op: "replace", path: "", value: [{ id: 2 }] }] });
  socket.answer(rebind);
  expect(seen).toEqual(["live 1,5", "stale 1,5", "stale 1,5,6", "live 2,7"]);
});

test("a new subscription gets the edits that are outstanding, and other statements get none", async () => {
  const { client, socket, sub, open } = await startLive();
  sub.close();
  socket.emit("close");
  add(client, 5);
  const [late, other] = [client.subscribe("a"), client.subscribe("b")];
  const next = await open();
  const [a, b] = next.expect("subscribe", "subscribe", "mutate");
  next.grant([a, b]);
  expect([late.snapshot.rows, other.snapshot.rows]).toEqual([[{ id: 1 }, { id: 5 }], [{ id: 1 }]]);
});

test("on a node that lags, it stays until the rows have come as far as the write", async () => {
  const { client, socket, sub } = await startLive();
  const seen = record(sub);
  add(client, 5);
  socket.answer(...socket.expect("mutate"), { version: 1, lsn: "0/1", pending: "0/9", changes: 1 });
  socket.deliver({ method: "update", params: { version: 2, lsn: "0/8", patches: [append("a", 2)] } });
  socket.deliver({ method: "update", params: { version: 3, lsn: "0/9", patches: [append("a", 50)] } });
  expect(seen).toEqual(["live 1,5", "live 1,2,5", "live 1,2,50"]);
});

test("the next user sees none of it", async () => {
  const { client, socket, sub } = await startLive({ token: jwt({ sub: "ann" }) });
  add(client, 5);
  client.setToken(jwt({ sub: "bob" }));
  socket.answer(socket.expect("mutate", "unsubscribe", "auth")[2]);
  socket.grant(socket.expect("subscribe"));
  expect(sub.snapshot.rows).toEqual([{ id: 1 }]);
});

test("while the rows stay, each edit is applied once", async () => {
  const { client, socket } = await startLive();
  socket.emit("close");
  const change = vi.fn((rows: readonly Item[]) => [...rows, { id: 0 }]);
  for (let i = 0; i < 50; i++) track(client.exec("add", [], { optimistic: (edit) => edit("a", {}, change) }));
  expect(change).toHaveBeenCalledTimes(50);
});

test("a burst of answers has the edits applied again only a few times, and exec still waits for the rows", async () => {
  const { client, socket, sub } = await startLive();
  let calls = 0;
  const slowly = (id: number) => (rows: readonly Item[]) => {
    if (++calls % 10 === 0) vi.setSystemTime(Date.now() + 1);
    return [...rows, { id }];
  };
  const writes = Array.from({ length: 100 }, (_, i) =>
    client.exec("add", [], { optimistic: (edit) => edit("a", {}, slowly(-i - 2)) }).then(() => sub.snapshot.rows[i + 1]),
  );
  for (const [i, request] of socket.take().entries()) {
    socket.show(request, append("a", i + 2));
    socket.answer(request, { changes: 1 });
    expect(sub.snapshot.rows).toHaveLength(101);
  }
  await pass(1000);
  expect([calls, await Promise.all(writes)]).toEqual([100 + 99, Array.from({ length: 100 }, (_, i) => ({ id: i + 2 }))]);
});

test("the application's own objects are copied, and not frozen", async () => {
  const { client, sub } = await startLive();
  const draft = reactive({ id: 5, tags: ["new"] });
  track(client.exec("add", [], { optimistic: (edit) => edit<Item>("a", {}, (rows) => [...rows, draft]) }));
  draft.tags.push("later");
  expect([sub.snapshot.rows[1], Object.isFrozen(sub.snapshot.rows[1]?.tags)]).toEqual([{ id: 5, tags: ["new"] }, true]);
});

test("a function that throws sends nothing, and an edit that throws is passed over", async () => {
  const { client, socket, sub } = await startLive();
  const logged = vi.spyOn(console, "error").mockImplementation(() => undefined);
  const fail = (): never => {
    throw new Error("a bug");
  };
  await expect(client.exec("add", [], { optimistic: fail })).rejects.toThrow("a bug");
  await expect(client.exec("add", [], { optimistic: (edit) => edit("a", { room: NaN }, fail) })).rejects.toThrow('"room" is NaN');
  socket.expect();
  track(client.exec("add", [], { optimistic: (edit) => edit("a", {}, fail) }));
  add(client, 5);
  socket.expect("mutate", "mutate");
  expect([sub.snapshot.rows, logged.mock.calls.length]).toEqual([[{ id: 1 }, { id: 5 }], 1]);
});

describe("helpers", () => {
  const rows: readonly { id: number | bigint; at: number }[] = Object.freeze([
    { id: 1, at: 10 },
    { id: 2, at: 30 },
  ]);
  const ids = (some: typeof rows): string => some.map(({ id }) => id).join();

  test("insertRow places a row, once", () => {
    const row = { id: 3, at: 20 };
    expect(ids(insertRow(rows, row, { key: "id", at: "start" }))).toBe("3,1,2");
    expect(ids(insertRow(rows, row, { key: "id", at: "end" }))).toBe("1,2,3");
    expect(ids(insertRow(rows, row, { key: "id", at: (a, b) => a.at - b.at }))).toBe("1,3,2");
    expect(ids(insertRow(rows, { id: 2, at: 40 }, { key: ["id", "at"], at: (a, b) => a.at - b.at }))).toBe("1,2,2");
    expect(insertRow(rows, { id: 2n, at: 0 }, { key: "id", at: "end" })).toBe(rows);
  });

  test("updateRow and removeRow touch only the row with the key", () => {
    const updated = updateRow(rows, { id: 2 }, ({ at }) => ({ at: at + 1 }));
    expect([updated[0] === rows[0], updated[1]]).toEqual([true, { id: 2, at: 31 }]);
    expect(updateRow(rows, { id: 1n }, { at: 0 })[0]).toEqual({ id: 1, at: 0 });
    expect(ids(removeRow(rows, { id: 1, at: 10 }))).toBe("2");
    expect(removeRow([{ id: Uint8Array.of(7) }], { id: Uint8Array.of(7) })).toEqual([]);
    for (const same of [updateRow(rows, { id: 9 }, { at: 0 }), removeRow(rows, { id: 1, at: 30 })]) expect(same).toBe(rows);
  });
});
