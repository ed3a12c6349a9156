import { expect, test } from "vitest";
import { createProject, typeErrors } from "./project.js";
import { install, useBinary } from "./server.js";

const binary = useBinary();

const schema = `
CREATE TABLE user (id TEXT PRIMARY KEY NOT NULL, name TEXT NOT NULL, picture BLOB);
CREATE TABLE issue (
  id INTEGER PRIMARY KEY, title TEXT NOT NULL, open BOOLEAN NOT NULL, assignee TEXT REFERENCES user,
  state TEXT NOT NULL CHECK (state IN ('new', 'done')), extra);
CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER NOT NULL, author TEXT NOT NULL, hidden BOOLEAN NOT NULL);`;

const queries = `
-- name: issues
SELECT i.id, title, open, state, extra, u.name AS assignee,
  (SELECT json_group_array(json_object('hidden', hidden, 'author', json((SELECT json_object('name', name) FROM user WHERE id = c.author))))
   FROM comment c WHERE c.issue = i.id) AS comments
FROM issue i LEFT JOIN user u ON u.id = i.assignee WHERE open = :open ORDER BY i.id DESC LIMIT :limit;
-- name: mine
SELECT count(*) AS n FROM issue WHERE assignee = :auth_sub;
-- name: newest
SELECT title FROM issue ORDER BY id DESC LIMIT :limit;
-- name: rename
UPDATE issue SET title = :title WHERE id = :id RETURNING open;
`;

const prelude = `
import { connect, insertRow, preload, preloadedRows, preloadList, removeRow, updateRow } from "freshet-client";
import type { Client, SqlValue, TypedClient } from "freshet-client";
import { useLiveList, useLiveQuery } from "freshet-client/react";
import * as svelte from "freshet-client/svelte";
import * as vue from "freshet-client/vue";
import { get } from "svelte/store";
import { names, type IssuesRow, type Schema } from "./names.js";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Want>(): <Got>(got: Got, ...proof: Same<Got, Want> extends true ? [] : [never]) => void;
declare const issue: IssuesRow;
const client = connect("/", { names });
const maybe = Math.random() < 1 ? client : null;
const plain = connect("/");
const params = { open: true, limit: 5 };
const rename = { id: 1, title: "" };
`;

const passing = `
is<TypedClient<Schema>>()(client);
is<number | bigint>()(issue.id);
is<string>()(issue.title);
is<boolean>()(issue.open);
is<"new" | "done">()(issue.state);
is<SqlValue>()(issue.extra);
is<string | null>()(issue.assignee);
for (const { hidden, author } of issue.comments) { is<boolean>()(hidden); is<string | undefined>()(author?.name); }
client.subscribe("issues", params, ({ rows }) => is<readonly IssuesRow[]>()(rows)).setParams({ open: false, limit: 5n });
client.subscribe("mine").onChange(({ rows }) => rows.forEach(({ n }) => is<number>()(n)));
is<IssuesRow[]>()(await client.query("issues", params));
(await client.exec("rename", rename)).rows.forEach(({ open }) => is<boolean>()(open));
client.exec("rename", rename, { optimistic: (edit) => edit("issues", { open: true }, (rows) => updateRow(rows, { id: 1 }, { title: "" })) });
client.exec("rename", rename, { optimistic: (edit) => edit("issues", {}, (rows, { open }) => (open ? rows : removeRow(rows, { id: 1 }))) });
insertRow([issue], issue, { key: ["id", "title"], at: (a, b) => a.title.localeCompare(b.title) });
is<readonly IssuesRow[]>()(client.list("issues", { open: true }).snapshot.rows);
client.list("newest").snapshot.loadMore();
is<readonly IssuesRow[]>()(preloadedRows(await preload("/", "issues", params, { names })));
useLiveQuery(maybe, "issues", params, { preloaded: await preload("/", "issues", params, { names }), suspense: true });
useLiveList(maybe, "issues", { open: true }, { preloaded: await preloadList("/", "issues", { open: true }, { names }) });
is<readonly IssuesRow[]>()(useLiveQuery(maybe, "issues", params).rows);
is<readonly IssuesRow[]>()(useLiveList(client, "issues", { open: true }).rows);
is<readonly IssuesRow[]>()(vue.useLiveQuery(maybe, "issues", () => params).value.rows);
is<readonly IssuesRow[]>()(get(svelte.liveList(maybe, "issues", () => ({ open: true }))).rows);
useLiveQuery(client, "mine"); useLiveList(client, "newest"); vue.useLiveQuery(client, "mine"); svelte.liveQuery(client, "mine");

// With no generated module, anything goes.
is<Client>()(plain);
is<readonly { n: number }[]>()(plain.subscribe<{ n: number }>({ sql: "" }, [1]).snapshot.rows);
is<readonly { n: number }[]>()(useLiveQuery<{ n: number }>(null, "any", { a: 1 }).rows);
plain.exec("any", [1], { optimistic: (edit) => edit<{ n: number }>("other", [1], (rows) => removeRow(rows, { n: 1 })) });
useLiveList(plain, { sql: "" }, { a: 1 }, { preloaded: await preloadList("/", { sql: "" }, { a: 1 }) }).rows[0]?.anything;
vue.useLiveQuery(plain, "any", [1]); svelte.liveQuery(plain, { sql: "" }, () => ({ a: 1 }));
`;

