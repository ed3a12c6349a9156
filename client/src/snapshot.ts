import type { FreshetError } from "./errors.js";
import type { Snapshot } from "./types.js";

const none = Object.freeze([]);

/** The snapshot before the first rows. */
export const connecting: Snapshot<never> = Object.freeze({ status: "connecting", rows: none, columns: none });

/** Returns the snapshot that shows an error, and no rows. */
export function failed(error: FreshetError): Snapshot<never> {
  return Object.freeze({ status: "error", rows: none, columns: none, error });
}

/** Returns what to show in place of a snapshot while its successor is awaited. */
export function outdated<R>(snapshot: Snapshot<R>): Snapshot<R> {
  if (snapshot.status === "live") return Object.freeze({ ...snapshot, status: "stale" });
  return snapshot.status === "error" ? connecting : snapshot;
}

/** Compares by identity, which is enough because what has not changed is shared. */
export function sameSnapshot<R>(a: Snapshot<R>, b: Snapshot<R>): boolean {
  return a.status === b.status && a.rows === b.rows && a.columns === b.columns && a.error === b.error;
}
