import type { Arguments } from "./arguments.js";
import { invalid, paramsMember, statementMembers } from "./encode.js";
import type { Json, JsonObject } from "./json.js";
import { share } from "./share.js";
import type { Edit, ExecOptions, Params } from "./types.js";

/**
 * How a write stands to the rows that the server sends on the current link.
 *
 * - ahead: they do not show it yet, and the server will say when they do.
 * - unknown: an answer was lost, so they may or may not show it.
 * - shown: they show it.
 * - refused: they never will.
 */
export type Progress = "ahead" | "unknown" | "shown" | "refused";

/** One call of `edit` in a mutation's optimistic function. */
export interface OptimisticEdit {
  readonly statement: string;
  /** The names or indexes of the parameters that a subscription must have, with their encoded values. */
  readonly where: readonly (readonly [string, string])[];
  readonly change: (rows: readonly Json[], params: Params) => unknown;
  progress: Progress;
}

/** Calls an optimistic function, and returns the edits that it made. */
export function collectEdits(optimistic: ExecOptions["optimistic"]): OptimisticEdit[] {
  const edits: OptimisticEdit[] = [];
  let open = true;
  const edit: Edit = (statement, where, change) => {
    if (!open) throw invalid("edit was called after its optimistic function had returned");
    paramsMember(where); // for its errors, which name the parameter
    edits.push({
      statement: statementMembers(statement),
      where: Object.entries(where).map(([name, value]) => [name, paramsMember([value])] as const),
      change: change as OptimisticEdit["change"],
      progress: "ahead",
    });
  };
  optimistic?.(edit);
  open = false;
  return edits;
}

/** Reports whether an edit is meant for the rows of some arguments. */
export function concerns({ where }: OptimisticEdit, { values }: Arguments): boolean {
  return where.every(([name, text]) => Object.hasOwn(values, name) && paramsMember([Reflect.get(values, name)]) === text);
}

/** With more edits than this, applying them all again may take only a share of the time. */
const manyEdits = 16;
const restAfterReplay = 4;

/** The edits of one view, and the rows that they last made. */
export class Overlay {
  /**
   * The time before which it should not be given new rows. Each answer to a burst of mutations brings some, and to apply all the other
   * edits again for each would freeze the page.
   */
  restsUntil = 0;
  #edits: OptimisticEdit[] = [];
  #last: { base: Json[]; key: string; applied: number; rows: Json[] } | undefined;

  add(edit: OptimisticEdit): void {
    this.#edits.push(edit);
  }

  /** Whether the server's rows for some arguments may hold a write whose edit is still here, and so would show it twice. */
  doubts(args: Arguments): boolean {
    return this.#edits.some((edit) => edit.progress === "unknown" && concerns(edit, args));
  }

  drop(progress: Progress): void {
    const kept = this.#edits.filter((edit) => edit.progress !== progress);
    if (kept.length < this.#edits.length) this.#last = undefined;
    this.#edits = kept;
  }

  /**
   * Returns the rows to show over `base`, made of the parts of those that are on show wherever they are equal. While the base stays,
   * only new edits are applied.
   */
  apply(base: Json[], args: Arguments, onShow: Json[] | undefined): Json[] {
    if (this.#edits.length === 0) return base;
    const last = this.#last?.base === base && this.#last.key === args.key ? this.#last : { applied: 0, rows: base };
    const start = Date.now();
    let { rows } = last;
    for (const edit of this.#edits.slice(last.applied)) if (concerns(edit, args)) rows = applyEdit(edit, rows, args);
    rows = share(onShow, copyUnfrozen(rows)) as Json[];
    if (this.#edits.length - last.applied > manyEdits) this.restsUntil = Date.now() + restAfterReplay * (Date.now() - start);
    this.#last = { base, key: args.key, applied: this.#edits.length, rows };
    return rows;
  }
}

/** What an edit adds may be the application's own, such as the state of a form, and must not be frozen with the snapshot. */
function copyUnfrozen(value: Json): Json {
  if (Object.isFrozen(value) || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(copyUnfrozen);
  return Object.fromEntries(Object.entries(value as JsonObject).map(([key, member]) => [key, copyUnfrozen(member)]));
}

function applyEdit({ change }: OptimisticEdit, rows: Json[], args: Arguments): Json[] {
  try {
    const changed = change(rows, args.values);
    if (!Array.isArray(changed)) throw new TypeError("it must return the new rows");
    return changed as Json[];
  } catch (error) {
    console.error("freshet: an optimistic edit threw", error);
    return rows;
  }
}
