// The TypeScript quick start, from an empty folder.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { withTarball } from "./install.ts";
import { block, untaken } from "./manual.ts";
import { expectOutput } from "./output.ts";
import { directory, onPort, run, serve } from "./shell.ts";

const page = "docs/quickstart.md";

export async function quickStart(t: TestContext): Promise<void> {
  const app = directory("todo");
  await run(t, app, withTarball(block(`${page}#install`)));
  await run(t, app, block(`${page}#make-a-database`));
  directory("todo", { "queries.sql": block(`${page}#name-the-queries`) });
  const { port } = await serve(t, app, block(`${page}#name-the-queries`, 1));

  const program = onPort(port, block(`${page}#subscribe-and-write`));
  const compileAndRun = block(`${page}#subscribe-and-write`, 1);
  directory("todo", { "main.ts": program });
  const printed = await run(t, app, compileAndRun);
  await expectOutput(() => printed, block(`${page}#subscribe-and-write`, 2));

  directory("todo", { "main.ts": program.replace("todo.title", "todo.titel") });
  const refused = await run(t, app, `! { ${compileAndRun} }`);
  await expectOutput(() => refused, block(`${page}#make-a-typo`));

  assert.deepEqual(untaken().filter((each) => each.page === page), []);
}
