// The client's benchmark, which `npm run bench` runs against a server on a file with durable commits.
import { test } from "vitest";
import { preload, updateRow, type List } from "../src/index.js";
import { serve, until, useBinary } from "./server.js";

const binary = useBinary();
const app = {
  schema: `
    CREATE TABLE post (id INTEGER PRIMARY KEY, title TEXT NOT NULL, votes INTEGER NOT NULL DEFAULT 0);
    WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) INSERT INTO post (title) SELECT 'Post ' || i FROM n;`,
  queries: `
    -- name: posts public
    SELECT id, title, votes FROM post ORDER BY id LIMIT :limit;
    -- name: vote public
    UPDATE post SET votes = votes + 1 WHERE id = :id;`,
};

type Post = { id: number; title: string; votes: number };

/** Prints the median time of each action. They take turns, so that they meet the same noise. */
async function compare(rounds: number, actions: Record<string, () => unknown>): Promise<void> {
  const times = Object.entries(actions).map(([name, action]) => ({ name, action, took: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { action, took } of times) {
      const start = performance.now();
      await action();
      took.push(performance.now() - start);
    }
  }
  for (const { name, took } of times) report(name, took.sort((a, b) => a - b)[rounds >> 1] ?? NaN);
}

function report(name: string, milliseconds: number): void {
  process.stdout.write(`${name.padEnd(70)}${milliseconds.toFixed(3).padStart(10)} ms\n`);
}

async function scroll(list: List<Post>, rows: number): Promise<void> {
  await until(list, "live");
  while (list.snapshot.rows.length < rows) {
    if (list.snapshot.loading) await new Promise((resolve) => setImmediate(resolve));
    list.snapshot.loadMore();
  }
}

test("speed", { timeout: 600_000 }, async () => {
  const server = await serve(binary(), app, ["--max-rate", "0"]);
  const { client } = server.dial(null);
  const bare = () => client.call("exec", { name: "vote", params: { id: 1 } });
  const voteFor = (id: number, edits: boolean) => {
    const vote = (posts: readonly Post[]) => updateRow(posts, { id }, ({ votes }) => ({ votes: votes + 1 }));
    return client.exec("vote", { id }, { optimistic: edits ? (edit) => edit("posts", {}, vote) : undefined });
  };
  const once = () => voteFor(1, false);
  await compare(1000, { "a write with no receipt": bare, "a mutation": once });
  const many = (write: () => Promise<unknown>) => () => Promise.all(Array.from({ length: 1000 }, write));
  await compare(5, { "1,000 at once with no receipt": many(bare), "1,000 mutations at once": many(once) });
  await compare(300, {
    "50 rows by query": () => client.query("posts", { limit: 50 }),
    "50 rows by preload": () => preload(server.url, "posts", { limit: 50 }),
  });

  for (const rows of [100, 1000, 10_000]) {
    const list = client.list<Post>("posts");
    const start = performance.now();
    await scroll(list, rows);
    report(`loading ${rows} rows, 50 at a time`, performance.now() - start);
    let write: Promise<unknown> | undefined;
    await compare(300, {
      "  a mutation, until they show it": once,
      "  one with an edit, until they show that": () => {
        write = voteFor(1, true);
      },
      "  and from then until its answer": () => write,
    });
    if (rows === 1000) {
      const all = (edits: boolean) => () => Promise.all(list.snapshot.rows.map(({ id }) => voteFor(id, edits)));
      await compare(5, { "  a mutation of each row": all(false), "  the same, each with an edit": all(true) });
    }
    list.close();
  }
});
