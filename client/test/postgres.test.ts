import { spawn } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { createConnection, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import WebSocket from "ws";
import { connect, ErrorCode } from "../src/index.js";
import { createPostgres, end, findPostgres, listen } from "./cluster.js";
import { findBinary, until } from "./server.js";

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

/** Passes each connection to the port that `choose` gives, until the test ends. While held, it passes nothing back. */
async function proxy(choose: () => number) {
  const links = new Map<Socket, Socket>();
  const server = createServer((near) => {
    const far = createConnection(choose(), "127.0.0.1");
    const drop = (): void => {
      links.delete(far);
      near.destroy();
      far.destroy();
    };
    links.set(far, near);
    for (const socket of [near, far]) socket.setNoDelay().on("error", drop).on("close", drop);
    near.pipe(far).pipe(near);
  });
  onTestFinished(() => {
    server.close();
    for (const far of links.keys()) far.destroy();
  });
  return {
    port: await listen(server),
    hold: () => links.forEach((near, far) => far.unpipe(near)),
    release: () => links.forEach((near, far) => far.pipe(near)),
  };
}

const bin = findPostgres();
if (!bin) {
  process.stderr.write("SKIP: the tests that need Postgres: install a server, or set FRESHET_TEST_POSTGRES to the directory that has initdb\n");
}

describe.skipIf(!bin)("two nodes that follow Postgres, behind a balancer", { timeout: 90_000 }, () => {
  let binary: string;
  let directory: string;
  let postgres: Awaited<ReturnType<typeof createPostgres>>;

  beforeAll(async () => {
    directory = await mkdtemp(join(tmpdir(), "freshet-postgres-"));
    [binary, postgres] = await Promise.all([findBinary(directory), createPostgres(bin ?? "", directory)]);
    await postgres.start();
    await postgres.write("CREATE TABLE counter (id int PRIMARY KEY, n int); INSERT INTO counter VALUES (1, 0)");
    return async () => {
      await postgres.stop();
      await rm(directory, { recursive: true });
    };
  }, 600_000);

  const counter = { sql: "SELECT n FROM counter" };
  const count = (n: number) => postgres.write(`UPDATE counter SET n = ${n}`);

  /** Runs a node until the test ends. Holding its link to Postgres makes it lag. */
  async function startNode(name: string, ...more: string[]) {
    const link = await proxy(() => postgres.port);
    const from = postgres.url.replace(`:${postgres.port}`, `:${link.port}`);
    const flags = ["--dev", "--listen", "127.0.0.1:0", "--from", from, "--max-lag", "1m", ...more];
    const child = spawn(binary, ["serve", ...flags, `${name}.db`], { cwd: directory, stdio: ["ignore", "ignore", "pipe"] });
    const kill = () => end(child, "SIGKILL");
    onTestFinished(kill);
    const port = await new Promise<number>((listening, failed) => {
      let log = "";
      child.stderr.on("data", (chunk) => {
        const found = /msg=listening url=\S+:(\d+)\s/.exec((log += String(chunk)))?.[1];
        if (found) listening(Number(found));
      });
      child.on("close", () => failed(new Error(`the node ended:\n${log}`)));
    });
    return { port, link, kill };
  }

  /** Starts both nodes with the counter at 0. The balancer gives them out in turn, dead or alive. */
  async function startCluster() {
    await count(0);
    const [first, second] = await Promise.all([startNode("first"), startNode("second")]);
    let turn = 0;
    const balancer = await proxy(() => (turn++ % 2 ? second : first).port);
    async function dial() {
      const sockets: WebSocket[] = [];
      class Recorded extends WebSocket {
        constructor(address: string) {
          super(address);
          this.on("open", () => sockets.push(this));
        }
      }
      const client = connect(`http://127.0.0.1:${balancer.port}`, { WebSocket: Recorded, minRetryDelay: 20, maxRetryDelay: 200 });
      onTestFinished(() => client.close());
      const seen: number[] = [];
      const sub = client.subscribe<{ n: number }>(counter, [], ({ rows }) => {
        if (rows[0] && rows[0].n !== seen.at(-1)) seen.push(rows[0].n);
      });
      await until(sub, "live");
      return { client, sub, seen, sockets };
    }
    return { first, second, dial };
  }

  test("waitFor shows a write, and a migration, on either node", async () => {
    const { dial } = await startCluster();
    const users = [await dial(), await dial()];
    for (const [i, { client, sub }] of [...users, ...users].entries()) {
      await client.waitFor(await count(i + 1));
      expect(sub.snapshot).toMatchObject({ status: "live", rows: [{ n: i + 1 }] });
      await client.waitFor(await postgres.write(`ALTER TABLE counter ADD c${i} int DEFAULT 7`));
      expect(await client.query({ sql: `SELECT c${i} AS c FROM counter` })).toEqual([{ c: 7 }]);
    }
    for (const { client } of users) {
      await expect(client.waitFor("FF/0")).rejects.toMatchObject({ code: ErrorCode.InvalidParams });
      await expect(client.exec({ sql: "DELETE FROM counter" })).rejects.toMatchObject({ code: ErrorCode.Replica });
    }
  });

  test("a write through a node is shown at once, with every digit", async () => {
    await postgres.write("CREATE TABLE amount (id numeric PRIMARY KEY, n numeric, doc jsonb)");
    const { port } = await startNode("first", "--write-to", postgres.url);
    const client = connect(`http://127.0.0.1:${port}`, { WebSocket });
    onTestFinished(() => client.close());
    const sub = client.subscribe({ sql: "SELECT * FROM amount" });
    await until(sub, "live");
    const row = { id: 10n ** 30n + 1n, n: "1.000000000000000001", doc: { $blob: "AA==" } };
    const insert = { sql: "INSERT INTO amount VALUES ($1, $2, $3) RETURNING *" };
    expect(await client.exec(insert, [row.id, row.n, JSON.stringify(row.doc)])).toEqual({ changes: 1, rows: [row] });
    expect(sub.snapshot.rows).toEqual([row]);
    await client.exec({ sql: "UPDATE amount SET n = n + 1e-18" });
    expect(sub.snapshot.rows).toEqual([{ ...row, n: "1.000000000000000002" }]);
  });

  test("rows are stale while Postgres is down, on the same socket", async () => {
    const { client, sub, sockets } = await (await startCluster()).dial();
    await postgres.stop();
    expect((await until(sub, "stale")).rows).toEqual([{ n: 0 }]);
    expect(await client.query(counter)).toEqual([{ n: 0 }]);
    expect(client.status).toBe("stale");
    await postgres.start();
    await client.waitFor(await count(1));
    expect((await until(sub, "live")).rows).toEqual([{ n: 1 }]);
    expect(sockets).toHaveLength(1);
  });

  test("a client whose node is killed never goes back on one that lags", async () => {
    const { first, second, dial } = await startCluster();
    const { client, sub, seen, sockets } = await dial();
    second.link.hold();
    await client.waitFor(await count(1));
    await first.kill();
    await eventually(() => expect(sockets).toHaveLength(2));
    const query = client.query(counter);

    const newcomer = await dial();
    expect(newcomer.seen).toEqual([0]);
    expect(sub.snapshot).toMatchObject({ status: "stale", rows: [{ n: 1 }] });
    second.link.release();
    expect(await query).toEqual([{ n: 1 }]);
    await client.waitFor(await count(2));
    expect(sub.snapshot.status).toBe("live");
    expect(seen).toEqual([0, 1, 2]);
  });
});
