// The tables and named statements to start from.
import { button, byId, h } from "../shared/dom.ts";
import { List } from "../shared/list.ts";
import { client, type Name, type Tables } from "./api.ts";
import { setDialect } from "./sql.ts";

type Entry = Pick<Name, "name" | "sql" | "refresh">;
type Open = (sql: string, refresh: number) => void;

export class Catalog {
  names: readonly Name[] = [];
  private readonly lists: Record<"table" | Name["kind"], List<Entry>>;

  constructor(onQuery: Open, onMutation: (sql: string) => void) {
    const list = (id: string, pick: Open): List<Entry> =>
      new List(byId(id), ({ name, sql, refresh }) => `${name}\n${refresh}\n${sql}`, ({ name, sql, refresh }) => ({
        element: h("li", "", Object.assign(button("", () => pick(sql, refresh), name), { title: name })),
        show: () => undefined,
      }));
    this.lists = { table: list("tables", onQuery), query: list("queries", onQuery), mutation: list("mutations", onMutation) };
  }

  async refresh(): Promise<void> {
    const [{ dialect, tables }, { names }] = await Promise.all([client.call<Tables>("tables"), client.call<{ names: Name[] }>("names")]);
    setDialect(dialect);
    this.names = names;
    this.lists.table.show(tables.map(({ name, sql }) => ({ name, sql: `SELECT * FROM ${sql} LIMIT 100`, refresh: 0 })), false);
    for (const kind of ["query", "mutation"] as const) this.lists[kind].show(names.filter((name) => name.kind === kind), false);
  }
}
