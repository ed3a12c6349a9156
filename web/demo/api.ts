// The named queries of cmd/freshet/internal/demo/queries.sql, and how the page follows them.
import { byId, h } from "../shared/dom.ts";
import { oncePerFrame } from "../shared/frame.ts";
import { connect, type Params, type Subscription } from "../shared/freshet.ts";

export interface Issue {
  id: number;
  title: string;
  label: string;
  open: number;
  author: string;
  created: number;
}

export interface Comment {
  id: number;
  author: string;
  body: string;
  created: number;
}

export interface Rows {
  issues: Issue & { comments: number };
  issue: Issue & { body: string; closer: string | null; comments: Comment[] };
  latestComments: Comment & { issue: number; title: string };
  totals: { open: number; closed: number };
  labels: { label: string; issues: number };
  leaderboard: { name: string; closed: number };
  team: { paused: number };
}

/** The visitor. */
export const user = "otter";

export const client = connect(".");

export type Watch = Pick<Subscription, "setParams" | "close">;

/** Calls show with each result, and lists the query under the header for as long as it fails. */
export function watch<N extends keyof Rows>(
  name: N,
  params: Params,
  show: (rows: readonly Rows[N][], highlight: boolean) => void,
): Watch {
  const failure = h("li");
  let closed = false;
  const draw = oncePerFrame<Rows[N]>(({ status, rows, error }, highlight) => {
    if (closed) return;
    if (status === "error") {
      failure.textContent = `The query ${name} fails, so its part of the page is out of date: ${error?.message ?? ""}`;
      byId("failures").append(failure);
    } else if (status === "live") {
      failure.remove();
      show(rows, highlight);
    }
  });
  const subscription = client.subscribe(name, params, draw);
  return {
    setParams: (next) => subscription.setParams(next),
    close() {
      closed = true;
      failure.remove();
      subscription.close();
    },
  };
}
