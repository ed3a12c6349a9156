// A private Postgres, for tests.
import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { chown } from "node:fs/promises";
import { createServer, type AddressInfo, type Server } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const run = promisify(execFile);

/** Returns the directory of the server's programs, looking where the Go tests do. */
export function findPostgres(): string | undefined {
  if (process.env.FRESHET_TEST_POSTGRES) return process.env.FRESHET_TEST_POSTGRES;
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort().reverse() : [];
  const directories = [...(process.env.PATH ?? "").split(delimiter), ...versions.map((version) => join(debian, version, "bin"))];
  const initdb = directories.map((directory) => join(directory, "initdb")).find((path) => existsSync(path));
  return initdb && dirname(realpathSync(initdb));
}

export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

export async function end(child: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (child?.kill(signal)) await once(child, "exit");
}

/** Makes a cluster in a directory. Postgres refuses to run as root, so root runs it as nobody. */
export async function createPostgres(bin: string, directory: string, more = ["wal_level=logical"]) {
  const idOfNobody = async (flag: string) => Number((await run("id", [flag, "nobody"])).stdout);
  const owner = process.getuid?.() === 0 ? { uid: await idOfNobody("-u"), gid: await idOfNobody("-g") } : undefined;
  if (owner) await chown(directory, owner.uid, owner.gid);
  const options = { cwd: directory, ...owner };
  await run(join(bin, "initdb"), ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync"], options);
  const spare = createServer();
  const port = await listen(spare);
  await once(spare.close(), "close");

  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const settings = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", ...more];
  let child: ChildProcess | undefined;
  /** Commits statements, and returns the LSN after them. */
  const write = async (sql: string) =>
    (await run(join(bin, "psql"), ["-XqAt", "-v", "ON_ERROR_STOP=1", "-c", sql, "-c", "SELECT pg_current_wal_lsn()", url])).stdout.trim();
  async function start(): Promise<void> {
    child = spawn(join(bin, "postgres"), ["-D", "data", ...settings.flatMap((setting) => ["-c", setting])], { ...options, stdio: "ignore" });
    while (!(await write("").catch(() => ""))) {
      if (child.exitCode !== null) throw new Error(`Postgres ended with ${child.exitCode}`);
      await sleep(20);
    }
  }
  return { url, port, write, start, stop: () => end(child, "SIGINT") };
}
