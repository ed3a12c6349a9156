// Posts forms as commands, without leaving the page.
import { encode, formTarget, withoutFragment } from "./address.ts";
import { Commands, sizeOfFiles, sleep } from "./commands.ts";
import { fieldsOf, subjectOf } from "./fields.ts";
import { busy } from "./hooks.ts";
import { clearError, showError, showUnsaved } from "./notices.ts";
import type { Region } from "./region.ts";
import type { Stream } from "./stream.ts";
import { Submission } from "./submission.ts";

/** How long after its answer a command's patch may come, before the server is asked whether there is one. */
const patchTime = 250;
/** How long after a command the same one is taken for a slip, even if the first has been answered. */
const repeatTime = 500;

/** A form's last command. */
interface Posting {
  submitter: HTMLElement | null;
  /** The address, the hidden fields and the submitter's value. A patch that changes those makes the next click another command. */
  meaning: string;
  time: number;
  done: boolean;
}

/** The most bytes of files that the server takes, and what it says of more. */
export interface UploadLimit {
  bytes: number;
  message: string;
}

export class Forms {
  private readonly commands: Commands;
  /** How many commands each form has under way. */
  private readonly pending = new WeakMap<HTMLFormElement, number>();
  /** The forms that were typed in since they were last posted. */
  private readonly edited = new WeakSet<HTMLFormElement>();
  private readonly last = new WeakMap<HTMLFormElement, Posting>();
  /** Whether there has been a command since the last single click. */
  private posted = false;

  constructor(
    private readonly stream: Stream,
    private readonly regions: readonly Region[],
    private readonly limit: UploadLimit,
  ) {
    this.commands = new Commands(stream);
  }

  start(): void {
    addEventListener("input", ({ target }) => {
      const form = (target as Partial<HTMLInputElement>).form;
      if (form instanceof HTMLFormElement) this.edited.add(form);
    }, { capture: true });
    addEventListener("click", (event) => this.dropSecondClick(event), { capture: true });
    addEventListener("keydown", (event) => this.dropSecondEnter(event));
    addEventListener("submit", (event) => {
      const { target: form, submitter } = event;
      if (event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
      const address = this.addressOf(form, submitter);
      if (!address) return;
      event.preventDefault();
      this.posted = true;
      const meaning = JSON.stringify([address, subjectOf(form), submitter?.getAttribute("value")]);
      const posting = { submitter, meaning, time: performance.now(), done: false };
      if (!this.isRepeat(form, posting)) void this.submit(form, posting, address);
    });
  }

  /** An impatient second submit would post what the form was cleared to. A form of buttons alone, such as a counter's, counts each. */
  private isRepeat(form: HTMLFormElement, { submitter, meaning, time }: Posting): boolean {
    const last = this.last.get(form);
    if (!last || this.edited.has(form) || (!fieldsOf(form).length && !subjectOf(form))) return false;
    return last.submitter === submitter && last.meaning === meaning && (!last.done || time - last.time < repeatTime);
  }

  /** The rest of a double click would hit a form that has been cleared, or whatever has moved under the pointer. */
  private dropSecondClick(event: MouseEvent): void {
    if (event.detail === 1) this.posted = false;
    if (event.detail < 2 || !this.posted) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  private dropSecondEnter(event: KeyboardEvent): void {
    const { target, key, repeat } = event;
    if (key !== "Enter" || !(target instanceof HTMLInputElement || target instanceof HTMLButtonElement) || !target.form) return;
    const unchanged = !target.matches("button,[type=submit],[type=button]") && this.pending.get(target.form) && !this.edited.has(target.form);
    if ((repeat || unchanged) && this.addressOf(target.form, null)) event.preventDefault();
  }

  /** Returns where a form posts, if that is this page. The two addresses differ if the page's own script has changed the history. */
  private addressOf(form: HTMLFormElement, submitter: HTMLElement | null): string | undefined {
    const target = withoutFragment(formTarget(form, submitter, "post")?.href ?? "");
    return [withoutFragment(location.href), this.stream.address].find((own) => own === target);
  }

  private async submit(form: HTMLFormElement, posting: Posting, address: string): Promise<void> {
    const data = new FormData(form, posting.submitter);
    clearError(form);
    if (sizeOfFiles(data) > this.limit.bytes) {
      showError(form, this.limit.message);
      return;
    }
    const hasFiles = [...data.values()].some((value) => typeof value !== "string" && value.name);
    const query = location.search;
    const submission = new Submission(form, this.regions.some((region) => region.contains(form)));
    this.edited.delete(form);
    this.last.set(form, posting);
    this.count(form, 1);
    const problem = await this.commands.post(address, hasFiles ? data : encode(data));
    this.count(form, -1);
    posting.done = true;

    if (problem) {
      if (this.last.get(form) === posting) this.last.delete(form);
      const unsaved = submission.undo(query !== location.search);
      if (unsaved.length) showUnsaved(problem, unsaved);
      else showError(form, problem);
      return;
    }
    if (submission.ahead) await sleep(patchTime).then(() => (submission.ahead ? this.stream.refresh() : undefined));
    submission.settle();
  }

  private count(form: HTMLFormElement, change: number): void {
    const count = (this.pending.get(form) ?? 0) + change;
    this.pending.set(form, count);
    form.toggleAttribute(busy, count > 0);
  }
}
