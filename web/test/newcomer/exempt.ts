// Every code block in the Markdown is run, or is counted here.
import assert from "node:assert/strict";
import { untaken } from "./manual.ts";

const exempt = [
  { page: "README.md", blocks: 1, reason: "It runs the test suite, and the demo, which web/test/demo.test.ts drives." },
  { page: "docs/architecture.md", blocks: 5, reason: "Two are diagrams, and TestTheUpdateOnTheArchitecturePage runs the rest." },
  { page: "docs/client.md", blocks: 1, reason: "client/test/manual.test.ts runs the optimistic updates." },
  { page: "docs/existing.md", blocks: 6, reason: "Two are parts of Options, and internal/test/libraries runs the rest." },
  { page: "docs/inspector.md", blocks: 1, reason: ".ci/run runs these commands." },
  { page: "docs/install.md", blocks: 3, reason: "One needs a Docker engine, and .ci/release --all runs the rest." },
  { page: "docs/pages.md", blocks: 2, reason: "web/test/drafts.test.ts uses the HTML in a browser." },
  { page: "docs/performance.md", blocks: 2, reason: "Benchmarks take minutes." },
  { page: "docs/protocol.md", blocks: 2, reason: "They are single messages from the middle of a session." },
  { page: "docs/quickstart.md", blocks: 8, reason: ".ci/release runs them all, with no Go." },
  { page: "docs/ui.md", blocks: 4, reason: "client/test/manual.test.ts runs them." },
  { page: "examples/beside/README.md", blocks: 1, reason: "web/test/beside.test.ts runs the same on free ports." },
  { page: "bench/README.md", blocks: 2, reason: "Benchmarks take minutes." },
  { page: "bench/peers/README.md", blocks: 1, reason: "Benchmarks take minutes." },
];

export function everyBlockIsRun(): void {
  const left = untaken();
  for (const page of new Set([...left, ...exempt].map((each) => each.page))) {
    const lines = left.filter((block) => block.page === page).map((block) => block.line);
    const allowed = exempt.find((each) => each.page === page)?.blocks ?? 0;
    const advice = "Run each in web/test/newcomer, or count it in exempt.ts with a reason.";
    assert.equal(lines.length, allowed, `${page} has ${allowed} exempt blocks, and nothing runs those at lines [${lines.join(", ")}]. ${advice}`);
  }
}
