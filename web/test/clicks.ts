import type { Locator } from "playwright-core";

/** Double-clicks as slowly as it takes for the first click to have its effect, which is what between waits for. */
export async function doubleClick(target: Locator, between: () => Promise<unknown>): Promise<void> {
  const { mouse } = target.page();
  await target.click();
  await between();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}
