// Just enough of the grammars of SQLite and Postgres to colour a statement and to find its parameters.

export type Dialect = "sqlite" | "postgres";

export interface Token {
  kind: "comment" | "string" | "number" | "param" | "keyword" | "plain";
  text: string;
  /** Where it starts, in UTF-16 units. */
  offset: number;
}

const keywords = new Set(
  `ALL ALTER AND AS ASC BETWEEN BY CASE CAST COLLATE CONFLICT CREATE CROSS DEFAULT DELETE DESC DISTINCT DO DROP ELSE END EXCEPT
  EXISTS FILTER FROM FULL GLOB GROUP HAVING IN INDEX INNER INSERT INTERSECT INTO IS JOIN LEFT LIKE LIMIT NOT NULL OFFSET ON OR
  ORDER OUTER OVER PARTITION RECURSIVE RETURNING RIGHT SELECT SET TABLE THEN UNION UPDATE USING VALUES VIEW WHEN WHERE WITH`.split(/\s+/),
);

const word = String.raw`[\w$\u{80}-\u{10ffff}]+`;
const operandEnd = String.raw`[\w$\u{80}-\u{10ffff})\]"]`;
const grammars: Record<Dialect, [Token["kind"], string][]> = {
  sqlite: [
    ["comment", String.raw`--[^\n]*|/\*.*?(?:\*/|$)`],
    ["string", "'[^']*'?"],
    ["param", String.raw`\?\d*|[:@$]${word}`],
    ["number", String.raw`\d[\w.]*`],
    ["plain", String.raw`"[^"]*"?|\x60[^\x60]*\x60?|\[[^\]]*\]?|${word}|\s+|.`],
  ],
  postgres: [
    ["comment", String.raw`--[^\n]*|/\*(?:/\*.*?\*/|.)*?(?:\*/|$)`],
    ["string", String.raw`[eE]'(?:[^'\\]|\\.|'')*'?|'[^']*'?|\$\$.*?(?:\$\$|$)|(?<tag>\$[a-zA-Z_]\w*\$).*?(?:\k<tag>|$)`],
    // The colon of a slice, as in a[1:n], follows an operand in brackets.
    ["param", String.raw`\$\d+|(?<!\[[^\]]*${operandEnd}):(?!\d)${word}`],
    ["number", String.raw`\d[\w.]*`],
    ["plain", String.raw`"[^"]*"?|::|${word}|\s+|.`],
  ],
};

/** That of the server, which is known once the tables are. */
export let dialect: Dialect = "sqlite";

export function setDialect(next: Dialect): void {
  dialect = next;
}

export function tokenize(sql: string): Token[] {
  const grammar = grammars[dialect];
  const lexer = new RegExp(grammar.map(([kind, pattern]) => `(?<${kind}>${pattern})`).join("|"), "gsu");
  return Array.from(sql.matchAll(lexer), ({ 0: text, groups, index }) => {
    const kind = keywords.has(text.toUpperCase()) ? "keyword" : grammar.find(([kind]) => groups?.[kind] !== undefined)?.[0];
    return { kind: kind ?? "plain", text, offset: index };
  });
}

const claim = /^([:@$])auth_/i;

/** The server alone fills :auth_sub and its like. Under another name, the user can try a value. */
export const renameClaim = (param: string): string => param.replace(claim, "$1as_");

export const renameClaims = (sql: string): string => tokenize(sql).map(({ kind, text }) => (kind === "param" ? renameClaim(text) : text)).join("");

/** Lists each parameter that a client may fill, once, as :name or ?N. */
export function parametersOf(sql: string): string[] {
  const found = new Set<string>();
  let highest = 0;
  for (const { kind, text } of tokenize(sql)) {
    if (kind !== "param" || claim.test(text)) continue;
    if (text.startsWith("?") || (dialect === "postgres" && text.startsWith("$"))) {
      const position = text === "?" ? highest + 1 : Number(text.slice(1));
      highest = Math.max(highest, position);
      found.add(`?${position}`);
    } else {
      found.add(`:${text.slice(1)}`);
    }
  }
  return [...found];
}

/** Converts the server's line and column, which count characters from 1. */
export function offsetOf(sql: string, line: number, column: number): number {
  const lines = sql.split("\n");
  const above = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  return above + Array.from(lines[line - 1] ?? "").slice(0, column - 1).join("").length;
}
