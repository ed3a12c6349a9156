// @vitest-environment happy-dom
// The code of docs/ui.md and of the optimistic updates in docs/client.md, against a server.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { compile } from "svelte/compiler";
import { expect, onTestFinished, test, vi } from "vitest";
import { compileScript, parse } from "vue/compiler-sfc";
import WebSocket from "ws";
import { createProject, typeErrors } from "./project.js";
import { serve, useBinary } from "./server.js";

const run = promisify(execFile);
const binary = useBinary();
const manual = ["ui.md", "client.md"].map((page) => readFileSync(join(import.meta.dirname, "../../docs", page), "utf8")).join("");
const blocks = (language: string): string[] =>
  [...manual.matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, given, code]) => (given === language ? (code ?? "") : []));

/** Puts each of the manual's components on a page, and gives them all one list. */
const page = `
import { StrictMode, Suspense } from "react";
import { createRoot, hydrateRoot } from "react-dom/client";
import { mount } from "svelte";
import { fromStore, writable } from "svelte/store";
import { createApp, h, ref } from "vue";
import { Latest } from "./latest.js";
import SvelteTodos from "./svelte.js";
import { Todos } from "./todos.js";
import VueTodos from "./vue.js";
export * from "./actions.js";
export { client } from "./client.js";

const place = (id) => document.body.appendChild(Object.assign(document.createElement("div"), { id }));
const preloaded = JSON.parse(document.getElementById("preloaded").textContent);
const hydrated = hydrateRoot(document.getElementById("app"), <Todos list="home" preloaded={preloaded} />);
const [latest, suspended] = [createRoot(place("latest")), createRoot(place("suspended"))];
const [svelteList, vueList] = [fromStore(writable("home")), ref("home")];
mount(SvelteTodos, { target: place("svelte"), props: { get list() { return svelteList.current; } } });
createApp(() => h(VueTodos, { list: vueList.value })).mount(place("vue"));

export function show(list) {
  svelteList.current = vueList.value = list;
  if (list !== "home") hydrated.render(<Todos list={list} preloaded={preloaded} />);
  latest.render(<StrictMode><Latest list={list} /></StrictMode>);
  suspended.render(<StrictMode><Suspense fallback="Loading"><Todos list={list} /></Suspense></StrictMode>);
}`;

interface Page {
  show(list: string): void;
  add(list: string, title: string): Promise<unknown>;
  tick(id: string, done: boolean): Promise<unknown>;
  remove(id: string): Promise<unknown>;
  client: { close(): void; query(name: string, params: object): Promise<unknown> };
}

test("the manual's components pass tsc, render on a server, and go live in React, Svelte and Vue", async () => {
  const [table = "", queries = ""] = blocks("sql");
  const rows = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 45)
    INSERT INTO todo (id, list, title) SELECT i, 'home', i FROM n UNION ALL SELECT 'w', 'work', 'Ship'`;
  const { url, directory } = await serve(binary(), { schema: `${table}${rows};`, queries });
  const named = [...blocks("ts"), ...blocks("tsx")].map((code): [string, string] => [
    /^\/\/ (\S+)/.exec(code)?.[1] ?? "",
    code.replace("http://127.0.0.1:7420", url),
  ]);
  await createProject(binary(), directory, {
    ...Object.fromEntries(named),
    "svelte.js": compile(blocks("svelte").join(), { name: "Todos" }).js.code,
    "vue.js": compileScript(parse(blocks("vue").join()).descriptor, { id: "todos", inlineTemplate: true }).content,
    "page.jsx": page,
    "print.js": 'import { render } from "./render.js"; render("home").then(console.log);',
  });
  expect(await typeErrors(directory)).toBe("");
  const bundler = join(import.meta.dirname, "../node_modules/.bin/esbuild");
  const esbuild = (...flags: string[]) => run(bundler, ["--bundle", "--jsx=automatic", ...flags], { cwd: directory, maxBuffer: 1e8 });
  await esbuild("print.js", "--platform=node", "--outfile=print.cjs");
  const flags = ["OPTIONS_API", "PROD_DEVTOOLS", "PROD_HYDRATION_MISMATCH_DETAILS"].map((flag) => `--define:__VUE_${flag}__=false`);
  const bundle = await esbuild("page.jsx", "--global-name=page", "--loader:.js=ts", ...flags);

  const titles = (id: string): string => Array.from(document.querySelectorAll(`#${id} li`), (item) => item.textContent).join();
  const countdown = (from: number, length: number): string => Array.from({ length }, (_, i) => from - i).join();
  const lists = ["app", "suspended", "svelte", "vue"];
  const expectAll = (want: string) => vi.waitFor(() => expect(lists.map(titles)).toEqual(lists.map(() => want)), 20_000);
  document.body.innerHTML = (await run(process.execPath, ["print.cjs"], { cwd: directory })).stdout;
  expect(titles("app")).toBe(countdown(45, 20));
  const rendered = document.querySelector("#app li");
  const complaints = vi.spyOn(console, "error");

  vi.stubGlobal("WebSocket", WebSocket);
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- it stands in for a script element
  const app = (new Function(`${bundle.stdout}; return page`) as () => Page)();
  onTestFinished(() => app.client.close());
  app.show("home");
  await expectAll(countdown(45, 20));
  await vi.waitFor(() => expect(document.querySelector("#latest .live")?.children).toHaveLength(5));

  const added = app.add("home", "46");
  await Promise.all([added, app.remove("45"), app.tick("44", true)]);
  await expectAll(`46,${countdown(44, 19)}`);
  expect(await app.client.query("todos", { list: "home", limit: 2 })).toMatchObject([{ done: false }, { id: "44", done: true }]);
  expect(rendered?.isConnected).toBe(false);
  for (const id of ["app", "svelte", "vue"]) document.querySelector<HTMLElement>(`#${id} button`)?.click();
  await expectAll(`46,${countdown(44, 39)}`);

  app.show("work");
  await expectAll("Ship");
  expect([titles("latest"), document.querySelector("button"), complaints.mock.calls]).toEqual(["Ship", null, []]);
}, 120_000);
