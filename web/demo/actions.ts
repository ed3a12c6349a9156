// The page's writes. Each shows at once, by optimistic edits, which the client drops when the server's rows have the write.
import { insertRow, type Params, removeRow, updateRow } from "../shared/freshet.ts";
import { client, type Issue, type Rows, user } from "./api.ts";
import { reportUnsaved } from "./unsaved.ts";

type Edit = <N extends keyof Rows>(name: N, where: Params, change: (rows: readonly Rows[N][]) => readonly Rows[N][]) => void;

interface Write {
  name: string;
  params: Params;
  /** What to call it if it fails, and the user's text in it. */
  subject: string;
  text?: string;
  optimistic: (edit: Edit) => void;
}

/** Resolves to the id that the write returned, if it did. */
async function save(write: Write): Promise<number | undefined> {
  try {
    const { rows } = await client.exec<{ id: number }>(write.name, write.params, { optimistic: write.optimistic });
    return rows[0]?.id;
  } catch (error) {
    reportUnsaved(write.subject, write.text ?? "", error, () => void save(write));
    return undefined;
  }
}

/** Orders what is not saved yet. */
let unsaved = 0;

export function createIssue(title: string, body: string, label: string): Promise<number | undefined> {
  const issue = { id: -++unsaved, title, label, author: user, comments: 0, open: 1, created: Date.now() / 1000 };
  return save({
    name: "createIssue",
    params: { title, body, label, user },
    subject: "Your new issue",
    text: `${title}\n${body}`.trim(),
    optimistic(edit) {
      list(edit, issue);
      count(edit, issue, 1);
    },
  });
}

export function setOpen(issue: Issue, open: 0 | 1): void {
  const { id } = issue;
  void save({
    name: open ? "reopenIssue" : "closeIssue",
    params: open ? { id } : { id, user },
    subject: `${open ? "Reopening" : "Closing"} #${id}`,
    optimistic(edit) {
      edit("issue", { id }, (rows) => updateRow(rows, { id }, { open, closer: open ? null : user }));
      for (const name of ["issues", "search"] as const) edit(name, { open: issue.open }, (rows) => removeRow(rows, { id }));
      list(edit, { ...issue, open });
      count(edit, issue, -1);
      count(edit, { ...issue, open }, 1);
    },
  });
}

/** Puts an issue in the lists that it belongs to. Only the server can tell whether a search finds it. */
function list(edit: Edit, issue: Issue): void {
  const at = issue.id < 0 ? "start" : (a: Issue, b: Issue) => (b.id < 0 ? 1 : b.id - a.id);
  for (const label of [null, issue.label]) edit("issues", { open: issue.open, label }, (rows) => insertRow(rows, issue, { key: "id", at }));
}

function count(edit: Edit, { open, label }: Issue, by: number): void {
  const state = open ? "open" : "closed";
  edit("totals", {}, (rows) => rows.map((row) => ({ ...row, [state]: row[state] + by })));
  edit("labels", { open }, (rows) => updateRow(rows, { label }, (row) => ({ issues: row.issues + by })));
}

export function addComment({ id: issue, title }: Issue, parent: string | null, body: string): void {
  const comment = { id: crypto.randomUUID(), author: user, body, created: null };
  // A saved comment's step in a path is digits, so this one sorts after those of its siblings.
  const step = `~${String(++unsaved).padStart(10, "0")}`;
  void save({
    name: "addComment",
    params: { id: comment.id, issue, parent, body, user },
    subject: `Your comment on #${issue}`,
    text: body,
    optimistic(edit) {
      edit("thread", { issue }, (rows) => {
        const { depth, path } = rows.find((row) => row.id === parent) ?? { depth: -1, path: "" };
        const reply = { ...comment, depth: depth + 1, path: path + step };
        return insertRow(rows, reply, { key: "id", at: (a, b) => (a.path < b.path ? -1 : 1) });
      });
      edit("latestComments", {}, (rows) => insertRow(rows, { ...comment, issue, title }, { key: "id", at: "start" }).slice(0, 8));
      for (const name of ["issues", "search"] as const) {
        edit(name, {}, (rows) => updateRow(rows, { id: issue }, (row) => ({ comments: row.comments + 1 })));
      }
    },
  });
}

export function pauseTeam(paused: boolean): void {
  void save({
    name: "pauseTeam",
    params: { paused },
    subject: paused ? "Pausing the team" : "Resuming the team",
    optimistic: (edit) => edit("team", {}, () => [{ paused: Number(paused) }]),
  });
}
