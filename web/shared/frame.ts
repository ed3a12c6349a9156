import type { Snapshot } from "./freshet.ts";

/**
 * Makes a listener that draws the latest snapshot at most once a frame, so that fast writes cannot leave the page behind.
 * highlight says that only writes lie between this snapshot and the last one drawn: no new parameters or connection.
 */
export function oncePerFrame<S extends Snapshot<unknown>>(draw: (snapshot: S, highlight: boolean) => void): (snapshot: S) => void {
  let latest: S | undefined;
  let unbroken = false;
  return (snapshot) => {
    const scheduled = latest !== undefined;
    latest = snapshot;
    unbroken &&= snapshot.status === "live";
    if (scheduled) return;
    requestAnimationFrame(() => {
      const [drawn, highlight] = [latest ?? snapshot, unbroken];
      latest = undefined;
      unbroken = drawn.status === "live";
      draw(drawn, highlight);
    });
  };
}
