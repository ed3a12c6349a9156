// Uses what release/build left in dist, as somebody who has no Go. Run it with .ci/release.
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { launcherEndsAsTheBinary, launcherSaysWhatIsMissing, signalsStopTheServer } from "./launcher.ts";
import { archives, installPackages } from "./packages.ts";
import { quickStart } from "./quickstart.ts";
import { directory } from "./shell.ts";

const tools = "node npm npx bash sh env cat tar gzip sha256sum";
const bin = directory("bin");
execFileSync("bash", ["-ec", `for tool in ${tools}; do ln -s "$(type -P $tool)" .; done`], { cwd: bin });
process.env.PATH = bin;

const checks = {
  "install.md: the packages install, and no registry is asked": installPackages,
  "the launcher passes on arguments, input and the exit status": launcherEndsAsTheBinary,
  "the launcher says which package to install": launcherSaysWhatIsMissing,
  "a signal stops the server gracefully, and leaves nothing running": signalsStopTheServer,
  "quickstart.md: it runs as written": quickStart,
  ...(process.argv.includes("--all") && { "install.md: every platform has its files, with checksums": archives }),
};

// The timeout only turns a hang into a failure.
for (const [name, step] of Object.entries(checks)) test(name, { timeout: 5 * 60_000 }, step);
