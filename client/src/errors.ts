/** Negative codes are those of the protocol. Positive ones arise in the client. */
export const ErrorCode = {
  /** The SQL failed or was refused. */
  Sql: -32000,
  /** A token is needed, invalid or expired, or the token function failed. */
  Auth: -32001,
  /** The database is locked, the server is shutting down, or a replica did not reach an LSN in time. Try again. */
  Unavailable: -32002,
  /** Only the admin may do that, or the request sets an `auth_` parameter. */
  Forbidden: -32003,
  /** The server's queries file has no such name. */
  UnknownName: -32004,
  /** A message is too large, or there are too many subscriptions or calls, or the server has no memory for the query. */
  Limit: -32005,
  /** The server is a read-only replica, so write to Postgres. */
  Replica: -32006,
  /** The client gave up on the request. An application never sees this. */
  Cancelled: -32007,
  /** The request has the wrong shape, or a value has no SQLite type. */
  InvalidParams: -32602,
  /** The server or its disk failed. A write may have been committed. */
  Internal: -32603,
  /** The request never left the client, so it is safe to repeat. */
  NotSent: 1,
  /** The answer was lost, and for a write the server could not tell its outcome again. It may have been committed. */
  OutcomeUnknown: 2,
  /** The server sent something that the protocol does not allow. */
  Protocol: 3,
  /** The address or the options are unusable. */
  Setup: 4,
} as const;

/** Any failure of the client or the server. Tell them apart by `code`, an {@link ErrorCode}, since messages may be reworded. */
export class FreshetError extends Error {
  override readonly name = "FreshetError";
  readonly code: number;
  /** The place in the SQL, from 1, if it is known. */
  declare readonly line?: number;
  declare readonly column?: number;
  /** How many milliseconds to wait before trying again, if the server says. */
  declare readonly retryAfter?: number;

  constructor(code: number, message: string, details: { line?: number; column?: number; retryAfter?: number; cause?: unknown } = {}) {
    super(message, "cause" in details ? { cause: details.cause } : undefined);
    this.code = code;
    if (details.line !== undefined) this.line = details.line;
    if (details.column !== undefined) this.column = details.column;
    if (details.retryAfter !== undefined) this.retryAfter = details.retryAfter;
  }
}

/** Returns the error of a call that never left the client. */
export function notSent(reason: string): FreshetError {
  return new FreshetError(ErrorCode.NotSent, `${reason}: nothing was sent`);
}

/** Returns the error of a call that was sent, and may or may not have been carried out. */
export function outcomeUnknown(reason: string): FreshetError {
  return new FreshetError(ErrorCode.OutcomeUnknown, `the outcome is unknown: ${reason}`);
}

/** Describes what a `catch` caught, which need not be an Error. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
