// A user's project, with the package as it is shipped and a module that the command has generated.
import { execFile } from "node:child_process";
import { copyFile, mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);
const client = join(import.meta.dirname, "..");
const tsc = join(client, "node_modules/typescript/bin/tsc");

const compilerOptions = {
  target: "es2022",
  module: "nodenext",
  jsx: "react-jsx",
  types: [],
  noEmit: true,
  skipLibCheck: true,
  strict: true,
  noUncheckedIndexedAccess: true,
};

/** Makes one of a directory that has queries.sql and test.db. */
export async function createProject(binary: string, directory: string, files: Record<string, string>): Promise<void> {
  const installed = join(directory, "node_modules/freshet-client");
  await mkdir(installed, { recursive: true });
  const all = { ...files, "package.json": '{"type":"module"}', "tsconfig.json": JSON.stringify({ compilerOptions }) };
  await Promise.all([
    run(process.execPath, [tsc, "--project", client, "--outDir", join(installed, "dist")]),
    copyFile(join(client, "package.json"), join(installed, "package.json")),
    run(binary, ["generate", "--queries", "queries.sql", "--out", "names.ts", "test.db"], { cwd: directory }),
    ...["@types", "react", "react-dom", "svelte", "vue"].map((name) =>
      symlink(join(client, "node_modules", name), join(directory, "node_modules", name)),
    ),
    ...Object.entries(all).map(([name, text]) => writeFile(join(directory, name), text)),
  ]);
}

/** Returns what tsc finds wrong with a project. */
export async function typeErrors(directory: string): Promise<string> {
  const checked = run(process.execPath, [tsc, "--pretty", "false"], { cwd: directory });
  return checked.then(
    ({ stdout }) => stdout,
    (error: unknown) => `${String(error)}${(error as { stdout: string }).stdout}`,
  );
}
