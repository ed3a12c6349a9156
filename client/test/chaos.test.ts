// Mutations under lost sockets and killed servers. FRESHET_CHAOS_SEED picks another workload and other faults.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { connect, insertRow, updateRow, type Client, type FreshetError, type Socket } from "../src/index.js";
import { createPostgres, findPostgres } from "./cluster.js";
import { jwt } from "./jwt.js";
import { randomFrom } from "./random.js";
import { adminToken, serve, until, useBinary } from "./server.js";

const binary = useBinary();
const seed = Number(process.env.FRESHET_CHAOS_SEED ?? 1);
const clients = 4;

// No statement here may be repeated or reordered without showing. Whether `spend` fails depends on all that came before it.
const schema = `
CREATE TABLE account (id integer PRIMARY KEY, earned integer NOT NULL, balance integer NOT NULL CHECK (balance >= 0));
CREATE TABLE entry (account integer NOT NULL, place integer NOT NULL, label integer NOT NULL, PRIMARY KEY (account, place));
INSERT INTO account VALUES (0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0);`;
const queries = `
-- name: accounts
SELECT id, earned, balance FROM account ORDER BY id;
-- name: entries
SELECT place, label FROM entry WHERE account = :account ORDER BY place DESC LIMIT :limit;
-- name: earn
INSERT INTO entry SELECT id, earned + 1, :label FROM account WHERE id = :account;
UPDATE account SET earned = earned + 1, balance = balance + 1 WHERE id = :account RETURNING balance;
-- name: spend
UPDATE account SET balance = balance - 3 WHERE id = :account RETURNING balance;
`;

type Account = { id: number; earned: number; balance: number };
type Entry = { place: number; label: number };
type Listener = (event: { data: unknown; code: number }) => void;
type Random = (below: number) => number;

/** A socket with a delay. Once it is cut the client hears nothing more, but what it has sent may still arrive, however late. */
class FaultySocket implements Socket {
  readonly #socket: WebSocket;
  readonly #random: Random;
  readonly #listeners: [string, Listener][] = [];
  #sending = Promise.resolve();
  #cut = false;

  constructor(url: string, random: Random) {
    this.#random = random;
    this.#socket = new WebSocket(url);
    for (const type of ["open", "error", "message", "close"] as const) {
      this.#socket.addEventListener(type, (event) => this.#emit(type, "data" in event ? event.data : ""));
    }
  }

  addEventListener(type: string, listener: Listener): void {
    this.#listeners.push([type, listener]);
  }

