// Finds the rows that need not move. To move more would cost time, and have the browser scroll after the few that stayed.

interface Link<T> {
  item: T;
  place: number;
  previous: Link<T> | undefined;
}

/** Returns the most items that come in the same order in both lists, which is a longest increasing subsequence of their old places. */
export function inOrder<T>(old: Iterable<T>, fresh: Iterable<T>): Set<T> {
  const places = new Map(Array.from(old, (item, place) => [item, place]));
  /** For each length, the subsequence that ends at the earliest place. */
  const ends: Link<T>[] = [];
  for (const item of fresh) {
    const place = places.get(item);
    if (place === undefined) continue;
    let low = 0;
    for (let high = ends.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((ends[middle] as Link<T>).place < place) low = middle + 1;
      else high = middle;
    }
    ends[low] = { item, place, previous: ends[low - 1] };
  }
  const items = new Set<T>();
  for (let link = ends.at(-1); link; link = link.previous) items.add(link.item);
  return items;
}
