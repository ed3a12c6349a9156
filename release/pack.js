// Packs the command for npm, as release/build and GoReleaser ask:
//
//   node release/pack.js launcher                  the package freshet
//   node release/pack.js binary GOOS GOARCH FILE   the package of one platform, such as freshet-bin-linux-x64
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import process from "node:process";

const version = process.env.RELEASE_VERSION ?? assert.fail("run this with release/build");
const destination = resolve(process.env.RELEASE_PACKAGES ?? assert.fail("run this with release/build"));

/**
 * Writes the tarball of a package that has one file.
 * @param {string} file
 * @param {object} manifest
 */
function pack(file, manifest) {
  const dir = mkdtempSync(join(destination, "package-"));
  copyFileSync(file, join(dir, basename(file)));
  // npm refuses to publish a private package, and these names are not ours to publish.
  writeFileSync(join(dir, "package.json"), JSON.stringify({ ...manifest, version, private: true }, null, 2) + "\n");
  execFileSync("npm", ["pack", "--loglevel", "warn", "--pack-destination", destination], { cwd: dir, stdio: "inherit" });
  rmSync(dir, { recursive: true });
}

const [kind, goos, goarch, binary] = process.argv.slice(2);
if (kind === "launcher") {
  // It must not depend on the platforms' packages, not even as optional peers: npm would look each name up in the registry,
  // where anybody may take it.
  pack(join(import.meta.dirname, "launcher.js"), {
    name: "freshet",
    description: "The freshet command: live SQL queries on SQLite and Postgres",
    type: "module",
    bin: { freshet: "launcher.js" },
    engines: { node: ">=20" },
  });
} else {
  assert.ok(kind === "binary" && goos && goarch && binary, "give launcher, or binary GOOS GOARCH FILE");
  const os = goos === "windows" ? "win32" : goos;
  const cpu = goarch === "amd64" ? "x64" : goarch;
  pack(binary, {
    name: `freshet-bin-${os}-${cpu}`,
    description: `The binary that the package freshet runs on ${os} ${cpu}`,
    os: [os],
    cpu: [cpu],
  });
}
