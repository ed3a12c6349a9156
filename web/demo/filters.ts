// The search box, and the states and labels with their live counts.
import { button, byId, h } from "../shared/dom.ts";
import { List } from "../shared/list.ts";
import { type Rows, watch } from "./api.ts";
import { showCount } from "./parts.ts";
import { matchAll } from "./search.ts";

export interface Filter {
  open: number;
  label: string | null;
  /** An FTS5 query. */
  words: string | null;
}

export const allOpen: Filter = { open: 1, label: null, words: null };

export function mountFilters(onChange: (filter: Filter) => void): void {
  const search = byId("search", HTMLInputElement);
  let filter = allOpen;

  const labels = new List<Rows["labels"]>(byId("labels"), (row) => row.label, ({ label }) => {
    const number = h("span", "number");
    const choice = button("", () => change({ label: filter.label === label ? null : label }), h("span", "dot"), label, number);
    choice.dataset.label = label;
    return { element: h("li", "", choice), show: (row, highlight) => showCount(number, row.issues, highlight) };
  });
  const counts = watch("labels", { open: filter.open }, (rows, highlight) => {
    labels.show(rows, highlight);
    markChosen();
  });
  watch("totals", {}, ([totals], highlight) => {
    showCount(byId("open-count"), totals?.open ?? 0, highlight);
    showCount(byId("closed-count"), totals?.closed ?? 0, highlight);
  });

  function change(part: Partial<Filter>): void {
    filter = { ...filter, ...part };
    if (part.open !== undefined) counts.setParams({ open: part.open });
    markChosen();
    onChange(filter);
  }

  function markChosen(): void {
    byId("show-open").ariaPressed = String(filter.open === 1);
    byId("show-closed").ariaPressed = String(filter.open === 0);
    for (const choice of byId("labels").querySelectorAll("button")) choice.ariaPressed = String(choice.dataset.label === filter.label);
  }

  markChosen();
  byId("show-open").addEventListener("click", () => change({ open: 1 }));
  byId("show-closed").addEventListener("click", () => change({ open: 0 }));
  search.addEventListener("input", () => change({ words: matchAll(search.value) }));
}
