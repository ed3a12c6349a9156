// The web server. It signs users in and renders their first page, which from then on talks to Freshet.
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { SessionRow } from "../names.ts";
import { roomIn } from "../ui/location.tsx";
import { reasonFor } from "../ui/refusal.ts";
import { checkPassword, createUser, endSession, findSession, sessionSeconds, startSession, tokenFor } from "./accounts.ts";
import { forwardSocket } from "./freshet.ts";
import { chatPage, signInPage } from "./pages.tsx";

interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

const defaultHeaders = {
  "Content-Type": "text/html; charset=utf-8",
  "Cache-Control": "no-store",
  "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
  "X-Content-Type-Options": "nosniff",
};

const files = new Map<string, Reply>([
  ["/main.js", { headers: { "Content-Type": "text/javascript" }, body: readFileSync("build/main.js") }],
  ["/style.css", { headers: { "Content-Type": "text/css" }, body: readFileSync("build/style.css") }],
]);

async function route(request: IncomingMessage): Promise<Reply> {
  const [path = ""] = (request.url ?? "").split("?");
  const file = files.get(path);
  if (file) return file;

  // SameSite is not enough: it lets in other ports and subdomains, and does not cover signing in.
  const posted = request.method === "POST";
  const { origin, host = "", cookie = "" } = request.headers;
  if (posted && origin !== `http://${host}` && origin !== `https://${host}`) return { status: 403, body: "That came from another site." };

  const session = await findSession(/(?:^|; )session=(\w+)/.exec(cookie)?.[1] ?? "");
  if (posted && path === "/token") return session ? { body: tokenFor(session) } : { status: 401 };
  if (posted && path === "/sign-out") {
    if (session) await endSession(session);
    return redirect(request, "/", "");
  }
  if (path !== "/" && roomIn(path) === undefined) return { status: 404, body: "There is no such page." };
  if (posted) return signIn(request, path, session);
  return { body: session ? await chatPage(session, path) : signInPage() };
}

async function signIn(request: IncomingMessage, path: string, earlier: SessionRow | undefined): Promise<Reply> {
  if (Number(request.headers["content-length"] ?? Infinity) > 4096) return { status: 413, body: signInPage("", "That is too long.") };
  const form = new URLSearchParams(await text(request));
  const name = (form.get("name") ?? "").trim().toLowerCase();
  const password = form.get("password") ?? "";
  try {
    await (form.has("create") ? createUser(name, password) : checkPassword(name, password));
  } catch (error) {
    return { status: 400, body: signInPage(name, reasonFor(error)) };
  }
  if (earlier) await endSession(earlier);
  return redirect(request, path, await startSession(name));
}

/** Sends the browser to a page with a new cookie, or with none if that is empty. */
function redirect(request: IncomingMessage, path: string, cookie: string): Reply {
  const secure = request.headers.origin?.startsWith("https:") ? "; Secure" : "";
  const attributes = `Path=/; Max-Age=${cookie ? sessionSeconds : 0}; HttpOnly; SameSite=Lax${secure}`;
  return { status: 303, headers: { Location: path, "Set-Cookie": `session=${cookie}; ${attributes}` } };
}

function failed(error: unknown): Reply {
  console.error(error);
  return { status: 500, body: "Something went wrong." };
}

const server = createServer((request, response) => {
  void route(request)
    .catch(failed)
    .then(({ status = 200, headers, body }) => response.writeHead(status, { ...defaultHeaders, ...headers }).end(body));
});
server.on("upgrade", forwardSocket);

const host = process.env.HOST || "127.0.0.1";
server.listen(Number(process.env.PORT || 8080), host, () => {
  console.log(`Open http://${host}:${(server.address() as AddressInfo).port}`);
});
