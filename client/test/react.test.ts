// @vitest-environment happy-dom
import { act, createElement, StrictMode, Suspense } from "react";
import { createRoot, hydrateRoot, type Root } from "react-dom/client";
import { renderToString } from "react-dom/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Client, Params, Preloaded } from "../src/index.js";
import { pack } from "../src/preloaded.js";
import { useLiveQuery } from "../src/react.js";
import { append, pass, start } from "./fake.js";

interface Props {
  client: Client | null;
  name?: string;
  params?: Params;
  preloaded?: Preloaded<{ id: number }>;
  renders?: string[];
}

function List({ client, name = "a", params, preloaded, renders }: Props): string {
  const { status, rows } = useLiveQuery<{ id: number }>(client, name, params, { preloaded });
  const text = `${status} [${rows.map(({ id }) => id).join()}]`;
  renders?.push(text);
  return text;
}

async function step(action: () => void): Promise<void> {
  await act(async () => {
    action();
    await pass();
  });
  await pass();
}

/** Mounts a list under StrictMode, and brings it to "live [1]". */
async function mount(params: Params) {
  vi.stubGlobal("IS_REACT_ACT_ENVIRONMENT", true);
  const { client, open } = start();
  const socket = await open();
  const element = document.createElement("div");
  const root = createRoot(element);
  const renders: string[] = [];
  const render = (props: Partial<Props>) =>
    step(() => root.render(createElement(StrictMode, null, createElement(List, { client, renders, ...props }))));
  const unmount = () => step(() => root.unmount());
  onTestFinished(unmount);
  await render({ params });
  expect(element.textContent).toBe("connecting []");
  await step(() => socket.grant(socket.expect("subscribe")));
  renders.length = 0;
  return { socket, element, render, renders, unmount };
}

test("subscribes once, follows updates, and unsubscribes", async () => {
  const { socket, element, unmount } = await mount([]);
  await step(() => socket.update(append("a", 2)));
  expect(element.textContent).toBe("live [1,2]");
  await unmount();
  socket.expect("unsubscribe");
});

test("equal parameters change nothing", async () => {
  const { socket, render, renders } = await mount({ a: 1n, b: Uint8Array.of(1) });
  await render({ params: { b: Uint8Array.of(1), a: 1n } });
  socket.expect();
  expect(new Set(renders)).toEqual(new Set(["live [1]"]));
});

test("an array is compared by its elements", async () => {
  const { socket, render } = await mount({ ids: [1, { a: 2n }] });
  await render({ params: { ids: [1, { a: 2 }] } });
  socket.expect();
  await render({ params: { ids: [1, { a: 3 }] } });
  expect(socket.expect("rebind")[0].params).toMatchObject({ params: { ids: [1, { a: 3 }] } });
});

test("other parameters rebind, and no render calls the old rows live", async () => {
  const { socket, element, render, renders } = await mount([1]);
  await render({ params: [2] });
  await step(() => socket.update(append("a", 2)));
  expect(new Set(renders)).toEqual(new Set(["stale [1]"]));
  await step(() => socket.answer(...socket.expect("rebind")));
  expect(element.textContent).toBe("live [1,2]");
});

test("another statement starts afresh", async () => {
  const { socket, render, renders } = await mount([1]);
  await render({ name: "b", params: [2] });
  expect(new Set(renders)).toEqual(new Set(["connecting []"]));
  expect(socket.expect("unsubscribe", "subscribe")[1].params).toEqual({ name: "b", params: [2] });
});

test("a bad parameter is a status, not a crash", async () => {
  const { element, render } = await mount([1]);
  await render({ params: [NaN] });
  expect(element.textContent).toBe("error []");
});

test("server rendering subscribes to nothing", async () => {
  const { client, open } = start();
  for (const each of [client, null]) expect(renderToString(createElement(List, { client: each }))).toBe("connecting []");
  (await open()).expect();
});

describe("with suspense", () => {
  function Suspending({ client, params, renders }: Props): string {
    const { status, rows, error } = useLiveQuery<{ id: number }>(client, "a", params, { suspense: true });
    renders?.push(status);
    return error?.message ?? `[${rows.map(({ id }) => id).join()}]`;
  }

  async function suspend(component = Suspending) {
    vi.stubGlobal("IS_REACT_ACT_ENVIRONMENT", true);
    const { client, open } = start({ pingInterval: 1e6 });
    const socket = await open();
    const element = document.createElement("div");
    const root = createRoot(element);
    const renders: string[] = [];
    const twice = [1, 2].map((key) => createElement(component, { key, client, params: [1], renders }));
    await step(() => root.render(createElement(StrictMode, null, createElement(Suspense, { fallback: "Loading" }, twice))));
    const unmount = () => step(() => root.unmount());
    onTestFinished(unmount);
    return { socket, element, renders, unmount };
  }

  test("the fallback shows however long the rows take, and equal components share a subscription", async () => {
    const { socket, element, renders, unmount } = await suspend();
    await pass(60_000);
    expect(element.textContent).toBe("Loading");
    await step(() => socket.grant(socket.expect("subscribe")));
    await pass(60_000);
    await step(() => socket.update(append("a", 2)));
    expect([element.textContent, new Set(renders)]).toEqual(["[1,2][1,2]", new Set(["live"])]);
    await unmount();
    socket.expect();
    await pass(5000);
    socket.expect("unsubscribe");
  });

  test("a component with several slow queries keeps the first until the last has come", async () => {
    const names = ["a", "b", "c", "d"];
    const Several = ({ client }: Props): string => names.map((name) => useLiveQuery(client, name, [], { suspense: true }).status).join();
    const { socket, element } = await suspend(Several);
    for (const name of names) {
      await pass(3000);
      const subscribes = socket.expect("subscribe");
      expect(subscribes[0].params.name).toBe(name);
      await step(() => socket.grant(subscribes));
    }
    await step(() => vi.advanceTimersByTime(1000));
    expect(element.textContent).toBe("live,live,live,live".repeat(2));
  });

  test("an error ends the wait", async () => {
    const { socket, element } = await suspend();
    await step(() => socket.refuse(...socket.expect("subscribe"), -32003, "no "));
    expect(element.textContent).toBe("no no ");
  });

  test("a component that is never mounted leaks nothing", async () => {
    const { socket, unmount } = await suspend();
    await unmount();
    await step(() => socket.grant(socket.expect("subscribe")));
    await pass(5000);
    socket.expect("unsubscribe");
  });
});

test("preloaded rows hydrate, and no render lacks them", async () => {
  vi.stubGlobal("IS_REACT_ACT_ENVIRONMENT", true);
  const preloaded = pack<{ id: number }>('{"name":"a"}', '{"columns":["id"],"rows":[{"id":1}],"cursor":"c1"}', undefined);
  const element = document.createElement("div");
  element.innerHTML = renderToString(createElement(List, { client: null, preloaded }));
  const { client, open } = start();
  const renders: string[] = [];
  const onRecoverableError = vi.fn();
  let root: Root | undefined;
  const list = createElement(StrictMode, null, createElement(List, { client, preloaded, renders }));
  await step(() => (root = hydrateRoot(element, list, { onRecoverableError })));
  onTestFinished(() => step(() => root?.unmount()));
  const socket = await open();
  await step(() => socket.grant(socket.expect("subscribe"), { patch: [] }));
  expect([[...new Set(renders)], onRecoverableError.mock.calls]).toEqual([["preloaded [1]", "live [1]"], []]);
});
