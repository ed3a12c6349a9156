import { byId, setText } from "../shared/dom.ts";
import { messageOf } from "../shared/format.ts";
import { parseLink } from "../shared/link.ts";
import { ignoreRepeats } from "../shared/repeats.ts";
import { followConnection } from "../shared/status.ts";
import { client } from "./api.ts";
import { Catalog } from "./catalog.ts";
import { forgetPost } from "./history.ts";
import { QueryPanel } from "./query.ts";
import { refreshTotals } from "./totals.ts";
import { mountViews } from "./views.ts";
import { mountWrite } from "./write.ts";

const proposeWrite = mountWrite(refreshNow);
const query = new QueryPanel(proposeWrite);
// NULL is no LIMIT that SQLite accepts, and a parameter of this name nearly always is one.
const catalog = new Catalog((sql, refresh) => query.open(sql, new Map([[":limit", "20"]]), refresh), proposeWrite);
const refreshViews = mountViews((sql, values, refresh) => {
  turnTo("query");
  query.open(sql, values, refresh);
});
const polls = [
  poll(refreshSchema, 2000, byId("catalog-problem")),
  poll(refreshViews, 2000, byId("views-problem")),
  poll(refreshTotals, 6000, byId("views-problem")),
];
let linkFollowed = false;

/** No update tells of a migration or a new queries file, so the page asks. */
async function refreshSchema(): Promise<void> {
  await Promise.all([catalog.refresh(), query.explain()]);
  if (!linkFollowed) followLink();
}

/**
 * Repeats refresh, one call at a time, while the page that shows its problem can be seen.
 * Returns a function that brings the next call forward.
 */
function poll(refresh: () => Promise<void>, interval: number, problem: HTMLElement): () => void {
  let busy = false;
  const tick = (): void => {
    // A replica that is behind is stale and still answers.
    if (busy || document.hidden || problem.closest("main")?.hidden || client.status === "error") return;
    busy = true;
    void refresh().then(() => "", messageOf).then((message) => {
      setText(problem, message);
      busy = false;
    });
  };
  setInterval(tick, interval);
  return tick;
}

function refreshNow(): void {
  for (const tick of polls) tick();
}

function turnTo(page: "query" | "views"): void {
  for (const name of ["query", "views"]) {
    byId(`${name}-page`).hidden = name !== page;
    byId(`${name}-tab`).ariaPressed = String(name === page);
  }
  refreshNow();
}

function followLink(): void {
  linkFollowed = true;
  const link = parseLink(location.hash);
  const named = catalog.names.find(({ name, kind }) => name === link?.name && kind === "query");
  if (link && named) query.open(named.sql, link.values, named.refresh);
  setText(byId("link-problem"), link && !named ? `No query is named ${link.name}.` : "");
}

forgetPost();
ignoreRepeats();
followConnection(client);
client.onStatus(refreshNow);
document.addEventListener("visibilitychange", refreshNow);
addEventListener("hashchange", followLink);
for (const page of ["query", "views"] as const) byId(`${page}-tab`).addEventListener("click", () => turnTo(page));
