// The connection, and the answers to the methods that only an administrator may call.
import { byId } from "../shared/dom.ts";
import { connect } from "../shared/freshet.ts";
import { RealSocket } from "./reals.ts";
import type { Dialect } from "./sql.ts";

export type Mode = "incremental" | "partial" | "recompute";

export interface Operator {
  id: number;
  name: string;
  detail: string;
  mode: Mode;
  reason: string;
  state: string;
  indexes: string[];
  inputs: number[];
}

export interface Plan {
  mode: Mode;
  operators: Operator[];
}

export interface Name {
  name: string;
  sql: string;
  kind: "query" | "mutation";
  /** In milliseconds, or 0 for none. */
  refresh: number;
}

export interface Tables {
  dialect: Dialect;
  /** `sql` is the name as a query must spell it. */
  tables: { name: string; sql: string }[];
}

interface Effort {
  steps: number;
  work: { rowsRead: number; changes: number };
  rebuilds: Record<string, number>;
}

export interface View extends Effort {
  sql: string;
  name: string;
  params: unknown[] | Record<string, unknown> | null;
  /** In milliseconds, or 0 for none. */
  refresh: number;
  mode: Mode | "";
  subscriptions: number;
  idle: boolean;
  bytes: number;
}

export interface Stats {
  stats: Effort & { patches: number; queries: number; views: number; idleViews: number; subscriptions: number };
  footprint: Record<"tables" | "shared" | "views" | "subscriptions", number>;
}

const token = byId("token", HTMLMetaElement).content;

export const client = connect(".", { token: token || null, WebSocket: RealSocket });
