// Drives Chromium, or Firefox if FRESHET_TEST_BROWSER says so, and fails any test whose pages misbehave.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const patience = 15_000;
const connectionLost =
  /^WebSocket connection to .* failed|^(Firefox can’t establish a|The) connection to .*ws:|^Failed to load resource: net::ERR_(CONNECTION_|INCOMPLETE_CHUNKED|EMPTY_RESPONSE|SOCKET_NOT_CONNECTED)/;

function find(setting: string, ...names: string[]): string {
  const places = (process.env.PATH ?? "").split(delimiter).flatMap((dir) => names.map((name) => join(dir, name)));
  const path = process.env[setting] || places.find((place) => existsSync(place));
  if (!path) throw new Error(`${names.join(" or ")} is not on PATH: install it, or set ${setting} to its path`);
  return path;
}

export const inFirefox = process.env.FRESHET_TEST_BROWSER === "firefox";

// This channel drives a stock Firefox by WebDriver BiDi. It takes an older Playwright, since 1.65 sends commands that Firefox ESR 153 lacks.
const browser = inFirefox
  ? ((await (await import("playwright-for-firefox")).firefox.launch({ channel: "moz-firefox", executablePath: find("FIREFOX", "firefox-esr", "firefox") })) as unknown as Browser)
  : await chromium.launch({ executablePath: find("CHROMIUM", "chromium", "chromium-browser"), args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/** Markup that would raise a dialog, or make an element that expectText finds, if a page parsed it. */
export const markup = `<script>alert(1)</script><img src=x onerror=alert(2)>`;

interface Options {
  javaScriptEnabled?: boolean;
  /** Another origin that the tab may reach. */
  other?: string;
}

/**
 * Opens a tab for the length of a test. The test fails on a request to another origin, a dialog, a policy
 * violation, an exception, or a console error that does not match expected.
 */
export async function open(t: TestContext, url: string, expected?: RegExp, { javaScriptEnabled = true, other }: Options = {}): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, javaScriptEnabled });
  const faults: string[] = [];
  const checkAddress = (address: string): void => {
    if (!address.startsWith("data:") && ![url, other ?? url].some((own) => new URL(own).host === new URL(address).host)) faults.push(`request to ${address}`);
  };
  context.setDefaultTimeout(patience);
  context.on("request", (request) => checkAddress(request.url()));
  context.on("page", (page) => page.on("websocket", (socket) => checkAddress(socket.url())));
  context.on("weberror", (failure) => connectionLost.test(failure.error().message) || faults.push(String(failure.error())));
  context.on("dialog", (dialog) => {
    faults.push(`dialog ${dialog.message()}`);
    void dialog.dismiss();
  });
  context.on("console", (message) => {
    // The server stops before the tab closes, so a socket or a stream may always fail.
    if (message.type() !== "error" || connectionLost.test(message.text())) return;
    if (!expected?.test(message.text())) faults.push(message.text());
  });
  await context.addInitScript(`addEventListener("securitypolicyviolation", (e) => console.error("violated " + e.violatedDirective))`);
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** Waits until read gives want. */
export async function eventually<T>(read: () => Promise<T>, want: T): Promise<void> {
  const deadline = Date.now() + patience;
  let got = await read();
  while (!isDeepStrictEqual(got, want) && Date.now() < deadline) {
    await sleep(20);
    got = await read();
  }
  assert.deepEqual(got, want);
}

/** Waits until the matching elements have exactly these texts. */
export async function expectText(locator: Locator, ...texts: string[]): Promise<void> {
  await eventually(() => locator.allTextContents(), texts);
  assert.equal(await locator.page().locator("main :is(img, script)").count(), 0);
}

export const press = (page: Page, name: string): Promise<void> => page.getByRole("button", { name, exact: true }).click();

/** Counts the highlights that have started within the element since this call. */
export async function countHighlights(locator: Locator): Promise<() => Promise<number>> {
  const seen = await locator.evaluateHandle((element) => {
    const animations = new Set<Animation>();
    new MutationObserver(() => {
      for (const animation of element.getAnimations({ subtree: true })) animations.add(animation);
    }).observe(element, { subtree: true, childList: true });
    return animations;
  });
  return () => seen.evaluate((animations) => animations.size);
}

export const overflowsSideways = (page: Page): Promise<boolean> => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
