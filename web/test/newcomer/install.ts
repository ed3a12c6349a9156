// Installs the command and the client by the manual's own words.
import assert from "node:assert/strict";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { block, checkout, inline } from "./manual.ts";
import { directory, home, run } from "./shell.ts";

/** Fills in where npm pack leaves the client. */
export const withTarball = (script: string): string => script.replace("/path/to", `'${join(checkout, "client")}'`);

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

/** Leaves a Node project in the directory app. */
export async function installClient(t: TestContext): Promise<void> {
  const app = directory("app", { "package.json": `{ "type": "module" }` });
  await run(t, checkout, withTarball(block("docs/client.md")).replace("/your/app", `'${app}'`));
  await run(t, app, inline("docs/client.md", "npm install ws"));
}
