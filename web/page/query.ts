// Makes the fields of GET forms show the query of the page's address.
import { formTarget } from "./address.ts";
import { fieldsOf, isBox } from "./fields.ts";
import { instant } from "./hooks.ts";

export const isInstant = (form: HTMLFormElement | null): boolean => !!form?.hasAttribute(instant);

/** A field that the query does not name shows what the server gave it. If the user has typed in spared, that stays. */
export function showQuery(address: string, spared?: Element | null): void {
  const { pathname, searchParams } = new URL(address);
  for (const form of document.forms) {
    if (formTarget(form, null, "get")?.pathname !== pathname) continue;
    const own = fieldsOf(form).filter(({ name, type }) => name && type !== "file");
    // A box that is not ticked is left out of a query, which can only be told from a query that has the form's other fields.
    const submitted = own.some(({ name }) => searchParams.has(name));
    const texts = new Map<string, string[]>();
    for (const field of own) {
      const values = searchParams.getAll(field.name);
      if (field instanceof HTMLSelectElement) {
        const named = values.length > 0 || (submitted && field.multiple);
        for (const option of field.options) option.selected = named ? values.includes(option.value) : option.defaultSelected;
      } else if (isBox(field)) {
        const named = values.length > 0 || (submitted && field.type === "checkbox");
        field.checked = named ? values.includes(field.value) : field.defaultChecked;
      } else {
        if (!texts.has(field.name)) texts.set(field.name, values);
        const text = texts.get(field.name)?.shift() ?? field.defaultValue;
        if (field.value !== text && (field !== spared || field.value === field.defaultValue)) field.value = text;
      }
    }
  }
}
