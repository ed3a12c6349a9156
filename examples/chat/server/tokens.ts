// The tokens by which Freshet knows who is calling.
import { createHmac, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Holds the database and the secret. */
export const dataDir = process.env.DATA_DIR ?? "data";
mkdirSync(dataDir, { recursive: true, mode: 0o700 });

// The secret is kept, so that open pages carry on after a restart.
const secretFile = join(dataDir, "secret");
if (!existsSync(secretFile)) writeFileSync(secretFile, randomBytes(32).toString("hex"), { mode: 0o600, flag: "wx" });
export const secret = readFileSync(secretFile, "utf8");

/** Returns a JWT that lasts 15 minutes. queries.sql reads each claim as :auth_NAME. */
export function signToken(claims: Record<string, string>): string {
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const exp = Math.floor(Date.now() / 1000) + 15 * 60;
  const content = `${encode({ alg: "HS256", typ: "JWT" })}.${encode({ ...claims, exp })}`;
  return `${content}.${createHmac("sha256", secret).update(content).digest("base64url")}`;
}
