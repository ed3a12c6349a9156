import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { beforeAll, onTestFinished } from "vitest";
import WebSocket from "ws";
import { connect, type Options, type Params, type Snapshot, type Status, type Subscription } from "../src/index.js";
import { secret } from "./jwt.js";

export const adminToken = "the admin token of the client's tests";

const run = promisify(execFile);

/** A database, and the names that are served on it. */
export interface App {
  schema: string;
  queries: string;
}

const schema = "CREATE TABLE note (id INTEGER PRIMARY KEY, owner TEXT, body)";
const queries = `
-- name: mine
SELECT id, body FROM note WHERE owner = :auth_sub ORDER BY id LIMIT :limit;
-- name: total public
SELECT count(*) AS n FROM note;
-- name: add
INSERT INTO note (owner, body) VALUES (:auth_sub, :body) RETURNING id;
`;

/** Returns FRESHET_BIN, or else builds the server in a directory. */
export async function findBinary(directory: string): Promise<string> {
  if (process.env.FRESHET_BIN) return resolve(process.env.FRESHET_BIN);
  const binary = join(directory, process.platform === "win32" ? "freshet.exe" : "freshet");
  await run("go", ["build", "-o", binary, "./cmd/freshet"], { cwd: new URL("../..", import.meta.url) });
  return binary;
}

/** Finds the binary before the tests of a file, and returns a function that gives it. */
export function useBinary(): () => string {
  let binary = "";
  beforeAll(async () => {
    const directory = await mkdtemp(join(tmpdir(), "freshet-binary-"));
    binary = await findBinary(directory);
    return () => rm(directory, { recursive: true });
  }, 600_000);
  return () => binary;
}

/** Returns a directory with queries.sql and test.db, which lasts until the test ends. An empty schema makes no database. */
export async function install(binary: string, app: App): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "freshet-client-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  await writeFile(join(directory, "queries.sql"), app.queries);
  if (app.schema === "") return directory;
  const setup = run(binary, ["shell", "test.db"], { cwd: directory });
  setup.child.stdin?.end(app.schema);
  await setup;
  return directory;
}

/** Runs a server on a new database until the test ends. */
export async function serve(binary: string, app: App = { schema, queries }, flags: string[] = []) {
  const directory = await install(binary, app);
  let child: ChildProcess | undefined;
  const listen = (address: string) =>
    new Promise<string>((listening, failed) => {
      const options = ["--listen", address, "--queries", "queries.sql", "--jwt-secret", secret, "--admin-token", adminToken];
      child = spawn(binary, ["serve", ...options, ...flags, "test.db"], { cwd: directory, stdio: ["ignore", "ignore", "pipe"] });
      let log = "";
      child.stderr?.on("data", (chunk) => {
        const url = /msg=listening url=(\S+)\s/.exec((log += String(chunk)))?.[1];
        if (url) listening(url);
      });
      child.on("close", () => failed(new Error(`the server ended:\n${log}`)));
    });
  const kill = async (): Promise<void> => {
    if (child?.kill("SIGKILL")) await once(child, "close");
  };
  onTestFinished(kill);
  const url = await listen("127.0.0.1:0");

  /** Connects a client, and records its sockets and the frames that they receive. */
  function dial(token: Options["token"], options: Options = {}) {
    const sockets: WebSocket[] = [];
    const frames: string[] = [];
    class Recorded extends WebSocket {
      constructor(address: string) {
        super(address);
        sockets.push(this);
        this.on("message", (data: Buffer) => frames.push(data.toString()));
      }
    }
    const client = connect(url, { token, WebSocket: Recorded, minRetryDelay: 20, maxRetryDelay: 200, ...options });
    onTestFinished(() => client.close());
    return { client, sockets, frames };
  }
  return { url, directory, dial, kill, restart: () => listen(new URL(url).host) };
}

/** Waits until a subscription has a status. */
export function until<T extends Snapshot<unknown>>(
  sub: Pick<Subscription<unknown, Params, T>, "snapshot" | "onChange">,
  status: Status,
): Promise<T> {
  return new Promise((reached) => {
    const check = (snapshot: T): void => {
      if (snapshot.status !== status) return;
      stop();
      reached(snapshot);
    };
    const stop = sub.onChange(check);
    check(sub.snapshot);
  });
}
