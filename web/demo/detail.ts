// The selected issue, its comments, and the form under them. Only the user changes the form's text.
import { byId, flash, setText } from "../shared/dom.ts";
import { onSubmit } from "../shared/form.ts";
import { List } from "../shared/list.ts";
import { addComment, setOpen } from "./actions.ts";
import { type Comment, type Rows, type Watch, watch } from "./api.ts";
import { threadItem } from "./comments.ts";
import { age, showLabel } from "./parts.ts";
import { issueLink, selectedIssue } from "./route.ts";

export function mountDetail(): void {
  const panel = byId("detail");
  const form = byId("reply", HTMLFormElement);
  const input = byId("reply-body", HTMLTextAreaElement);
  const comments = new List<Rows["thread"]>(byId("comments"), (row) => row.id, (row) => threadItem(row, replyTo));
  const drafts = new Map<number, { text: string; parent: Comment | undefined }>();
  let subscriptions: Watch[] = [];
  let id: number | undefined;
  let issue: Rows["issue"] | undefined;
  let parent: Comment | undefined;

  function show(row: Rows["issue"] | undefined, highlight: boolean, absence: string): void {
    issue = row;
    const state = byId("detail-state");
    const open = issue?.open !== 0;
    state.classList.toggle("closed", !open);
    const closed = issue?.closer ? `Closed by ${issue.closer}` : "Closed";
    if (setText(state, issue ? (open ? "Open" : closed) : "") && highlight) flash(state, "changed");
    showLabel(byId("detail-label"), issue?.label ?? "");
    setText(byId("detail-title"), issue?.title ?? absence);
    byId("detail-origin").replaceChildren(...(issue ? [`#${issue.id} · opened by ${issue.author} `, age(issue.created)] : []));
    setText(byId("detail-body"), issue?.body ?? "");
    setText(byId("toggle"), open ? "Close issue" : "Reopen issue");
    for (const action of form.querySelectorAll<HTMLButtonElement>(".button")) action.disabled = !issue;
  }

  function setParent(comment: Comment | undefined): void {
    parent = comment;
    byId("parent").hidden = !comment;
    setText(byId("parent-text"), comment ? `Replying to ${comment.author}: ${comment.body}` : "");
  }

  function replyTo(comment: Comment | undefined): void {
    setParent(comment);
    input.focus();
  }

  function select(): void {
    const previous = id;
    if (previous !== undefined) drafts.set(previous, { text: input.value, parent });
    for (const subscription of subscriptions) subscription.close();
    id = selectedIssue();
    panel.hidden = id === undefined;
    if (id === undefined) {
      if (previous !== undefined) document.querySelector<HTMLElement>(`#issues [href="${issueLink(previous)}"]`)?.focus();
      return;
    }
    const missing = `There is no issue #${id}.`;
    input.value = drafts.get(id)?.text ?? "";
    setParent(drafts.get(id)?.parent);
    show(undefined, false, "Loading…");
    comments.show([], false);
    subscriptions = [
      watch("issue", { id }, ([row], highlight) => show(row, highlight, missing)),
      watch("thread", { issue: id }, (rows, highlight) => comments.show(rows, highlight)),
    ];
    panel.focus();
  }

  onSubmit(form, () => {
    if (!issue || !input.value.trim()) return;
    addComment(issue, parent?.id ?? null, input.value.trim());
    input.value = "";
    setParent(undefined);
  });
  byId("parent-cancel").addEventListener("click", () => replyTo(undefined));
  byId("toggle").addEventListener("click", () => {
    if (issue) setOpen(issue, issue.open ? 0 : 1);
  });
  panel.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing) location.hash = "#/";
  });
  addEventListener("hashchange", select);
  select();
}
