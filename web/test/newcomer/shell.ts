// Runs commands as they would be typed. Each gets a process group, which is killed when its test ends.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createConnection, createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

export const home = process.env.NEWCOMER_HOME ?? assert.fail("run this with .ci/newcomer or .ci/release");

const groups = new Set<number>();

function kill(group: number): void {
  try {
    if (groups.has(group)) process.kill(-group, "SIGKILL");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

process.on("exit", () => groups.forEach(kill));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

/** Makes a directory in home, with these files. */
export function directory(name: string, files: Record<string, string> = {}): string {
  const dir = join(home, name);
  mkdirSync(dir, { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(dir, file), text);
  return dir;
}

export interface Job {
  /** That of its shell, and of its process group. */
  pid: number;
  /** Its standard output so far. It throws once the job has failed. */
  output: () => string;
  running: () => boolean;
  ended: Promise<unknown>;
}

/** Starts a script, which lasts no longer than the test. */
export function start(t: TestContext, cwd: string, script: string): Job {
  const child = spawn("bash", ["-euo", "pipefail", "-c", script], { cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const group = child.pid ?? assert.fail(`cannot start bash in ${cwd}`);
  groups.add(group);
  const ended = once(child, "close").then(() => groups.delete(group));
  t.after(async () => {
    kill(group);
    await ended;
  });
  let [out, errors] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text: string) => (out += text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => (errors += text));
  const running = (): boolean => groups.has(group);
  function output(): string {
    if (!running() && child.exitCode !== 0) throw new Error(`${script}\nended with ${child.exitCode ?? String(child.signalCode)}:\n${out}${errors}`);
    return out;
  }
  return { pid: group, output, running, ended };
}

/** Runs a script, which must succeed, and returns its standard output. */
export async function run(t: TestContext, cwd: string, script: string): Promise<string> {
  const job = start(t, cwd, script);
  await job.ended;
  return job.output();
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Moves code from the manual's ports, which may be somebody else's, to this one on loopback. */
export const onPort = (port: number, code: string): string => code.replaceAll("--listen :", "--listen 127.0.0.1:").replace(/\b(7420|8080)\b/g, String(port));

export interface Server extends Job {
  port: number;
  url: string;
}

/** Starts a script that serves, and returns once it listens. */
export async function serve(t: TestContext, cwd: string, script: string, given?: number): Promise<Server> {
  const port = given ?? (await freePort());
  const job = start(t, cwd, onPort(port, `export FRESHET_LISTEN=127.0.0.1:7420\n${script}`));
  while (!(await listens(port))) {
    if (!job.running()) assert.fail(`${script}\nended before it listened: ${job.output()}`);
    await sleep(50, undefined, { signal: t.signal });
  }
  return { ...job, port, url: `http://127.0.0.1:${port}` };
}

function listens(port: number): Promise<boolean> {
  const socket = createConnection(port, "127.0.0.1");
  return once(socket, "connect").then(() => true, () => false).finally(() => socket.destroy());
}

/** Splits a script that has a command on each line. */
export const steps = (script: string): string[] => script.trim().split("\n");
