// The page on installing: a release's npm packages and archives.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { dist, withTarball } from "./install.ts";
import { block, checkout } from "./manual.ts";
import { directory, run } from "./shell.ts";

export const { version } = JSON.parse(readFileSync(join(checkout, "client/package.json"), "utf8")) as { version: string };

/** Leaves a project with the packages in the directory installed. */
export async function installPackages(t: TestContext): Promise<void> {
  const asked: unknown[] = [];
  const registry = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(404).end();
  }).listen(0, "127.0.0.1");
  t.after(() => registry.close());
  await once(registry, "listening");
  const { port } = registry.address() as AddressInfo;
  const isolated = `export npm_config_registry=http://127.0.0.1:${port} npm_config_cache='${directory("empty-cache")}'`;

  const app = directory("installed", { "package.json": "{}" });
  const printed = await run(t, app, `${isolated}\n${withTarball(block("docs/install.md#with-npm"))}`);
  assert.equal(printed.trimEnd().split("\n").at(-1), `freshet version ${version}`);
  assert.equal(await run(t, app, `${isolated}\nnpm ci --silent && npx freshet --version`), `freshet version ${version}\n`);
  // npm reads about the client's optional peer, and does not install it.
  assert.deepEqual(asked.filter((path) => path !== "/react"), []);
}

export async function archives(t: TestContext): Promise<void> {
  const want = [`freshet-${version}.tgz`, `freshet-client-${version}.tgz`];
  for (const [goos, os, format] of [["linux", "linux", "tar.gz"], ["darwin", "darwin", "tar.gz"], ["windows", "win32", "zip"]] as const) {
    for (const [goarch, cpu] of [["amd64", "x64"], ["arm64", "arm64"]] as const) {
      want.push(`freshet_${version}_${goos}_${goarch}.${format}`, `freshet-bin-${os}-${cpu}-${version}.tgz`);
    }
  }
  const verified = (await run(t, dist, "sha256sum --check checksums.txt")).trim().split("\n");
  assert.deepEqual(verified.sort(), want.map((file) => `${file}: OK`).sort());

  const dir = directory("archive");
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  for (const file of ["checksums.txt", `freshet_${version}_linux_${arch}.tar.gz`]) cpSync(join(dist, file), join(dir, file));
  const printed = await run(t, dir, block("docs/install.md#from-an-archive").replace("amd64", arch));
  assert.equal(printed.trimEnd().split("\n").at(-1), `freshet version ${version}`);
}
