// Tells the user that the page is stale, or that a command waits or has failed.
import * as hooks from "./hooks.ts";

export type Status = "connecting" | "live" | "stale";

// A constructed sheet needs no leave from a Content-Security-Policy, and any rule of the page's beats one in a layer.
const sheet = new CSSStyleSheet();
sheet.replaceSync(
  `@layer freshet{[${hooks.banner}],[${hooks.waiting}],[${hooks.notice}]{position:fixed;z-index:2147483647;inset-inline:1rem;width:fit-content;` +
    "margin:auto;padding:.5rem 1rem;border-radius:.5rem;box-shadow:0 2px 8px #0004;font:14px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}" +
    `[${hooks.banner}],[${hooks.waiting}]{color:#422006;background:#fde68a;pointer-events:none}` +
    `[${hooks.banner}]{top:.5rem}[${hooks.waiting}]{bottom:1rem}:has(>[${hooks.waiting}])>[${hooks.notice}]{bottom:5.25rem}` +
    `[${hooks.notice}]{bottom:1rem;max-height:40vh;overflow:auto;white-space:pre-wrap;color:#fff;background:#b91c1c}` +
    `[${hooks.notice}] button{margin-inline-start:1rem;font:inherit;color:inherit;background:none;border:0;text-decoration:underline}}`,
);

function makeAlert(hook: string): HTMLElement {
  const element = document.createElement("div");
  element.setAttribute(hook, "");
  element.setAttribute("role", "alert");
  return element;
}

function show(element: HTMLElement): void {
  if (!document.adoptedStyleSheets.includes(sheet)) document.adoptedStyleSheets = [sheet, ...document.adoptedStyleSheets];
  if (!element.isConnected) document.body.append(element);
}

const banner = makeAlert(hooks.banner);

const waiting = makeAlert(hooks.waiting);

const notice = makeAlert(hooks.notice);
/** The lines of the notice that have the only copy of some text, and so stay until they are dismissed. */
const unsaved: string[] = [];
const dismiss = document.createElement("button");
dismiss.textContent = "Dismiss";
dismiss.addEventListener("click", () => {
  unsaved.length = 0;
  showNotice();
});

function showNotice(...messages: string[]): void {
  notice.replaceChildren([...unsaved, ...messages].join("\n"), dismiss);
  if (unsaved.length || messages.length) show(notice);
  else notice.remove();
}

/** With no reason, says that nothing waits. */
export function showWaiting(reason = ""): void {
  if (waiting.textContent !== reason) waiting.textContent = reason;
  if (reason) show(waiting);
  else waiting.remove();
}

export function showStatus(status: Status, reason = "Not connected."): void {
  const root = document.documentElement;
  if (root.getAttribute(hooks.status) !== status) root.setAttribute(hooks.status, status);
  const text = `${reason} This page may be out of date.`;
  if (banner.textContent !== text) banner.textContent = text;
  if (status === "stale") show(banner);
  else banner.remove();
}

const slotOf = (form: HTMLFormElement): Element | null => (form.isConnected ? form.querySelector(`[${hooks.errorSlot}]`) : null);

export function showError(form: HTMLFormElement, message: string): void {
  const slot = slotOf(form);
  if (slot) slot.textContent = message;
  else showNotice(message);
}

export function showUnsaved(message: string, texts: readonly string[]): void {
  unsaved.push(`${message} You entered: ${texts.map((text) => `“${text}”`).join(", ")}`);
  showNotice();
}

export function clearError(form: HTMLFormElement): void {
  slotOf(form)?.replaceChildren();
  showNotice();
}
