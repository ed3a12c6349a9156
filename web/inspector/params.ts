// A field for each parameter of a statement.
import { h } from "../shared/dom.ts";
import type { Param, Params } from "../shared/freshet.ts";
import { List } from "../shared/list.ts";
import { real } from "./reals.ts";
import { dialect, parametersOf } from "./sql.ts";

/** SQLite's limit on N in ?N. */
const lastPosition = 32766;

const help = `Empty is NULL. 5 and 2.5 are numbers, x'00ff' is a BLOB, and "5" or anything else is text, such as [1, 2] for a list.`;

export function parseValue(text: string): Param {
  if (text === "" || /^null$/i.test(text)) return null;
  if (text === "true" || text === "false") return text === "true";
  if (/^-?(0|[1-9]\d*)$/.test(text)) return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
  if (/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text)) return dialect === "postgres" ? text : real(text); // with every digit
  if (/^x'([\da-f]{2})*'$/i.test(text)) return Uint8Array.from(text.slice(2).match(/\w\w/g) ?? [], (pair) => parseInt(pair, 16));
  try {
    return text.startsWith('"') ? (JSON.parse(text) as string) : text;
  } catch {
    return text;
  }
}

export class ParamFields {
  /** What was typed, by parameter. It outlasts a field, which comes and goes as the SQL is edited. */
  private typed = new Map<string, string>();
  private names: string[] = [];
  private readonly list: List<string>;

  constructor(parent: HTMLElement) {
    this.list = new List(parent, (name) => name, (name) => {
      const input = Object.assign(h("input"), { placeholder: "NULL", title: help, spellcheck: false, autocomplete: "off" });
      input.addEventListener("input", () => this.typed.set(name, input.value));
      const label = dialect === "postgres" ? name.replace("?", "$") : name;
      return { element: h("label", "", h("code", "param", label), input), show: () => (input.value = this.typed.get(name) ?? "") };
    });
  }

  follow(sql: string): void {
    this.names = parametersOf(sql);
    this.list.show(this.names, false);
  }

  get values(): ReadonlyMap<string, string> {
    return new Map(this.typed);
  }

  fill(values: ReadonlyMap<string, string>): void {
    this.typed = new Map(values);
    this.list.show([], false);
    this.list.show(this.names, false);
  }

  read(): Params {
    const value = (name: string): Param => parseValue(this.typed.get(name) ?? "");
    if (this.names.some((name) => name.startsWith(":"))) return Object.fromEntries(this.names.map((name) => [name.slice(1), value(name)]));
    const length = Math.min(lastPosition, Math.max(0, ...this.names.map((name) => Number(name.slice(1)))));
    return Array.from({ length }, (_, i) => value(`?${i + 1}`));
  }
}
