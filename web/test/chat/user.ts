// What a user of examples/chat does and sees.
import type { TestContext } from "node:test";
import type { Locator, Page } from "playwright-core";
import { expectText, open, press } from "../browser.ts";

export const password = "correct horse";

export async function signIn(page: Page, name: string, button: "Sign in" | "Create account", secret = password): Promise<void> {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(secret);
  await Promise.all([page.waitForEvent("load"), press(page, button)]);
}

export const expectStatus = (page: Page, status: string): Promise<void> => page.locator(`[data-status=${status}]`).waitFor();

/** Opens a browser of its own for a new user. */
export async function signUp(t: TestContext, url: string, name: string): Promise<Page> {
  const page = await open(t, url);
  await signIn(page, name, "Create account");
  await expectStatus(page, "live");
  return page;
}

export const field = (page: Page, label: string): Locator => page.getByLabel(label, { exact: true });

export async function enter(page: Page, label: string, text: string): Promise<void> {
  await field(page, label).fill(text);
  await field(page, label).press("Enter");
}

export const bodies = (page: Page): Locator => page.locator(".history li > p");

export const message = (page: Page, body: string): Locator => page.locator(".history li", { has: page.getByText(body, { exact: true }) });

/** Waits until the page has these messages, and the server has taken them all. */
export async function expectMessages(page: Page, ...texts: string[]): Promise<void> {
  await page.locator(".history ol").waitFor({ state: "attached" });
  await expectText(bodies(page), ...texts);
  await expectText(page.locator(".pending"));
}

export const expectRooms = (page: Page, ...names: string[]): Promise<void> => expectText(page.locator("nav li"), ...names);
export const expectOpen = (page: Page, ...name: [string] | []): Promise<void> => expectText(page.locator("main h2"), ...name);
export const expectMembers = (page: Page, ...names: string[]): Promise<void> => expectText(page.locator("aside li > span"), ...names);
export const expectRefusals = (page: Page, ...reasons: string[]): Promise<void> => expectText(page.getByRole("alert"), ...reasons);

export const openRoom = (page: Page, name: string): Promise<void> => page.getByRole("link", { name, exact: true }).click();

export async function createRoom(page: Page, name: string): Promise<void> {
  await enter(page, "New room", name);
  await expectOpen(page, name);
  await expectMessages(page);
}

/** Returns the pages of otter, who owns the room river, and of heron, who is in it. */
export async function meet(t: TestContext, ottersUrl: string, heronsUrl = ottersUrl): Promise<[Page, Page]> {
  const [otter, heron] = await Promise.all([signUp(t, ottersUrl, "otter"), signUp(t, heronsUrl, "heron")]);
  await createRoom(otter, "river");
  await enter(otter, "Name", "heron");
  await openRoom(heron, "river");
  await expectMessages(heron);
  return [otter, heron];
}
