// The named queries of cmd/freshet/internal/demo/queries.sql, and how the page follows them.
import { byId, h } from "../shared/dom.ts";
import { oncePerFrame } from "../shared/frame.ts";
import { connect, type Params, type Snapshot, type Subscription } from "../shared/freshet.ts";

/** An issue that is not saved yet has a negative id. */
export interface Issue {
  id: number;
  title: string;
  label: string;
  author: string;
  comments: number;
  open: number;
  created: number;
}

export interface Comment {
  id: string;
  author: string;
  body: string;
  /** Is null until the comment is saved. */
  created: number | null;
}

export interface Rows {
  issues: Issue;
  /** In the title and the excerpt, each word that was found lies between the characters 1 and 2. */
  search: Issue & { excerpt?: string };
  issue: Issue & { body: string; closer: string | null };
  thread: Comment & { depth: number; path: string };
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

/** Subscribes to a query, and calls show with each result. */
export function watch<N extends keyof Rows>(name: N, params: Params, show: (rows: readonly Rows[N][], highlight: boolean) => void): Watch {
  return follow(name, client.subscribe<Rows[N]>(name, params), ({ rows }, highlight) => show(rows, highlight));
}

/** Calls show with each snapshot that has a result, and lists the query under the header for as long as it fails. */
export function follow<S extends Snapshot<unknown>>(
  name: keyof Rows,
  subscription: Subscription<unknown, Params, S>,
  show: (snapshot: S, highlight: boolean) => void,
): Watch {
  const failure = h("li");
  let closed = false;
  subscription.onChange(oncePerFrame((snapshot, highlight) => {
    if (closed) return;
    if (snapshot.error) {
      failure.textContent = `The query ${name} fails, so its part of the page is out of date: ${snapshot.error.message}`;
      byId("failures").append(failure);
    } else if (snapshot.status !== "connecting") {
      // Stale rows are drawn too, since they hold the changes that wait for a connection.
      failure.remove();
      show(snapshot, highlight);
    }
  }));
  return {
    setParams: (next) => subscription.setParams(next),
    close() {
      closed = true;
      failure.remove();
      subscription.close();
    },
  };
}
