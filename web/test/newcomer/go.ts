// The manual's Go, compiled against the library that go get gave.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { expectText, open, press } from "../browser.ts";
import { expectStatus } from "../live.ts";
import { block, fill, inline } from "./manual.ts";
import { expectOutput } from "./output.ts";
import { directory, freePort, onPort, run, serve } from "./shell.ts";

export async function libraryPage(t: TestContext): Promise<void> {
  const source = fill("library_test.go.tmpl");
  const output = await run(t, directory("module/library", { "library_test.go": source }), "go mod tidy && go test -v");
  assert.equal(output.match(/^--- PASS/gm)?.length, source.match(/^func Example/gm)?.length, output);
}

export async function tutorial(t: TestContext): Promise<void> {
  const sections = ["", "#state", "#the-fold", "#operators-and-sessions", "#sql-as-a-source", "#regions", "#commands", "#serve-it"];
  const port = await freePort();
  const dir = directory("tutorial", { "main.go": onPort(port, sections.map((section) => block(`docs/tutorial.md${section}`)).join("\n")) });
  const { url, output } = await serve(t, dir, inline("docs/tutorial.md", "go mod init"), port);
  await expectOutput(output, block("docs/tutorial.md#the-plan"));

  const [one, two, heron] = [await open(t, url, /404/), await open(t, url, /404/), await open(t, `${url}/?user=heron`, /404/)]; // there is no favicon
  for (const page of [one, two, heron]) await expectStatus(page, "live");
  await one.getByLabel("New todo").fill("swim");
  await press(one, "Add");
  await expectText(two.getByText("remaining"), "1 of 1 remaining");
  await press(two, "Done");
  await expectText(one.locator("li button"), "Undo");
  await expectText(heron.locator("td"), "otter", "1 done");
  await expectText(heron.locator("li"));
  await expectText(heron.getByText("remaining"), "0 of 0 remaining");
  await press(one, "Undo");
  await expectText(two.getByText("remaining"), "1 of 1 remaining");
}
