const fanout = 64;

/** A leaf has items, and a branch has children. Nodes are split but never merged, since a rope lasts for one patch. */
interface Node<T> {
  size: number;
  items: T[];
  children: Node<T>[];
}

/** What a patch needs of an array. */
export interface List<T> {
  readonly length: number;
  at(index: number): T | undefined;
  splice(index: number, removed: 0 | 1, ...added: [] | [T]): unknown;
}

/** A list in which a splice costs the logarithm of the length, where an array's costs the length. */
export class Rope<T> implements List<T> {
  private root: Node<T>;

  constructor(items: readonly T[]) {
    let level = chunks(items).map(leaf);
    while (level.length > 1) level = chunks(level).map(branch);
    this.root = level[0] ?? leaf([]);
  }

  get length(): number {
    return this.root.size;
  }

  at(index: number): T | undefined {
    let node = this.root;
    while (node.children.length > 0) [node, index] = descend(node, index);
    return node.items[index];
  }

  splice(index: number, removed: 0 | 1, ...added: [] | [T]): void {
    const sibling = splice(this.root, index, removed, added);
    if (sibling) this.root = branch([this.root, sibling]);
  }

  /** Makes an array hold what the rope does. */
  copyTo(array: T[]): void {
    const copy = (node: Node<T>): void => {
      array.push(...node.items);
      node.children.forEach(copy);
    };
    array.length = 0;
    copy(this.root);
  }
}

function leaf<T>(items: T[]): Node<T> {
  return { size: items.length, items, children: [] };
}

function branch<T>(children: Node<T>[]): Node<T> {
  return { size: children.reduce((sum, child) => sum + child.size, 0), items: [], children };
}

function chunks<T>(items: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / fanout) }, (_, i) => items.slice(i * fanout, (i + 1) * fanout));
}

/** Returns the child that has an index, or the last one for the index past the end, and the index within it. */
function descend<T>(node: Node<T>, index: number): [child: Node<T>, index: number] {
  let found = node;
  for (found of node.children) {
    if (index < found.size) return [found, index];
    index -= found.size;
  }
  return [found, index + found.size];
}

/** Returns the node that was split off, if any. */
function splice<T>(node: Node<T>, index: number, removed: number, added: T[]): Node<T> | undefined {
  const { items, children } = node;
  if (children.length === 0) items.splice(index, removed, ...added);
  else {
    const [child, within] = descend(node, index);
    const sibling = splice(child, within, removed, added);
    if (sibling) children.splice(children.indexOf(child) + 1, 0, sibling);
  }
  node.size += added.length - removed;
  if (items.length + children.length < 2 * fanout) return undefined;
  const sibling = children.length === 0 ? leaf(items.splice(fanout)) : branch(children.splice(fanout));
  node.size -= sibling.size;
  return sibling;
}
