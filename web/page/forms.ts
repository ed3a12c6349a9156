// Posts commands without leaving the page.
import { encode, formTarget, withoutFragment } from "./address.ts";
import { busy } from "./hooks.ts";
import { clearError, showError } from "./notices.ts";

const patience = 30_000;
const unknownOutcome = "No answer came, so it is unknown whether this was done. Check before you try again.";

/** The forms that were typed in since they were last posted. */
const edited = new WeakSet<HTMLFormElement>();

export function postForms(): void {
  addEventListener("input", ({ target }) => {
    const form = (target as Partial<HTMLInputElement>).form;
    if (form instanceof HTMLFormElement) edited.add(form);
  }, { capture: true });
  addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    const address = withoutFragment(location.href);
    if (withoutFragment(formTarget(form, submitter, "post")?.href ?? "") !== address) return;
    event.preventDefault();
    if (!form.hasAttribute(busy)) void submit(form, submitter, address);
  });
}

async function submit(form: HTMLFormElement, submitter: HTMLElement | null, address: string): Promise<void> {
  const body = encode(new FormData(form, submitter));
  edited.delete(form);
  clearError(form);
  form.setAttribute(busy, "");
  const problem = await post(address, body).catch(() => unknownOutcome);
  form.removeAttribute(busy);
  if (problem) showError(form, problem);
  else if (!edited.has(form)) HTMLFormElement.prototype.reset.call(form);
}

/** Returns what went wrong, if anything did. Only 204 is success: a 200 may be the page that a proxy signs users in with. */
async function post(address: string, body: URLSearchParams): Promise<string | undefined> {
  const response = await fetch(address, { method: "POST", headers: { "Freshet-Script": "1" }, body, signal: AbortSignal.timeout(patience) });
  if (response.status === 204) return;
  if (response.ok || response.status > 500) return unknownOutcome;
  const text = response.headers.get("Content-Type")?.startsWith("text/plain") ? (await response.text()).trim() : "";
  return text || `The command failed with status ${response.status}.`;
}
