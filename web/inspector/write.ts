import { byId } from "../shared/dom.ts";
import { onSubmit } from "../shared/form.ts";
import { plural } from "../shared/format.ts";
import { client } from "./api.ts";
import { Editor } from "./editor.ts";
import { Grid, type Row } from "./grid.ts";

interface Written {
  changes: number;
  rows?: Row[];
  pending?: string;
}

/** Returns a function that puts SQL in the box. Only the user runs it. */
export function mountWrite(onWritten: () => void): (sql: string) => void {
  const form = byId("write", HTMLFormElement);
  const [outcome, returned] = [byId("written"), byId("returned")];
  const editor = new Editor(form);
  const grid = new Grid(returned);
  const reset = (): void => {
    editor.clearError();
    outcome.textContent = "";
    returned.hidden = true;
  };

  async function run(): Promise<void> {
    const { sql, params } = editor;
    reset();
    form.ariaBusy = "true";
    try {
      // The protocol's own exec, since a mutation would add a table of receipts to the database that is being inspected.
      const { changes, rows = [], pending } = await client.call<Written>("exec", { sql, params });
      const committed = sql === editor.sql ? "Committed" : "The earlier SQL is committed";
      outcome.textContent = `${committed}, ${plural(changes, "row")} changed${pending ? ", which this node does not show yet" : ""}`;
      returned.hidden = rows.length === 0;
      grid.show(Object.keys(rows[0] ?? {}), rows, false);
      onWritten();
    } catch (error) {
      editor.showError(error, sql);
      if (sql !== editor.sql) editor.problem.prepend("The earlier SQL failed: ");
    }
    form.ariaBusy = null;
  }

  onSubmit(form, () => {
    if (form.ariaBusy) editor.problem.textContent = "This was not run, because the last write had not finished.";
    else if (editor.sql.trim()) void run();
  });
  return (sql) => {
    reset();
    editor.load(sql);
    editor.focus();
  };
}