const failing = [
  `client.subscribe<{ nope: Date }>("noSuchName", { wrong: 1 })`,
  `client.subscribe("noSuchName")`,
  `client.subscribe("rename", rename)`,
  `client.subscribe({ sql: "SELECT 1" })`,
  `client.subscribe("issues")`,
  `client.subscribe("issues", { open: true })`,
  `client.subscribe("issues", { open: true, limit: 5, wrong: 1 })`,
  `client.subscribe("issues", { open: "yes", limit: 5 })`,
  `client.subscribe("issues", { open: true, limit: null })`,
  `client.subscribe("mine", { auth_sub: "ann" })`,
  `client.subscribe("issues", params).setParams({ limit: 5 })`,
  `client.subscribe("issues", params, ({ rows }) => rows[0]?.titel)`,
  `issue.assignee.length`,
  `issue.comments[0]?.author.name`,
  `issue.comments[0]?.author?.nmae`,
  `issue.extra.length`,
  `issue.state === "open"`,
  `issue.title = ""`,
  `client.query("rename", rename)`,
  `client.exec("issues", params)`,
  `client.exec("rename", { id: 1, title: null })`,
  `client.exec("rename", { id: 1, title: new Date() })`,
  `client.exec("rename", rename, { optimistic: (edit) => edit("nope", {}, (rows) => rows) })`,
  `client.exec("rename", rename, { optimistic: (edit) => edit("issues", { opne: true }, (rows) => rows) })`,
  `client.exec("rename", rename, { optimistic: (edit) => edit("issues", {}, (rows) => [...rows, { id: 1 }]) })`,
  `insertRow([issue], { id: 1 }, { key: "id", at: "end" })`,
  `insertRow([issue], issue, { key: "di", at: "end" })`,
  `updateRow([issue], { id: 1 }, { open: 1 })`,
  `removeRow([issue], { di: 1 })`,
  `client.list("mine")`,
  `client.list("issues", params)`,
  `client.list("newest", { wrong: 1 })`,
  `preload("/", "nope", {}, { names })`,
  `preload("/", "issues", { limit: 5 }, { names })`,
  `useLiveQuery(client, "nope")`,
  `useLiveQuery(maybe, "issues", { limit: 5 })`,
  `useLiveQuery<{ nope: Date }>(client, "issues", params)`,
  `useLiveQuery(client, "issues", params, { preloaded: await preload("/", "mine", {}, { names }) })`,
  `useLiveList(client, "mine")`,
  `useLiveList(maybe, "issues", {})`,
  `vue.useLiveQuery(client, "nope")`,
  `vue.useLiveList(maybe, "issues", () => ({ open: 7 }))`,
  `svelte.liveQuery(client, "issues", () => ({ limit: 5 }))`,
  `svelte.liveList(client, "nope")`,
  `const untyped: Client = client`,
  `is<string>()(issue.assignee)`,
];

test("generated names pass tsc where they are used rightly, and fail it on each mistake", async () => {
  const directory = await install(binary(), { schema, queries });
  const mistakes = failing.map((line) => `// @ts-expect-error\n${line};\n`).join("");
  await createProject(binary(), directory, { "passing.ts": prelude + passing, "failing.ts": prelude + mistakes });
  expect(await typeErrors(directory)).toBe("");
}, 120_000);
