// The list of issues: an endless list, whose query and parameters follow the filters.
import { byId, flash, h, setText } from "../shared/dom.ts";
import type { ListSnapshot } from "../shared/freshet.ts";
import { inspectorLink } from "../shared/link.ts";
import { type Item, List } from "../shared/list.ts";
import { client, follow, type Rows, type Watch } from "./api.ts";
import type { Filter } from "./filters.ts";
import { age, avatar, showLabel } from "./parts.ts";
import { issueLink, selectedIssue } from "./route.ts";
import { hasMatch, markMatches } from "./search.ts";

const pageSize = 20;

/** Returns a function that changes the filter. */
export function mountIssues(first: Filter): (filter: Filter) => void {
  const parent = byId("issues");
  const more = byId("more");
  const list = new List(parent, (row) => row.id, issueItem);
  let current: { name: string; watch: Watch } | undefined;

  function show({ rows, hasMore, loadMore }: ListSnapshot<Rows["search"]>, highlight: boolean): void {
    list.show(rows, highlight);
    more.hidden = !hasMore;
    more.onclick = loadMore;
    byId("no-issues").hidden = rows.length > 0;
  }

  function apply({ words, ...rest }: Filter): void {
    const [name, params] = words === null ? (["issues", rest] as const) : (["search", { ...rest, words }] as const);
    byId("inspect", HTMLAnchorElement).href = inspectorLink(name, { ...params, limit: pageSize });
    if (current?.name === name) {
      current.watch.setParams(params);
    } else {
      current?.watch.close();
      current = { name, watch: follow(name, client.list<Rows["search"]>(name, params, { pageSize }), show) };
    }
  }

  apply(first);
  addEventListener("hashchange", () => parent.querySelectorAll("a").forEach(markIfSelected));
  return apply;
}

function markIfSelected(link: HTMLAnchorElement): void {
  const id = selectedIssue();
  link.ariaCurrent = String(id !== undefined && link.hash === issueLink(id));
}

function issueItem({ id }: Rows["search"]): Item<Rows["search"]> {
  const [state, title, origin, label, comments] = [h("span"), h("span", "title"), h("span", "muted"), h("span", "label"), h("span", "replies")];
  const [excerpt, face] = [h("span", "muted excerpt"), h("span")];
  const link = h("a", "issue", state, h("span", "summary", title, excerpt, origin), label, comments, face);
  const element = h("li", id < 0 ? "pending" : "", link);
  if (id >= 0) link.href = issueLink(id);
  markIfSelected(link);
  return {
    element,
    show(row, highlight) {
      state.className = row.open ? "state" : "state closed";
      title.replaceChildren(...markMatches(row.title));
      excerpt.replaceChildren(...(row.excerpt && hasMatch(row.excerpt) ? markMatches(row.excerpt) : []));
      origin.replaceChildren(...(id < 0 ? [`${row.author} · sending…`] : [`#${id} · ${row.author} · `, age(row.created)]));
      showLabel(label, row.label);
      setText(comments, row.comments ? String(row.comments) : "");
      comments.title = "Comments";
      face.replaceChildren(avatar(row.author));
      if (highlight) flash(element, "changed");
    },
  };
}
