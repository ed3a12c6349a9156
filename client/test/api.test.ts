import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

const path = (relative: string): string => fileURLToPath(new URL(`../${relative}`, import.meta.url));
const read = (relative: string): string => readFileSync(path(relative), "utf8");

/** Returns the top-level declarations that the package would ship, by file and name, without comments. */
function emitDeclarations(program: ts.Program): Map<string, string> {
  const declarations = new Map<string, string>();
  program.emit(undefined, (file, text) => {
    const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
    for (const statement of source.statements) {
      const declared = ts.isVariableStatement(statement) ? statement.declarationList.declarations : [statement as ts.DeclarationStatement];
      for (const name of declared.flatMap((declaration) => declaration.name ?? [])) {
        const key = `${basename(file, ".d.ts")} ${name.getText()}`;
        // Overloads and merged interfaces share a name.
        declarations.set(key, `${declarations.get(key) ?? ""}${statement.getText().replace(/^(export )?(declare )?/, "")}\n`);
      }
    }
  });
  return declarations;
}

/** Lists each entry point's names, and then their declarations with all those that they mention. */
function describeApi(): string {
  const { exports } = JSON.parse(read("package.json")) as { exports: Record<string, { types: string }> };
  const entries = Object.entries(exports).map(([entry, { types }]) => ({ entry, file: path(`src/${basename(types, ".d.ts")}.ts`) }));
  const { options } = ts.parseJsonConfigFileContent(JSON.parse(read("tsconfig.json")), ts.sys, path("."));
  const program = ts.createProgram(entries.map(({ file }) => file), { ...options, emitDeclarationOnly: true, removeComments: true });
  const checker = program.getTypeChecker();
  const declarations = emitDeclarations(program);
  const reached = new Set<string>();

  const reach = (alias: ts.Symbol): void => {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    const source = symbol.declarations?.[0]?.getSourceFile();
    const text = source && declarations.get(`${basename(source.fileName, ".ts")} ${symbol.name}`);
    if (text === undefined || source === undefined || reached.has(text)) return;
    reached.add(text);
    const words = new Set(text.match(/\w+/g));
    for (const other of checker.getSymbolsInScope(source, ts.SymbolFlags.Type | ts.SymbolFlags.Value | ts.SymbolFlags.Alias)) {
      if (words.has(other.name)) reach(other);
    }
  };

  const names = entries.flatMap(({ entry, file }) => {
    const source = program.getSourceFile(file);
    const module = source && checker.getSymbolAtLocation(source);
    if (!module) throw new Error(`${file} is not a module`);
    return checker.getExportsOfModule(module).map((symbol) => {
      reach(symbol);
      const typeOnly = symbol.declarations?.some(ts.isTypeOnlyExportDeclaration) ? "type " : "";
      return `${entry} exports ${typeOnly}${symbol.name}\n`;
    });
  });
  return [names.sort().join(""), ...[...reached].sort()].join("\n");
}

// What is released must keep working. Record an addition with `npm test -- api --update`, and never a loss or a change.
test("the exports are as recorded", async () => {
  await expect(describeApi()).toMatchFileSnapshot("api.txt");
}, 60_000);
