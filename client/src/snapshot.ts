import type { ListSnapshot, Snapshot } from "./types.js";

/** The rows and the columns of a snapshot that has none. */
export const none: readonly never[] = Object.freeze([]);

/** Returns what to show in place of a snapshot while its successor is awaited. */
export function outdated<T extends Snapshot<unknown>>(snapshot: T): T {
  if (snapshot.status === "error") {
    const cleared: T & { error?: unknown } = { ...snapshot, status: "connecting" };
    delete cleared.error;
    return Object.freeze(cleared);
  }
  return snapshot.status === "live" || snapshot.status === "preloaded" ? Object.freeze({ ...snapshot, status: "stale" }) : snapshot;
}

const members = ["status", "rows", "columns", "error", "hasMore", "loading"] as const;

/** Compares by identity, which is enough because what has not changed is shared. */
export function sameSnapshot(a: Partial<ListSnapshot<unknown>>, b: Partial<ListSnapshot<unknown>>): boolean {
  return members.every((name) => a[name] === b[name]);
}
