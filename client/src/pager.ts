// A list is one subscription whose limit grows. So its rows are one result at one version, and there are no seams between pages at
// which a write could hide a row or repeat one.

import type { Json } from "./json.js";
import { share } from "./share.js";
import type { ListOptions } from "./types.js";

/** Returns the size of a page. */
export const pageSizeOf = (options: Pick<ListOptions, "pageSize"> | undefined): number => options?.pageSize ?? 50;

/** Returns the limit with which a list starts. The second page is there for `loadMore` to show at once. A bad size gives NaN. */
export const firstLimit = (pageSize: number): number => (Number.isInteger(pageSize) ? 2 * pageSize : NaN);

/** Decides how many rows of a list are on show, and how many to ask for. */
export class Pager {
  readonly pageSize: number;
  hasMore = false;
  #rows: Json[] | undefined;
  #key: string | undefined;
  #count: number;

  constructor(pageSize: number) {
    this.pageSize = this.#count = pageSize;
  }

  get loading(): boolean {
    return this.hasMore && (this.#rows?.length ?? 0) < this.#count;
  }

  /** Goes back to one page, unless the rows to come are for the same parameters as the last. */
  follow(key: string | undefined): void {
    if (key === this.#key) return;
    this.#key = key;
    this.#rows = undefined;
    this.#count = this.pageSize;
    this.hasMore = false;
  }

  loadMore(): void {
    if (this.hasMore && !this.loading) this.#count += this.pageSize;
  }

  /** Takes the rows to show from those at hand. `cut` says that the server stopped at the limit. */
  show(all: Json[], cut: boolean): Json[] {
    // Somebody who has asked for more is reading near the end, so new rows above must not push those off.
    if (this.#rows && this.#count > this.pageSize) this.#count = Math.max(this.#count, this.#rows.length + shift(this.#rows, all));
    this.hasMore = cut || all.length > this.#count;
    return (this.#rows = share(this.#rows, all.slice(0, this.#count)) as Json[]);
  }

  /** Returns a limit that leaves a page to spare. It doubles, so that all the loading costs about what the last does. */
  nextLimit(limit: number): number {
    while (limit < this.#count + this.pageSize) limit *= 2;
    return limit;
  }
}

/** Returns how far the last rows of `shown` have moved down in `all`. It takes the least of a few, as one may be sorted away. */
function shift(shown: Json[], all: Json[]): number {
  const moves: number[] = [];
  let places: Map<Json, number> | undefined; // made only if the last rows have gone, as after many new ones
  for (let place = shown.length - 1; place >= 0 && moves.length < 3; place--) {
    const row = shown[place] ?? null;
    if (place < shown.length - 8) places ??= new Map(all.map((other, index) => [other, index]));
    const found = places ? (places.get(row) ?? -1) : all.lastIndexOf(row);
    if (found >= 0) moves.push(found - place);
  }
  return moves.length === 0 ? 0 : Math.min(...moves);
}
