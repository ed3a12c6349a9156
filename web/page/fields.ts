// Reads and sets what the user has put in a form's fields.
import { keepCaret } from "./move.ts";

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** A field's text, its files, or whether each of its choices is made. */
export type Entry = string | File[] | boolean[];

/** A form's own list of its fields is hidden by one that is named elements. */
export function fieldsOf(form: HTMLFormElement): Field[] {
  const elements = [...Reflect.get(HTMLFormElement.prototype, "elements", form)];
  return elements.filter((element): element is Field => element.matches("input,textarea,select") && !/^(hidden|submit|button|reset)$/.test((element as Field).type));
}

/** The names and values of a form's hidden fields, which say what it is about. */
export const subjectOf = (form: HTMLFormElement): string =>
  new URLSearchParams(Array.from(form.querySelectorAll<HTMLInputElement>("[type=hidden]"), ({ name, value }) => [name, value])).toString();

export const isBox = (element: Element): element is HTMLInputElement & { type: "checkbox" | "radio" } =>
  element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type);

export function entryOf(field: Field): Entry {
  if (field instanceof HTMLSelectElement) return Array.from(field.options, ({ selected }) => selected);
  if (isBox(field)) return [field.checked];
  return field instanceof HTMLInputElement && field.files ? [...field.files] : field.value;
}

/** Returns what the server gave a field. A select with no such option falls back to its first, so a copy is asked. */
export function servedEntry(field: Field): Entry {
  const form = document.createElement("form");
  const copy = form.appendChild(field.cloneNode(true) as Field);
  copy.removeAttribute("form");
  HTMLFormElement.prototype.reset.call(form);
  return entryOf(copy);
}

export const equal = (a: Entry, b: Entry): boolean => (typeof a === "string" ? a === b : a.length === b.length && a.every((part, i) => part === b[i]));

export const isServed = (field: Field): boolean => equal(entryOf(field), servedEntry(field));

export const isText = (field: Field): field is HTMLInputElement | HTMLTextAreaElement => typeof entryOf(field) === "string";

export function setEntry(field: Field, entry: Entry): void {
  if (equal(entryOf(field), entry)) return;
  if (field instanceof HTMLSelectElement) {
    for (const option of field.options) option.selected = entry[option.index] === true;
  } else if (typeof entry === "string") {
    const restoreCaret = field === document.activeElement && field.value ? keepCaret(field) : undefined;
    field.value = entry;
    restoreCaret?.();
  } else if (isBox(field)) {
    field.checked = entry[0] === true;
  } else {
    const transfer = new DataTransfer();
    for (const file of entry) transfer.items.add(file as File);
    (field as HTMLInputElement).files = transfer.files;
  }
}
