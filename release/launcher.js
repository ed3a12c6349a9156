#!/usr/bin/env node
// The command of the npm package freshet. It runs the binary in this platform's package, and ends as that does.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import process from "node:process";
import { setInterval } from "node:timers";

const { resolve } = createRequire(import.meta.url);
const windows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  process.stderr.write(`freshet: ${message}\n`);
  process.exit(1);
}

/**
 * @param {string} manifest The path of a package.json.
 * @returns {string}
 */
const versionIn = (manifest) => JSON.parse(readFileSync(manifest, "utf8")).version;

function findBinary() {
  const name = `freshet-bin-${process.platform}-${process.arch}`;
  const version = versionIn(resolve("./package.json"));
  const hint = `hint: install its tarball by path, and never by name: npm install --save-optional /path/to/${name}-${version}.tgz
A release has one for Linux, macOS and Windows, on x64 and arm64.`;
  let manifest;
  try {
    manifest = resolve(`${name}/package.json`);
  } catch {
    fail(`the package ${name}, which has the binary for this machine, is not installed\n${hint}`);
  }
  const found = versionIn(manifest);
  if (found !== version) fail(`the package ${name} has version ${found}, and freshet has ${version}\n${hint}`);
  return join(dirname(manifest), windows ? "freshet.exe" : "freshet");
}

// A signal to the whole process group, such as Ctrl-C, reaches the binary twice, and it counts those as one.
// On Windows the console tells the binary itself, and kill would end it at once.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => windows || child.kill(signal));
}

// npm starts a command through sh, and sends SIGTERM only to that. Where sh is dash, it dies and tells nobody.
// So if npm's script starts with this command and puts nothing in the background, the loss of the parent is the signal.
if (!windows && /^['"]?freshet\b([^&]|&&)*$/.test(process.env.npm_lifecycle_script ?? "")) {
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || child.killed || child.kill("SIGTERM"), 200).unref();
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(error.message));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
