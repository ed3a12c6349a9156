import { byId, setText } from "../shared/dom.ts";
import { onSubmit } from "../shared/form.ts";
import { messageOf, plural } from "../shared/format.ts";
import { oncePerFrame } from "../shared/frame.ts";
import type { Params, Snapshot } from "../shared/freshet.ts";
import { showBadge } from "../shared/status.ts";
import { client, type Plan } from "./api.ts";
import { Editor } from "./editor.ts";
import { Grid, maxRows, type Row } from "./grid.ts";
import { clearPlan, showPlan } from "./plan.ts";

interface Watched {
  statement: { sql: string; refresh?: number };
  params: Params;
  subscription?: { close(): void };
}

/** The query being watched: its editor, its rows and its plan. */
export class QueryPanel {
  private readonly form = byId("query", HTMLFormElement);
  private readonly seconds = byId("refresh", HTMLInputElement);
  private readonly editor = new Editor(this.form, this.seconds);
  private readonly grid = new Grid(byId("rows"));
  private watched: Watched | undefined;

  constructor(private readonly proposeWrite: (sql: string) => void) {
    onSubmit(this.form, () => {
      if (this.editor.sql.trim()) this.watch();
    });
  }

  /** refresh is in milliseconds, or 0 for none. */
  open(sql: string, values: ReadonlyMap<string, string>, refresh: number): void {
    this.editor.load(sql, values, refresh);
    this.watch();
  }

  /** Asks for the plan again, since a change of schema may have altered it. */
  async explain(): Promise<void> {
    const watched = this.watched;
    if (!watched) return;
    try {
      const plan = await client.call<Plan>("explain", { ...watched.statement, params: watched.params });
      if (watched === this.watched) showPlan(plan, this.proposeWrite);
    } catch (error) {
      if (watched === this.watched) clearPlan(`No plan: ${messageOf(error)}`);
    }
  }

  private watch(): void {
    const { sql, params } = this.editor;
    const seconds = this.seconds.valueAsNumber;
    const statement = seconds > 0 ? { sql, refresh: Math.max(1, Math.round(seconds * 1000)) } : { sql };
    const watched: Watched = { statement, params };
    this.watched?.subscription?.close();
    this.watched = watched;
    this.editor.clearError();
    this.grid.clear();
    clearPlan("");
    this.show(watched, { status: "connecting", rows: [], columns: [] }, false);
    const draw = oncePerFrame<Snapshot<Row>>((snapshot, highlight) => {
      if (watched === this.watched) this.show(watched, snapshot, highlight);
    });
    watched.subscription = client.subscribe(statement, params, draw);
  }

  private show(watched: Watched, { status, rows, columns, error }: Snapshot<Row>, highlight: boolean): void {
    showBadge(byId("query-status"), status);
    if (status === "error") {
      this.editor.showError(error, watched.statement.sql);
      this.grid.clear();
    } else if (status !== "connecting") {
      // Stale rows are drawn too, since a replica that is behind has no others.
      if (!highlight && status === "live") this.editor.clearError();
      this.grid.show(columns, rows, highlight);
    }
    const size = plural(rows.length, "row") + (rows.length > maxRows ? `, of which the first ${maxRows} are shown` : "");
    const empty = rows.length ? "" : "No rows for now.";
    const notes = { connecting: "Running…", preloaded: "", error: "The query fails.", live: empty, stale: empty };
    setText(byId("row-count"), status === "live" || status === "stale" ? size : "");
    setText(byId("no-rows"), notes[status]);
    if (!highlight && (status === "live" || status === "error")) void this.explain();
  }
}
