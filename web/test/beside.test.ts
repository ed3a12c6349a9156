// examples/beside: a Python program, the command beside it, and a static page.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, expectText, open } from "./browser.ts";
import { start } from "./server.ts";

const example = join(import.meta.dirname, "../../examples/beside");

test("the page follows the Python program row by row", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "freshet-beside-"));
  const database = join(dir, "shop.db");
  const shop = spawn("python3", [join(example, "shop.py"), database], { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(shop, "close");
  t.after(async () => {
    shop.kill();
    await ended;
    rmSync(dir, { recursive: true });
  });
  await once(shop.stdout, "data");

  let address = "";
  const files = createServer((request, response) => {
    const [name, type] = request.url === "/live.js" ? ["live.js", "text/javascript"] : ["index.html", "text/html"];
    response.setHeader("Content-Type", type).end(readFileSync(join(example, "public", name), "utf8").replaceAll("http://127.0.0.1:7420", address));
  });
  await once(files.listen(0, "127.0.0.1"), "listening");
  t.after(() => files.close());
  const origin = `http://127.0.0.1:${(files.address() as AddressInfo).port}`;
  address = (await start(t, "serve", "--queries", join(example, "queries.sql"), "--allow-origin", origin, database)).url;

  const page = await open(t, origin, undefined, { other: address });
  const latest = page.locator("table").last();
  await eventually(async () => Number((await latest.locator("td").allTextContents())[0]) > 12, true);
  shop.kill();
  await ended;
  const [newest = "", sales = ""] = readFileSync(join(example, "queries.sql"), "utf8").split(";");
  const cells = (sql: string): string[] => execFileSync("sqlite3", [database], { input: sql, encoding: "utf8" }).trim().split(/[|\n]/);
  await expectText(latest.locator("td"), ...cells(newest));
  await expectText(page.locator("table").first().locator("td"), ...cells(sales));
  assert.match(await (await fetch(`${address}/metrics`)).text(), /^freshet_builds_total 2$/m);
});
