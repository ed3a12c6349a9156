// Runs the freshet command, or an example, for the length of a test.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import type { TestContext } from "node:test";

const binaries = new Map<string, string>();
if (process.env.FRESHET_BIN) binaries.set("cmd/freshet", resolve(process.env.FRESHET_BIN));

/** Builds a main package, once. */
function build(program: string): string {
  const built = binaries.get(program);
  if (built) return built;
  const web = join(import.meta.dirname, "..");
  const path = join(web, "node_modules/.cache", basename(program) + (process.platform === "win32" ? ".exe" : ""));
  execFileSync("go", ["build", "-o", path, `./${program}`], { cwd: join(web, ".."), stdio: "inherit" });
  binaries.set(program, path);
  return path;
}

export interface Server {
  url: string;
  /** Sends SIGKILL. */
  kill(): Promise<void>;
  /** Runs the same command on the same port. */
  restart(): Promise<unknown>;
}

export const start = (t: TestContext, ...args: string[]): Promise<Server> => launch(t, "cmd/freshet", args);

export const startExample = (t: TestContext, name: string, ...args: string[]): Promise<Server> => launch(t, `examples/${name}`, args);

export const startBoard = (t: TestContext, ...args: string[]): Promise<Server> => launch(t, "internal/test/board", args);

/** Starts a program on a free port, in a directory of its own that also takes its temporary files. */
async function launch(t: TestContext, program: string, args: string[]): Promise<Server> {
  const binary = build(program);
  const dir = mkdtempSync(join(tmpdir(), "freshet-web-"));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("FRESHET_"));
  const env = { ...Object.fromEntries(inherited), TMPDIR: dir, TMP: dir };
  let kill = (): Promise<void> => Promise.resolve();
  t.after(async () => {
    await kill();
    rmSync(dir, { recursive: true });
  });

  function listen(address: string): Promise<string> {
    const child = spawn(binary, [...args, "--listen", address], { cwd: dir, env });
    const closed = once(child, "close");
    kill = async () => {
      child.kill("SIGKILL");
      await closed;
    };
    return new Promise((found, failed) => {
      let output = "";
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (chunk) => {
          output += String(chunk);
          const url = /(http:\/\/127\.0\.0\.1:\d+)\s/.exec(output)?.[1];
          if (url) found(url);
        });
      }
      closed.then(() => failed(new Error(`${program} ended before it listened: ${output}`)), failed);
    });
  }

  const url = await listen("127.0.0.1:0");
  return { url, kill: () => kill(), restart: () => listen(new URL(url).host) };
}
