// Passwords and sessions.
import { createHash, randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { connect } from "freshet-client";
import WebSocket from "ws";
import { names, type SessionRow } from "../names.ts";
import { Refusal } from "../ui/refusal.ts";
import { freshetUrl } from "./freshet.ts";
import { signToken } from "./tokens.ts";

export const sessionSeconds = 30 * 24 * 60 * 60;

// No user can have this subject, since a name has no @.
const db = connect(freshetUrl, { names, WebSocket, token: () => signToken({ sub: "@server", role: "server" }) });

export async function createUser(name: string, password: string): Promise<void> {
  if (password.length < 8) throw new Refusal("A password has at least 8 characters.");
  const salt = randomBytes(16);
  const { changes } = await db.exec("createUser", { name, salt, hash: await hashPassword(password, salt) });
  if (changes === 0) throw new Refusal("That name is taken.");
}

export async function checkPassword(name: string, password: string): Promise<void> {
  const [stored] = await db.query("credentials", { name });
  if (!stored || !timingSafeEqual(stored.hash, await hashPassword(password, stored.salt))) {
    throw new Refusal("The name or the password is wrong.");
  }
}

/** Returns the cookie of a new session. */
export async function startSession(user: string): Promise<string> {
  const cookie = randomBytes(32).toString("hex");
  await db.exec("startSession", { id: sessionId(cookie), user, seconds: sessionSeconds });
  return cookie;
}

export async function findSession(cookie: string): Promise<SessionRow | undefined> {
  const [session] = await db.query("session", { id: sessionId(cookie), now: Math.floor(Date.now() / 1000) });
  return session;
}

export async function endSession({ id }: SessionRow): Promise<void> {
  await db.exec("endSession", { id });
}

export const tokenFor = ({ id, user }: SessionRow): string => signToken({ sub: user, session: id });

/** Neither the database nor a token gives the cookie away. */
const sessionId = (cookie: string): string => createHash("sha256").update(cookie).digest("hex");

function hashPassword(password: string, salt: Uint8Array): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(password.normalize(), salt, 32, { N: 2 ** 14, r: 8, p: 5 }, (error, hash) => (error ? reject(error) : resolve(hash)));
  });
}
