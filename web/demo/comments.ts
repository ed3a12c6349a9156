import { button, byId, h } from "../shared/dom.ts";
import { type Item, List } from "../shared/list.ts";
import { type Comment, type Rows, watch } from "./api.ts";
import { age, avatar } from "./parts.ts";
import { issueLink } from "./route.ts";

function showComment(element: HTMLElement, { author, body, created }: Comment, footer: Node | string = ""): void {
  const byline = h("p", "byline", h("b", "", author), h("span", "muted", created === null ? "sending…" : age(created)));
  element.parentElement?.classList.toggle("pending", created === null);
  element.replaceChildren(avatar(author), h("div", "", byline, h("p", "prose", body), footer));
}

/** A comment in an issue's thread, indented under the one that it answers. */
export function threadItem(comment: Comment, onReply: (to: Comment) => void): Item<Rows["thread"]> {
  const content = h("div", "comment");
  const element = h("li", "", content, button("answer", () => onReply(comment), "Reply"));
  return {
    element,
    show(row) {
      element.ariaLevel = String(row.depth + 1);
      element.style.setProperty("--depth", String(row.depth));
      showComment(content, row);
    },
  };
}

/** The latest comments on any issue. */
export function mountFeed(): void {
  const list = new List<Rows["latestComments"]>(byId("feed"), (row) => row.id, () => {
    const content = h("div", "comment");
    return {
      element: h("li", "", content),
      show(row) {
        const link = h("a", "muted source", `#${row.issue} ${row.title}`);
        link.href = issueLink(row.issue);
        showComment(content, row, link);
      },
    };
  });
  watch("latestComments", {}, (rows, highlight) => list.show(rows, highlight));
}
