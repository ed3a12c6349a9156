// Installs the command, the library and the client by the manual's own words.
import assert from "node:assert/strict";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { block, checkout, inline } from "./manual.ts";
import { directory, home, run } from "./shell.ts";

/** Where release/build leaves its files. */
export const dist = join(checkout, "dist");

/** Fills in where the npm packages are. */
export const withTarball = (script: string): string => script.replace(/\/path\/to(\/dist)?/g, () => `'${dist}'`);

/** Fails unless a program was built with Freshet at HEAD, fetched as a module. */
export async function expectBuiltFromHead(t: TestContext, program: string): Promise<void> {
  const commit = (await run(t, checkout, "git rev-parse HEAD")).slice(0, 12);
  const modules = await run(t, home, `go version -m '${program}'`);
  assert.match(modules, new RegExp(`/freshet\\tv\\S+-${commit}\\th1:`));
  assert.doesNotMatch(modules, /^\t=>/m, "a module is replaced");
}

export async function installCommand(t: TestContext): Promise<void> {
  await run(t, home, inline("README.md", "go install"));
  await expectBuiltFromHead(t, join(home, "bin/freshet"));
}

/** Leaves a Go module in the directory module, which requires the library. */
export async function installLibrary(t: TestContext): Promise<void> {
  const freshet = inline("README.md", "github.com/");
  await run(t, directory("module"), `go mod init newcomer && go get ${freshet}`);
}

/** Leaves the release's packages in dist, and a Node project with React, TypeScript and a bundler in the directory app. */
export async function installClient(t: TestContext): Promise<void> {
  const app = directory("app", { "package.json": `{ "type": "module" }` });
  await run(t, checkout, "release/build --local");
  await run(t, app, withTarball(block("docs/install.md#with-npm")));
  await run(t, app, inline("docs/client.md", "npm install ws"));
  await run(t, app, "npm install react@19 react-dom@19 @types/react@19 @types/react-dom@19 typescript@5 esbuild@0.28");
}