  send(message: string): void {
    const delay = this.#random(20) === 0 ? this.#random(20) : 0;
    this.#sending = this.#sending.then(async () => {
      if (delay > 0) await sleep(delay);
      if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
    });
  }

  close(): void {
    this.#socket.terminate();
  }

  cut(): void {
    this.#emit("close", "");
    this.#cut = true;
    if (this.#random(2) === 0) this.close();
    else void this.#sending.then(() => sleep(100)).then(() => this.close());
  }

  #emit(type: string, data: unknown): void {
    if (this.#cut) return;
    for (const [wanted, listener] of this.#listeners) if (wanted === type) listener({ data, code: 1006 });
  }
}

/** Makes one account's mutations, and checks each outcome and each snapshot against what they would be with no faults. */
async function work(client: Client, account: number, count: number, random: Random, afterEach: () => void): Promise<void> {
  const labels: number[] = [];
  const faults: string[] = [];
  let balance = 0;
  const accounts = client.subscribe<Account>("accounts");
  const entries = client.list<Entry>("entries", { account }, { pageSize: 10 });
  await Promise.all([until(accounts, "live"), until(entries, "live")]);
  const check = (): void => {
    const earned = accounts.snapshot.rows[account]?.earned;
    const newest = entries.snapshot.rows.map(({ label }) => label).join();
    if (earned !== labels.length) faults.push(`${String(earned)} earned on show after ${labels.length}`);
    if (newest !== labels.slice(-10).reverse().join()) faults.push(`the entries ${newest} on show after ${labels.length}`);
  };
  accounts.onChange(check);
  entries.onChange(check);

  const [outcomes, expected] = [[] as Promise<unknown>[], [] as unknown[]];
  for (let label = 0; label < count; label++) {
    let write: Promise<{ rows: { balance: number }[] }>;
    if (random(3) > 0) {
      labels.push(label);
      expected.push(++balance);
      write = client.exec("earn", { account, label }, {
        optimistic(edit) {
          edit<Account>("accounts", {}, (rows) => updateRow(rows, { id: account }, ({ earned }) => ({ earned: earned + 1 })));
          edit<Entry>("entries", { account }, (rows) => insertRow(rows, { place: -1 - label, label }, { key: "place", at: "start" }));
        },
      });
    } else {
      expected.push(balance < 3 ? "refused" : (balance -= 3));
      write = client.exec("spend", { account }, {
        optimistic: (edit) => edit<Account>("accounts", {}, (rows) => updateRow(rows, { id: account }, { balance: -1 })),
      });
    }
    const refused = (error: unknown) => (/check constraint/i.test((error as FreshetError).message) ? "refused" : error);
    outcomes.push(write.then(({ rows }) => rows[0]?.balance, refused).finally(afterEach));
    check();
    if (random(10) === 0) await outcomes.at(-1 - random(150));
  }
  expect(await Promise.all(outcomes)).toEqual(expected);
  expect(faults.slice(0, 5)).toEqual([]);
  await Promise.all([until(accounts, "live"), until(entries, "live")]);
  expect(accounts.snapshot.rows[account]).toEqual({ id: account, earned: labels.length, balance });
  expect(entries.snapshot.rows).toEqual(labels.map((label, i) => ({ place: i + 1, label })).slice(-10).reverse());
}

/** Runs the clients against servers that hold the same data. It returns how many faults there were. */
async function wreak(servers: Awaited<ReturnType<typeof serve>>[], mutations: number) {
  const random = randomFrom(seed);
  const sockets = new Map<number, FaultySocket>();
  const counts = { cuts: 0, kills: 0, resent: 0 };
  let restarting: Promise<unknown> | undefined;
  const strike = (): void => {
    const server = servers[random(servers.length)];
    if (random(40) === 0) {
      counts.cuts++;
      sockets.get(random(clients))?.cut();
    } else if (random(400) === 0 && server && !restarting) {
      counts.kills++;
      restarting = server.kill().then(server.restart).then(() => (restarting = undefined));
    }
  };

  const all = Array.from({ length: clients }, (_, account) => {
    class Socket extends FaultySocket {
      constructor() {
        super(`${servers[random(servers.length)]?.url ?? ""}/v1/ws`, random);
        sockets.set(account, this);
      }
      override send(message: string): void {
        if (message.includes('"age"')) counts.resent++;
        super.send(message);
      }
    }
    const token = jwt({ sub: `user ${account % 2}` }); // two clients for each
    const client = connect("http://balancer.test", { token, WebSocket: Socket, minRetryDelay: 10, maxRetryDelay: 100 });
    onTestFinished(() => client.close());
    return client;
  });
  const watched = all.map((client) => client.subscribe("accounts"));
  await Promise.all(all.map((client, account) => work(client, account, mutations / clients, randomFrom(seed * clients + account), strike)));
  await restarting;

  const admin = servers[0]?.dial(adminToken).client;
  await admin?.exec({ sql: "UPDATE account SET earned = earned" }); // after which a node has all the writes
  const truth = await admin?.query("accounts");
  const wrong = "SELECT count(*) AS n FROM account WHERE earned <> (SELECT count(*) FROM entry WHERE account = account.id)";
  expect(await admin?.query({ sql: wrong })).toEqual([{ n: 0 }]);
  for (const sub of watched) await expect.poll(() => sub.snapshot, { timeout: 30_000 }).toMatchObject({ status: "live", rows: truth });
  return counts;
}

test(`10,000 mutations each take effect once, and show once throughout (seed ${seed})`, { timeout: 300_000 }, async () => {
  const counts = await wreak([await serve(binary(), { schema, queries })], 10_000);
  expect(Math.min(counts.cuts / 100, counts.kills / 3, counts.resent / 1000), JSON.stringify(counts)).toBeGreaterThanOrEqual(1);
});

const postgresBin = findPostgres();

test.skipIf(!postgresBin)(`so do 2,000 through two nodes (seed ${seed})`, { timeout: 300_000 }, async () => {
  const directory = await mkdtemp(join(tmpdir(), "freshet-postgres-"));
  const postgres = await createPostgres(postgresBin ?? "", directory);
  onTestFinished(async () => {
    await postgres.stop();
    await rm(directory, { recursive: true });
  });
  await postgres.start();
  await postgres.write(schema);
  const node = () => serve(binary(), { schema: "", queries }, ["--from", postgres.url, "--write-to", postgres.url, "--receipts"]);
  const counts = await wreak([await node(), await node()], 2_000);
  expect(Math.min(counts.cuts / 20, counts.resent / 200), JSON.stringify(counts)).toBeGreaterThanOrEqual(1);
});
