import { button, byId, h, setText } from "../shared/dom.ts";
import type { Mode, Plan } from "./api.ts";
import { drawGraph } from "./graph.ts";

const costs: Record<Mode, string> = {
  incremental: "A write costs only the rows that it changed.",
  partial: "After a write, SQLite computes the affected expression, group or partition again.",
  recompute: "After a write, SQLite runs the whole query again.",
};

export function showMode(badge: HTMLElement, mode: Mode | ""): void {
  badge.dataset.mode = mode;
  badge.textContent = mode;
}

/** The JSON of the plan on show. */
let drawn = "";

/** propose is given the SQL of an index that the user picks. The plan on show is not drawn again, which keeps a selection. */
export function showPlan(plan: Plan, propose: (sql: string) => void): void {
  if (JSON.stringify(plan) === drawn) return;
  const indexes = [...new Set(plan.operators.flatMap((operator) => operator.indexes))];
  const advise = (sql: string): HTMLElement => h("li", "bar", h("code", "", sql), button("button push", () => propose(sql), "Copy to Write"));
  clearPlan("");
  drawn = JSON.stringify(plan);
  showMode(byId("mode"), plan.mode);
  byId("mode-cost").textContent = costs[plan.mode];
  byId("indexes").replaceChildren(...indexes.map(advise));
  byId("advice").hidden = indexes.length === 0;
  byId("graph").append(drawGraph(plan.operators));
}

export function clearPlan(note: string): void {
  drawn = "";
  showMode(byId("mode"), "");
  byId("mode-cost").textContent = "";
  byId("advice").hidden = true;
  byId("graph").replaceChildren();
  setText(byId("no-plan"), note);
}
