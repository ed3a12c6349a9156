import { ErrorCode, FreshetError } from "freshet-client";

/** An error whose message is meant for the user. */
export class Refusal extends Error {}

/** Says why a write failed, in words for the user. Most are those of a CHECK or a RAISE in schema.sql. */
export function reasonFor(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  const failure = error instanceof FreshetError ? error : undefined;
  if (failure?.code === ErrorCode.Sql) return failure.message.replace("CHECK constraint failed: ", "");
  if (failure?.code === ErrorCode.NotSent) return "The server is out of reach, so nothing was saved.";
  if (failure?.code === ErrorCode.Limit) return "That is too much at once, so nothing was saved.";
  console.error(error);
  return "Something went wrong, and that may not have been saved.";
}
