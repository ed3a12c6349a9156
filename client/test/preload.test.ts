import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { ErrorCode, preload, preloadedRows, preloadList, type Client, type Preloaded } from "../src/index.js";
import { pack } from "../src/preloaded.js";
import { Store } from "../src/store.js";
import { listen } from "./cluster.js";
import { append, start } from "./fake.js";
import { jwt } from "./jwt.js";
import { adminToken, serve, until, useBinary } from "./server.js";

const tokenOf = (sub: string): string => jwt({ sub });

describe("on a server", () => {
  const binary = useBinary();
  const token = tokenOf("ann");

  test("rows pass through a page whole, and go live from their cursor with no other rows between", async () => {
    const server = await serve(binary());
    const writer = server.dial(token).client;
    const bodies = [2n ** 62n, Uint8Array.of(1), Infinity, "</script><!-- \\<"];
    for (const body of bodies) await writer.exec("add", { body });
    const page = JSON.stringify(await preload(server.url, "mine", { limit: 9 }, { token }));
    expect(page).not.toContain("<");
    const preloaded = JSON.parse(page) as Preloaded;
    expect(preloadedRows(preloaded).map(({ body }) => body)).toEqual(bodies);
    await writer.exec("add", { body: "since" });
    const stranger = server.dial(tokenOf("bob")).client;
    expect(stranger.subscribe("mine", { limit: 9 }, undefined, { preloaded }).snapshot.rows).toEqual([]);

    const { client, frames } = server.dial(token);
    const statuses: string[] = [];
    const sub = client.subscribe("mine", { limit: 9 }, ({ status }) => statuses.push(status), { preloaded });
    expect(sub.snapshot).toMatchObject({ status: "preloaded", rows: preloadedRows(preloaded) });
    const { rows } = await until(sub, "live");
    expect([statuses, rows.length, rows[3] === preloadedRows(preloaded)[3]]).toEqual([["live"], 5, true]);
    expect(frames.at(-1)).toContain("since");
    expect(frames.join()).not.toContain("script>");
  });

  test("a list starts from its own", async () => {
    const server = await serve(binary());
    const { client, frames } = server.dial(token);
    for (const body of "abcde") await client.exec("add", { body });
    const preloaded = await preloadList(server.url, "mine", {}, { token, pageSize: 2 });
    const list = client.list("mine", {}, { pageSize: 2, preloaded });
    expect(list.snapshot).toMatchObject({ status: "preloaded", hasMore: true, rows: [{ body: "a" }, { body: "b" }] });
    const { rows } = list.snapshot;
    expect((await until(list, "live")).rows).toBe(rows);
    expect(frames.at(-1)).toContain('"patch":[]');
  });

  test("failures have the client's codes, and no token is kept", async () => {
    const server = await serve(binary());
    await expect(preload(server.url, "mine", { limit: 1 })).rejects.toMatchObject({ code: ErrorCode.Auth });
    await expect(preload(server.url, "nope", {}, { token })).rejects.toMatchObject({ code: ErrorCode.UnknownName });
    await expect(preload(server.url, "mine", { limit: NaN }, { token })).rejects.toMatchObject({ code: ErrorCode.InvalidParams });
    await expect(preload("/live", "total", {})).rejects.toMatchObject({ code: ErrorCode.Setup });
    expect(JSON.stringify(await preload(server.url, { sql: "SELECT 1" }, [], { token: adminToken }))).not.toContain(adminToken);
    await server.kill();
    await expect(preload(server.url, "total", {})).rejects.toMatchObject({ code: ErrorCode.Unavailable });
  });
});

test.for([
  [200, ErrorCode.Protocol],
  [502, ErrorCode.Unavailable],
] as const)("another server's page with status %d is an error", async ([status, code]) => {
  const other = createServer((_, response) => response.writeHead(status).end("<html>"));
  onTestFinished(() => void other.close());
  await expect(preload(`http://127.0.0.1:${await listen(other)}`, "a", {})).rejects.toMatchObject({ code });
});

const rowsOfA = (more = "") =>
  pack('{"name":"a","params":{"n":1}}', `{"columns":["id"],"rows":[{"id":7}],"cursor":"c7"${more}}`, undefined);

test("they serve only their own statement and parameters", () => {
  const { client } = start();
  const status = (name: string, n: number) => client.subscribe(name, { n }, undefined, { preloaded: rowsOfA() }).snapshot.status;
  expect([status("a", 1), status("a", 2), status("b", 1)]).toEqual(["preloaded", "connecting", "connecting"]);
});

test("they are stale once the server proves out of reach, and wait for a node to come as far", async () => {
  const { client, sockets, open } = start();
  const sub = client.subscribe("a", { n: 1 }, undefined, { preloaded: rowsOfA(',"lsn":"1/A"') });
  (await open()).emit("close");
  expect(sub.snapshot).toMatchObject({ status: "stale", rows: [{ id: 7 }] });
  expect(sockets[0]?.expect("subscribe")[0].params).toMatchObject({ cursor: "c7", after: "1/A" });
});

describe("one user's", () => {
  const anns = () => rowsOfA(',"user":"änn"');
  const show = (client: Client) => client.subscribe("a", { n: 1 }, undefined, { preloaded: anns() });

  test.for([tokenOf("bob"), null, () => tokenOf("bob")])("are not shown to the next, whenever they were read", (next) => {
    const { client } = start({ token: tokenOf("änn") });
    const sub = show(client);
    expect(sub.snapshot.rows).toHaveLength(1);
    client.setToken(next);
    const store = new Store({ client, statement: "a", preloaded: anns(), pageSize: undefined }, { n: 1 });
    expect([sub.snapshot.rows, show(client).snapshot.rows, store.snapshot().rows]).toEqual([[], [], []]);
  });

  test.for([tokenOf("änn"), () => tokenOf("änn")])("stay if that user's token is given only later", (token) => {
    const { client } = start();
    const sub = show(client);
    client.setToken(token);
    expect(sub.snapshot).toMatchObject({ status: "preloaded", rows: [{ id: 7 }] });
  });

  test("are not shown under another's cookie", async () => {
    const { client, open } = start();
    (await open()).deliver({ method: "session", params: { user: "bob" } });
    expect(show(client).snapshot.rows).toEqual([]);
  });
});

test("they are not shown again once later rows have been", async () => {
  const { client, open } = start();
  const preloaded = rowsOfA();
  const remount = () => client.subscribe("a", { n: 1 }, undefined, { preloaded }).snapshot.status;
  remount();
  const socket = await open();
  socket.grant(socket.expect("subscribe"), { patch: [] });
  expect(remount()).toBe("preloaded");
  socket.update(append("a", 8));
  expect(remount()).toBe("connecting");
});
