// Runs `freshet serve` as a child process, on a port of its own on loopback.
import { execFileSync, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline, type Duplex } from "node:stream";
import { fileURLToPath } from "node:url";
import { dataDir, secret } from "./tokens.ts";

const command = fileURLToPath(import.meta.resolve("freshet/launcher.js"));
const database = join(dataDir, "chat.db");

execFileSync(process.execPath, [command, "shell", database], { input: readFileSync("schema.sql") });

const child = spawn(process.execPath, [command, "serve", "--listen", "127.0.0.1:0", "--queries", "queries.sql", database], {
  env: { ...process.env, FRESHET_JWT_SECRET: secret },
  stdio: ["ignore", "inherit", "pipe"],
});

// The two end together. On a signal, Freshet first finishes its writes and closes the database.
child.on("close", (status) => process.exit(status ?? 1));
process.on("exit", () => child.kill());
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill());

export const freshetUrl = await new Promise<URL>((resolve) => {
  createInterface(child.stderr).on("line", (line) => {
    const address = /msg=listening url=(\S+)/.exec(line)?.[1];
    if (address) resolve(new URL(address));
    else console.error(line);
  });
});

/** Passes a page's WebSocket on to Freshet, which checks its origin and its token. */
export function forwardSocket(request: IncomingMessage, socket: Duplex, head: Buffer): void {
  const upstream = dial({ host: freshetUrl.hostname, port: Number(freshetUrl.port), noDelay: true });
  const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${String(value)}\r\n`);
  upstream.write(`GET /v1/ws HTTP/1.1\r\n${headers.join("")}\r\n`);
  upstream.write(head);
  pipeline(socket, upstream, socket, () => socket.destroy());
}
