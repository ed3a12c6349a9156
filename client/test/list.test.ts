import { describe, expect, test, vi } from "vitest";
import { ErrorCode, type ListSnapshot } from "../src/index.js";
import { pass, start, track } from "./fake.js";
import { randomFrom } from "./random.js";
import { adminToken, serve, until, useBinary } from "./server.js";

type Item = { id: number };

const range = (from: number, to: number): Item[] => Array.from({ length: to - from + 1 }, (_, i) => ({ id: from + i }));
const adding = (path: string, rows: Item[]) => ({ subscription: "a", patch: rows.map((value) => ({ op: "add", path, value })) });
const describeList = ({ status, rows, hasMore, loading }: ListSnapshot<Item>): string =>
  `${status} ${rows.map(({ id }) => id).join()}${hasMore ? " more" : ""}${loading ? " loading" : ""}`;

/** Starts a list with pages of two, and gives it rows. */
async function startList(rows: Item[]) {
  const started = start();
  const list = started.client.list<Item>("a", { room: 1 }, { pageSize: 2 });
  const socket = await started.open();
  const [subscribe] = socket.expect("subscribe");
  expect(subscribe.params.params).toEqual({ room: 1, limit: 4 });
  socket.grant([subscribe], { rows });
  return { ...started, socket, list, shown: () => describeList(list.snapshot) };
}

test("the next page shows at once, and the list stays live while it fetches the one after", async () => {
  const { socket, list, shown } = await startList(range(1, 4));
  expect(shown()).toBe("live 1,2 more");
  list.snapshot.loadMore();
  expect(shown()).toBe("live 1,2,3,4 more");
  await pass();
  const [rebind] = socket.expect("rebind");
  expect(rebind.params.params).toEqual({ room: 1, limit: 8 });
  list.snapshot.loadMore();
  list.snapshot.loadMore();
  expect(shown()).toBe("live 1,2,3,4 more loading");
  socket.update(adding("/-", range(5, 7)));
  socket.answer(rebind);
  expect(shown()).toBe("live 1,2,3,4,5,6 more");
  list.snapshot.loadMore();
  list.snapshot.loadMore();
  await pass();
  expect(shown()).toBe("live 1,2,3,4,5,6,7");
  socket.expect();
});

test("the first page keeps its size, but after loadMore new rows push none off", async () => {
  const { client, socket, list, shown } = await startList(range(1, 3));
  socket.update(adding("/0", [{ id: 0 }]));
  expect(shown()).toBe("live 0,1 more");
  list.snapshot.loadMore();
  track(client.exec("add", [], { optimistic: (edit) => edit<Item>("a", { room: 1 }, (rows) => [{ id: -1 }, ...rows]) }));
  expect(shown()).toBe("live -1,0,1,2,3 more");
});

test("the reader's rows come back after an error, and after more new rows than were on show", async () => {
  const { socket, list, shown } = await startList(range(1, 4));
  list.snapshot.loadMore();
  await pass();
  socket.update(adding("/-", range(5, 8)));
  socket.answer(...socket.expect("rebind"));
  socket.update({ subscription: "a", error: { code: ErrorCode.Sql, message: "for now" } });
  socket.update({ subscription: "a", patch: [{ op: "replace", path: "", value: range(-6, 1) }] });
  expect(shown()).toBe("live -6,-5,-4,-3,-2,-1,0,1 more loading");
  await pass();
  socket.update(adding("/-", range(2, 9)));
  expect(shown()).toBe("live -6,-5,-4,-3,-2,-1,0,1,2,3,4 more");
});

test("a change beyond the rows on show is no new snapshot", async () => {
  const { socket, list } = await startList(range(1, 4));
  const { snapshot } = list;
  socket.update({ subscription: "a", patch: [{ op: "replace", path: "/3/id", value: 9 }] });
  expect(list.snapshot).toBe(snapshot);
});

