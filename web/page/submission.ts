import { type Entry, entryOf, equal, type Field, fieldsOf, isBox, isServed, isText, servedEntry, setEntry } from "./fields.ts";

/** The latest submission of each field that is held. */
const holders = new WeakMap<Element, Submission>();

/** Reports whether a field shows an edit that is on its way, which no patch from before that may undo. */
export const isHeld = (field: Element): boolean => holders.has(field);

/**
 * What becomes of a form's fields while its command is under way. Those in which the server shows a value are held as they are.
 * The others are cleared at once, for the next entry.
 */
export class Submission {
  private readonly held = new Map<Field, Entry>();
  private readonly cleared = new Map<Field, Entry>();
  private readonly hasText: boolean;

  /** Only a form in a row can be one that edits, since the layout never changes. */
  constructor(form: HTMLFormElement, inRow: boolean) {
    const fields = fieldsOf(form);
    this.hasText = fields.some(isText);
    const edits = fields.some((field) => isText(field) && field.defaultValue !== "");
    for (const field of fields) {
      const served = field instanceof HTMLSelectElement || isBox(field) || (edits && (field instanceof HTMLTextAreaElement || field.hasAttribute("value")));
      if (!inRow || !served) this.cleared.set(field, entryOf(field));
      else if (isHeld(field) || !isServed(field)) this.held.set(field, entryOf(field));
    }
    for (const field of this.held.keys()) holders.set(field, this);
    if (this.cleared.size === fields.length) HTMLFormElement.prototype.reset.call(form);
    else for (const field of this.cleared.keys()) setEntry(field, servedEntry(field));
  }

  /** Whether the page has yet to be served something that was sent. */
  get ahead(): boolean {
    return [...this.held].some(([field, entry]) => holders.get(field) === this && field.isConnected && !equal(servedEntry(field), entry));
  }

  /** Is for when the page has the command's effect. What was typed since stays. */
  settle(): void {
    for (const [field, entry] of this.held) if (holders.get(field) === this && equal(entryOf(field), entry)) setEntry(field, servedEntry(field));
    this.release();
  }

  /** Puts back what was cleared, unless the form has moved on to something else. Returns the texts that are then in no field. */
  undo(movedOn: boolean): string[] {
    // A box or a select on its own is read as the state of things, and not as a draft.
    if (this.hasText) this.release();
    else this.settle();
    const fits = !movedOn && [...this.cleared.keys()].every((field) => field.isConnected && isServed(field));
    if (fits) for (const [field, entry] of this.cleared) setEntry(field, entry);
    return [...(fits ? [] : this.cleared), ...[...this.held].filter(([field]) => !field.isConnected)].flatMap(([field, entry]) => {
      if (field.type === "password") return [];
      if (typeof entry === "string") return entry && entry !== servedEntry(field) ? [entry] : [];
      return entry.flatMap((part) => (part instanceof File ? [part.name] : []));
    });
  }

  private release(): void {
    for (const field of this.held.keys()) if (holders.get(field) === this) holders.delete(field);
  }
}
