// The client's pages, with the package that npm pack gave.
import assert from "node:assert/strict";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { jwt, secret } from "../../../client/test/jwt.ts";
import { expectText, open } from "../browser.ts";
import { block, fill, inline } from "./manual.ts";
import { expectOutput } from "./output.ts";
import { inBrowser, withQueries } from "./serving.ts";
import { directory, home, onPort, run, serve } from "./shell.ts";

/** The chat app has React, TypeScript and a bundler. */
const tools = join(home, "chat/node_modules/.bin");
const typeCheck = `'${tools}/tsc' --noEmit --strict --target es2022 --module preserve --jsx react-jsx`;

export async function nodeExample(t: TestContext): Promise<void> {
  const { port } = await serve(t, directory("app"), inline("docs/client.md", "freshet serve --dev"));
  const app = directory("app", { "main.js": onPort(port, block("docs/client.md", 1)) });
  assert.match(await run(t, app, "NO_COLOR=1 node main.js"), /^live \[ \{ id: 1, title: 'Write docs' \} \]$/m);
}

export async function packageReadme(t: TestContext): Promise<void> {
  const command = `freshet serve --queries queries.sql --jwt-secret '${secret}' app.db`;
  const { port, url } = await serve(t, await withQueries(t, "package"), command);
  const app = directory("app", { "page.js": onPort(port, block("client/README.md")) });
  const logged = await inBrowser(t, url, await run(t, app, `'${tools}/esbuild' --bundle page.js`));
  await expectOutput(logged, `live [{"id":2,"title":"Slow search"},{"id":1,"title":"Crash on save"}]\n`);
}

/** The React example is written for the Go program on the server's page, so they run together. */
export async function reactExample(t: TestContext): Promise<void> {
  const source = directory("chat/react", { "main.go": fill("server.go.tmpl"), "page.tsx": fill("page.tsx.tmpl") });
  const dir = await withQueries(t, "react");
  directory("react", { token: jwt({ sub: "otter" }), "index.html": `<link rel="icon" href="data:,"><script type="module" src="page.js"></script>` });
  await run(t, source, `${typeCheck} page.tsx; '${tools}/esbuild' --bundle --jsx=automatic page.tsx --outdir='${dir}'; go build -o '${dir}/server'`);
  const { url } = await serve(t, dir, `./server 127.0.0.1:8080 '${secret}'`);

  const page = await open(t, url);
  await expectText(page.locator("ul.live li"), "Slow search", "Crash on save");
  const body = JSON.stringify({ name: "addIssue", params: { project: 1, title: "Leak" } });
  await fetch(`${url}/live/v1/exec?token=${jwt({ sub: "otter" })}`, { method: "POST", body });
  await expectText(page.locator("ul.live li"), "Leak", "Slow search");
}

/** To run it would take Postgres. client/test/postgres.test.ts runs waitFor. */
export async function replicaExample(t: TestContext): Promise<void> {
  await run(t, directory("app", { "replica.ts": fill("replica.ts.tmpl") }), `${typeCheck} replica.ts`);
}