test("other parameters start from one page, and a reconnect does not", async () => {
  const { socket, list, shown, open } = await startList(range(1, 4));
  list.snapshot.loadMore();
  socket.emit("close");
  const next = await open();
  const [subscribe] = next.expect("subscribe");
  expect([shown(), subscribe.params.params]).toEqual(["stale 1,2,3,4 more", { room: 1, limit: 8 }]);
  next.grant([subscribe], { rows: range(1, 8) });
  list.setParams({ room: 2 });
  await pass();
  const [rebind] = next.expect("rebind");
  expect([shown(), rebind.params.params]).toEqual(["stale 1,2,3,4 more", { room: 2, limit: 4 }]);
  next.update({ subscription: "a", patch: [{ op: "replace", path: "", value: range(11, 13) }] });
  next.answer(rebind);
  expect(shown()).toBe("live 11,12 more");
});

test.for([
  { params: { limit: 5 }, pageSize: 2, says: 'fills the parameter "limit" itself' },
  { params: [1], pageSize: 2, says: "by name" },
  { params: {}, pageSize: 0, says: "pageSize" },
  { params: {}, pageSize: 2.5, says: "pageSize" },
])("a mistake is an error that says $says", async ({ params, pageSize, says }) => {
  const list = start().client.list("a", params, { pageSize });
  await pass();
  expect(list.snapshot.error).toMatchObject({ code: ErrorCode.InvalidParams, message: expect.stringContaining(says) as unknown });
});

describe("on a server", () => {
  const binary = useBinary();
  const patience = { interval: 1, timeout: 20_000 };
  const app = {
    schema: `
      CREATE TABLE post (id INTEGER PRIMARY KEY, score INTEGER NOT NULL);
      CREATE INDEX post_score ON post (score);
      WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) INSERT INTO post SELECT i, i % 5000 FROM n;`,
    queries: "-- name: posts public\nSELECT id, score FROM post ORDER BY score DESC, id DESC LIMIT :limit;",
  };

  test("whatever is written, the rows are the start of the result", async () => {
    const server = await serve(binary(), app, ["--synchronous", "off"]);
    const [{ client, sockets }, { client: writer }] = [server.dial(null), server.dial(adminToken)];
    const list = client.list<Item>("posts", {}, { pageSize: 7 });
    const random = randomFrom(1);
    let pages = 1;
    for (let step = 0; step < 400; step++) {
      const { rows, loadMore } = await until(list, "live");
      const [id, score] = [rows[random(rows.length)]?.id ?? 0, 5005 - random(rows.length / 3 + 10)];
      const writes = [
        writer.exec({ sql: "INSERT INTO post (score) VALUES (?)" }, [score]),
        writer.exec({ sql: `${random(2) ? "DELETE FROM post" : `UPDATE post SET score = ${score}`} WHERE id = ?` }, [id]),
      ];
      if (random(8) === 0 && pages++) loadMore();
      await Promise.all(writes);
      if (random(40) === 0) sockets.at(-1)?.terminate();
      const truth = await writer.query("posts", { limit: 2000 });
      await vi.waitFor(() => expect(list.snapshot.rows).toEqual(truth.slice(0, list.snapshot.rows.length)), patience);
      expect(list.snapshot.rows.length).toBeGreaterThanOrEqual(7 * (pages - 1));
    }
    expect(list.snapshot.rows.length).toBeLessThan(7 * pages + 400);
  }, 120_000);

  test("each row is sent once, and the requests are few", async () => {
    const { client, frames } = (await serve(binary(), app)).dial(null);
    const list = client.list("posts", {}, { pageSize: 50 });
    await until(list, "live");
    for (let shown = 50; shown < 5000; shown += 50) {
      list.snapshot.loadMore();
      await expect.poll(() => list.snapshot.rows.length, patience).toBe(shown + 50);
    }
    expect(frames.join().match(/"score":/g)).toHaveLength(6400);
    expect(frames).toHaveLength(1 + 2 * 6);
  });
});
