// Keeps the text of POST forms that a change of address removes or resets, and puts it back when they return.
import { fieldsOf, isServed, isText, setEntry, subjectOf } from "./fields.ts";
import { isHeld } from "./submission.ts";

const mostDrafts = 100;

/** The typed text of each of a form's text fields, if it has any. */
type Draft = (string | undefined)[];

const postForms = (): HTMLFormElement[] => [...document.querySelectorAll<HTMLFormElement>("form[method=post i]")];

const textFields = (form: HTMLFormElement) => fieldsOf(form).filter(isText).filter(({ type }) => type !== "password");

function draftOf(form: HTMLFormElement): Draft {
  return textFields(form).map((field) => (field.value === field.defaultValue || isHeld(field) || isServed(field) ? undefined : field.value));
}

const isEmpty = (draft: Draft): boolean => draft.every((text) => text === undefined);

/** Buttons tell a row's forms apart. A form with no hidden field may be about whatever the address names. */
function keyOf(form: HTMLFormElement, address: string): string {
  const buttons = Array.from(form.querySelectorAll<HTMLButtonElement>("button[name],[type=submit][name]"), ({ name, value }) => [name, value]);
  return JSON.stringify([subjectOf(form) || address, textFields(form).map(({ name }) => name), buttons]);
}

export class Drafts {
  /** By key, the oldest first. */
  private readonly kept = new Map<string, Draft>();
  /** The forms as they were before the patch. */
  private readonly before = new Map<HTMLFormElement, { subject: string; key: string; draft: Draft }>();

  /** Is called again if the patch fails, which may leave forms half changed. */
  leave(address: string): void {
    for (const form of postForms()) {
      if (!this.before.has(form)) this.before.set(form, { subject: subjectOf(form), key: keyOf(form, address), draft: draftOf(form) });
    }
  }

  /** Resets the forms whose hidden fields have changed, since a reply that was begun to one post is not one to the next. */
  arrive(address: string): void {
    for (const [form, { subject, key, draft }] of this.before) {
      if (form.isConnected && subjectOf(form) === subject) continue;
      HTMLFormElement.prototype.reset.call(form);
      if (isEmpty(draft)) continue;
      this.kept.delete(key);
      this.kept.set(key, draft);
    }
    this.before.clear();
    if (this.kept.size) this.restore(address);
    for (const key of [...this.kept.keys()].slice(0, -mostDrafts)) this.kept.delete(key);
  }

  /** A draft that fits several forms goes to none. */
  private restore(address: string): void {
    const forms = new Map<string, HTMLFormElement | undefined>();
    for (const form of postForms()) {
      const key = keyOf(form, address);
      forms.set(key, forms.has(key) ? undefined : form);
    }
    for (const [key, draft] of this.kept) {
      const form = forms.get(key);
      if (!form) continue;
      this.kept.delete(key);
      if (isEmpty(draftOf(form))) textFields(form).forEach((field, i) => setEntry(field, draft[i] ?? field.value));
    }
  }
}
