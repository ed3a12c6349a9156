import { expect, test, vi } from "vitest";
import { ErrorCode, type JsonValue, type Param } from "../src/index.js";
import { jwt } from "./jwt.js";
import { adminToken, serve, until, useBinary } from "./server.js";

const binary = useBinary();

const tokenOf = (sub: string, seconds = 3600): string => jwt({ sub, exp: Math.ceil(Date.now() / 1000) + seconds });

test("a write is visible when exec resolves, and new parameters bring a patch", async () => {
  const { client, frames } = (await serve(binary())).dial(tokenOf("ann"));
  const sub = client.subscribe("mine", { limit: 1 });
  expect(await client.exec("add", { body: "one" })).toEqual({ changes: 1, rows: [{ id: 1 }] });
  expect(sub.snapshot).toEqual({ status: "live", columns: ["id", "body"], rows: [{ id: 1, body: "one" }] });
  const [first] = sub.snapshot.rows;
  sub.setParams({ limit: 5 });
  await client.exec("add", { body: "two" });
  expect(sub.snapshot.rows).toHaveLength(2);
  expect(sub.snapshot.rows[0]).toBe(first);
  expect(frames.filter((frame) => frame.includes('"one"'))).toHaveLength(1);
});

test("resumes with a patch", async () => {
  const server = await serve(binary());
  const writer = server.dial(tokenOf("ann")).client;
  let missedWrite: Promise<unknown> = writer.exec("add", { body: "one" });
  const { client, sockets, frames } = server.dial(() => missedWrite.then(() => tokenOf("ann")));
  const sub = client.subscribe("mine", { limit: 5 });
  const before = await until(sub, "live");
  sockets[0]?.terminate();
  missedWrite = writer.exec("add", { body: "two" });
  await until(sub, "stale");
  const after = await until(sub, "live");
  expect(after.rows.map(({ body }) => body)).toEqual(["one", "two"]);
  expect(after.rows[0]).toBe(before.rows[0]);
  expect(frames.at(-1)).toContain('"patch":');
  expect(frames.at(-1)).not.toContain('"one"');
});

test("is stale while the server is dead, and right after a restart", async () => {
  const server = await serve(binary());
  const { client } = server.dial(tokenOf("ann"));
  const sub = client.subscribe("mine", { limit: 5 });
  await client.exec("add", { body: "one" });
  await server.kill();
  const stale = await until(sub, "stale");
  await Promise.all([client.exec("add", { body: "two" }), server.restart()]);
  expect(sub.snapshot).toMatchObject({ status: "live", rows: [{ body: "one" }, { body: "two" }] });
  expect(sub.snapshot.rows[0]).toBe(stale.rows[0]);
});

test("a token expires with an error, unless a function renews it", async () => {
  const server = await serve(binary());
  const renew = vi.fn(() => tokenOf("ann", 2));
  const renewing = server.dial(renew);
  const statuses = new Set<string>();
  const renewed = renewing.client.subscribe("mine", { limit: 5 }, ({ status }) => statuses.add(status));
  await until(renewed, "live");

  const { client, sockets } = server.dial(tokenOf("ann", 2));
  const [sub, total] = [client.subscribe("mine", { limit: 5 }), client.subscribe("total")];
  await until(sub, "live");
  expect((await until(sub, "error")).error?.code).toBe(ErrorCode.Auth);
  await vi.waitFor(() => expect(client.error?.code).toBe(ErrorCode.Auth), 10_000);
  expect(total.snapshot.status).toBe("live");
  await renewing.client.exec("add", { body: "one" });
  expect([renewed.snapshot.rows.length, [...statuses]]).toEqual([1, ["live"]]);
  expect(renew.mock.calls.length).toBeGreaterThan(1);

  client.setToken(tokenOf("ann"));
  expect((await until(sub, "live")).rows).toEqual([{ id: 1, body: "one" }]);
  expect([client.error, sockets.length, renewing.sockets.length]).toEqual([undefined, 1, 1]);
});

test("follows a change of user, a bad token and signing out", async () => {
  const { client } = (await serve(binary())).dial(tokenOf("ann"));
  const sub = client.subscribe("mine", { limit: 5 });
  await client.exec("add", { body: "ann's" });
  client.setToken(tokenOf("bob"));
  await client.exec("add", { body: "bob's" });
  expect(sub.snapshot.rows).toEqual([{ id: 2, body: "bob's" }]);
  client.setToken(jwt({ sub: "ann" }, "another secret"));
  await expect(client.exec("add", { body: "nobody's" })).rejects.toMatchObject({ code: ErrorCode.Auth });
  client.setToken(null);
  expect(await client.query("total")).toEqual([{ n: 2 }]);
  expect([client.status, sub.snapshot.error?.code]).toEqual(["live", ErrorCode.Auth]);
});

