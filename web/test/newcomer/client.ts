// The client's pages, with the package that the release has.
import assert from "node:assert/strict";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { secret } from "../../../client/test/jwt.ts";
import { expectText, open } from "../browser.ts";
import { expectBuiltFromHead } from "./install.ts";
import { block, fill, inline } from "./manual.ts";
import { expectOutput } from "./output.ts";
import { inBrowser, withQueries } from "./serving.ts";
import { directory, home, onPort, run, serve } from "./shell.ts";

const tools = join(home, "app/node_modules/.bin");
const typeCheck = `'${tools}/tsc' --noEmit --strict --target es2022 --module preserve --jsx react-jsx`;

export async function nodeExample(t: TestContext): Promise<void> {
  const { port } = await serve(t, directory("app"), inline("docs/client.md", "freshet serve --dev"));
  const app = directory("app", { "main.js": onPort(port, block("docs/client.md")) });
  assert.match(await run(t, app, "NO_COLOR=1 node main.js"), /^live \[ \{ id: 1, title: 'Write docs' \} \]$/m);
}

export async function packageReadme(t: TestContext): Promise<void> {
  const command = `freshet serve --queries queries.sql --jwt-secret '${secret}' app.db`;
  const { port, url } = await serve(t, await withQueries(t, "package"), command);
  const app = directory("app", { "page.js": onPort(port, block("client/README.md")) });
  const logged = await inBrowser(t, url, await run(t, app, `'${tools}/esbuild' --bundle page.js`));
  await expectOutput(logged, `live [{"id":2,"title":"Slow search"},{"id":1,"title":"Crash on save"}]\n`);
}

/** A page with the generated types, on the Go program of the server's page. */
export async function reactExample(t: TestContext): Promise<void> {
  const dir = directory("app/react", {
    "queries.sql": block("docs/ui.md", 1),
    "client.ts": block("docs/ui.md", 2).replace("http://127.0.0.1:7420", "/live"),
    "page.tsx": fill("page.tsx.tmpl"),
    "index.html": `<link rel="icon" href="data:,"><script type="module" src="page.js"></script>`,
  });
  await run(t, dir, `freshet shell app.db <<'END'\n${block("docs/ui.md")}END`);
  await run(t, dir, "freshet generate --queries queries.sql --out names.ts app.db");
  await run(t, dir, `${typeCheck} page.tsx; '${tools}/esbuild' --bundle --jsx=automatic page.tsx --outdir=.`);
  await run(t, directory("module/server", { "main.go": fill("server.go.tmpl") }), `go mod tidy && go build -o '${dir}/server'`);
  await expectBuiltFromHead(t, join(dir, "server"));
  const { url } = await serve(t, dir, `./server 127.0.0.1:8080 '${secret}'`);

  const add = (title: string): Promise<Response> =>
    fetch(`${url}/live/v1/exec`, { method: "POST", body: JSON.stringify({ name: "add", params: { id: title, list: "home", title } }) });
  await add("Swim");
  const page = await open(t, url);
  await expectText(page.locator("ul.live li"), "Swim");
  await add("Fish");
  await expectText(page.locator("ul.live li"), "Fish", "Swim");
}

/** To run it would take Postgres. client/test/postgres.test.ts runs waitFor. */
export async function replicaExample(t: TestContext): Promise<void> {
  await run(t, directory("app", { "replica.ts": fill("replica.ts.tmpl") }), `${typeCheck} replica.ts`);
}
