import { button, h } from "../shared/dom.ts";
import { messageOf } from "../shared/format.ts";
import { FreshetError, type Params } from "../shared/freshet.ts";
import { ParamFields } from "./params.ts";
import { offsetOf, renameClaim, renameClaims, tokenize } from "./sql.ts";

/** All that the fields of a form hold. */
interface Draft {
  sql: string;
  values: ReadonlyMap<string, string>;
  seconds: string;
}

/** What Ctrl+Z does outside the fields, where a click on a table leaves the focus. */
let undoLastLoad: ((event: KeyboardEvent) => void) | undefined;
addEventListener("keydown", (event) => {
  if (!(event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement)) undoLastLoad?.(event);
});

/** A form's SQL, its parameters and its error. The text area is transparent, over a coloured copy of its text. */
export class Editor {
  readonly problem: HTMLElement;
  private readonly input: HTMLTextAreaElement;
  private readonly copy: HTMLElement;
  private readonly fields: ParamFields;
  private readonly undoButton: HTMLElement;
  /** What the user had typed when something took its place, with the latest last. */
  private readonly replaced: Draft[] = [];
  /** Whether the fields hold the user's work, and not only what was loaded. */
  private edited = false;

  constructor(form: HTMLFormElement, private readonly seconds?: HTMLInputElement) {
    const part = (selector: string): HTMLElement => {
      const element = form.querySelector<HTMLElement>(selector);
      if (!element) throw new Error(`#${form.id} has no ${selector}`);
      return element;
    };
    this.problem = part(".problem");
    this.input = part("textarea") as HTMLTextAreaElement;
    this.copy = part("pre");
    this.fields = new ParamFields(part(".params"));
    this.input.addEventListener("input", () => this.paint());
    this.undoButton = part(".undo");
    this.undoButton.addEventListener("click", () => this.undo());
    form.addEventListener("input", () => (this.edited = true));
    form.addEventListener("keydown", this.undoByKey);
  }

  get sql(): string {
    return this.input.value;
  }

  get params(): Params {
    return this.fields.read();
  }

  /** Fills the form, and keeps what was typed in it for Undo. refresh is in milliseconds, or 0 for none. */
  load(sql: string, values: ReadonlyMap<string, string> = new Map(), refresh = 0): void {
    this.replaced.push(...this.typed());
    this.edited = false;
    undoLastLoad = this.undoByKey;
    this.fill({
      sql: renameClaims(sql),
      values: new Map(Array.from(values, ([name, value]) => [renameClaim(name), value])),
      seconds: refresh > 0 ? String(refresh / 1000) : "",
    });
  }

  focus(): void {
    this.input.focus();
  }

  clearError(): void {
    this.problem.textContent = "";
    this.paint();
  }

  /** Shows why sql failed, and where, unless the text has been edited since. */
  showError(error: unknown, sql: string): void {
    this.problem.textContent = messageOf(error);
    if (!(error instanceof FreshetError) || !error.line || !error.column || sql !== this.sql) return;
    const offset = offsetOf(sql, error.line, error.column);
    const go = (): void => {
      this.input.focus();
      this.input.setSelectionRange(offset, offset);
    };
    this.problem.prepend(button("place", go, `Line ${error.line}, column ${error.column}`), ": ");
    this.paint(Math.min(offset, sql.trimEnd().length - 1));
  }

  /** Returns the form's content if it is worth keeping. */
  private typed(): Draft[] {
    return this.edited && this.sql.trim() ? [{ sql: this.sql, values: this.fields.values, seconds: this.seconds?.value ?? "" }] : [];
  }

  private fill({ sql, values, seconds }: Draft): void {
    this.input.value = sql;
    if (this.seconds) this.seconds.value = seconds;
    this.clearError();
    this.fields.fill(values);
    this.undoButton.hidden = this.replaced.length === 0;
  }

  private undo(): void {
    const draft = this.replaced.pop();
    if (!draft) return;
    this.replaced.unshift(...this.typed());
    this.edited = true;
    this.fill(draft);
    this.focus();
  }

  /** Once the user has typed, Ctrl+Z is the browser's. */
  private readonly undoByKey = (event: KeyboardEvent): void => {
    if (event.key !== "z" || !(event.ctrlKey || event.metaKey) || event.shiftKey || this.edited) return;
    event.preventDefault();
    this.undo();
  };

  private paint(fault = -1): void {
    const pieces = document.createDocumentFragment();
    for (const { kind, text, offset } of tokenize(this.sql)) {
      if (offset <= fault && fault < offset + text.length) pieces.append(h("mark", "", text));
      else pieces.append(kind === "plain" ? text : h("span", kind, text));
    }
    this.copy.replaceChildren(pieces, "\n"); // a last line that is empty takes no room without it
    this.fields.follow(this.sql);
  }
}