test("every type makes the round trip", async () => {
  const { client } = (await serve(binary())).dial(adminToken);
  const sub = client.subscribe({ sql: "SELECT id, body FROM note" });
  await client.exec({ sql: "INSERT INTO note (id) VALUES (1)" });
  const blob = Uint8Array.from({ length: 20_000 }, (_, i) => i);
  const values: Param[] = [2n ** 63n - 1n, -(2n ** 53n) - 1n, 2 ** 53 - 1, 2 ** 60, 1e20, 0.1, Infinity, -Infinity];
  for (const body of [...values, " 9007199254740993", blob, blob.map((byte) => byte + 1), new Uint8Array(), null]) {
    const { rows } = await client.exec({ sql: "UPDATE note SET body = ? RETURNING body" }, [body]);
    expect(rows).toEqual([{ body }]);
    expect(sub.snapshot.rows).toEqual([{ id: 1, body }]);
    expect(await client.query({ sql: "SELECT ? AS body" }, [body])).toEqual([{ body }]);
  }
});

test("an array or an object is bound as its JSON", async () => {
  const { client } = (await serve(binary())).dial(adminToken);
  const big = 2n ** 53n + 1n;
  const ids = [1, big];
  const sql = "SELECT id, json(body) AS doc FROM note WHERE id IN (SELECT value FROM json_each(:ids)) ORDER BY id";
  const sub = client.subscribe<{ doc: JsonValue }>({ sql }, { ids });
  const doc = { tags: ["a", null, true], huge: 2n ** 64n + 1n, far: -Infinity };
  await client.exec({ sql: "INSERT INTO note (id, body) SELECT value, ? FROM json_each(?)" }, [doc, [1, 2, big]]);
  expect(sub.snapshot.rows).toEqual([{ id: 1, doc }, { id: big, doc }]);

  ids[0] = 2;
  sub.setParams({ ids });
  const [row] = (await until(sub, "live")).rows;
  expect(row).toEqual({ id: 2, doc });
  expect(await client.query({ sql: "SELECT id FROM note WHERE id = 1 AND body = ?" }, [row?.doc ?? null])).toEqual([{ id: 1 }]);

  sub.setParams({ ids: [NaN] });
  expect((await until(sub, "error")).error?.code).toBe(ErrorCode.InvalidParams);
});

test("JSON that looks like a BLOB stays JSON", async () => {
  const { client } = (await serve(binary())).dial(adminToken);
  const statement = { sql: "SELECT json(body) AS doc, x'00' AS bytes FROM note" };
  const sub = client.subscribe(statement);
  await client.exec({ sql: "INSERT INTO note (body) VALUES (?)" }, ['{"$blob":"AA=="}']);
  const rows = [{ doc: { $blob: "AA==" }, bytes: Uint8Array.of(0) }];
  expect([sub.snapshot.rows, await client.query(statement)]).toEqual([rows, rows]);
});

test("odd names are data, and nested integers are exact", async () => {
  const { client } = (await serve(binary())).dial(adminToken);
  const sub = client.subscribe({
    sql: `SELECT id, json_object('__proto__', body, 'a/~b', body, 'pad', printf('%100s', '')) AS __proto__, body AS constructor FROM note`,
  });
  const statuses = new Set<string>();
  sub.onChange(({ status }) => statuses.add(status));
  await client.exec({ sql: "INSERT INTO note (body) VALUES (1)" });
  const big = 2n ** 53n + 1n;
  await client.exec({ sql: "UPDATE note SET body = ?" }, [big]);
  const row = sub.snapshot.rows[0] ?? {};
  expect(Object.keys(row)).toEqual(["id", "__proto__", "constructor"]);
  expect(Object.entries(row.__proto__ ?? {}).slice(0, 2)).toEqual([["__proto__", big], ["a/~b", big]]);
  expect([Object.getPrototypeOf(row), row.constructor, [...statuses]]).toEqual([Object.prototype, big, ["live"]]);
});

test("errors have their code and place", async () => {
  const { client } = (await serve(binary())).dial(adminToken);
  const { error } = await until(client.subscribe({ sql: "SELECT titel FROM note" }), "error");
  expect(error).toMatchObject({ code: ErrorCode.Sql, line: 1, column: 8 });
  await expect(client.query("missing")).rejects.toMatchObject({ code: ErrorCode.UnknownName });
  expect(await client.call("explain", { sql: "SELECT * FROM note WHERE id = ?", params: [1n] })).toHaveProperty("mode");
});

test("only the subscriptions beyond the server's limit fail", async () => {
  const { client, sockets } = (await serve(binary(), undefined, ["--max-subscriptions", "3"])).dial(null);
  const subs = Array.from({ length: 8 }, () => client.subscribe("total"));
  await Promise.all(subs.map((sub, i) => until(sub, i < 3 ? "live" : "error")));
  expect([subs[7]?.snapshot.error?.code, sockets.length]).toEqual([ErrorCode.Limit, 1]);
});
