// Reads the comments that mark lists and rows. A list's first marker stands for the whole list, so a walk can step over its rows.

const ends = new WeakMap<Node, Node>();

/** Returns the ID of the row that a node marks, if it is a marker. */
export const rowID = (node: Node): string | undefined => (node instanceof Comment ? /^:([\w-]{16})$/.exec(node.data)?.[1] : undefined);

export const startsList = (node: Node): node is Comment => ends.has(node);

/** Returns the end of the list that a node starts, or else that node. */
export const lastOf = (node: Node): Node => ends.get(node) ?? node;

/** Must be given all HTML from the server. Throws if the parser has put the markers of a list under different parents. */
export function pairMarkers(root: Node): void {
  const comments = document.createTreeWalker(root, NodeFilter.SHOW_COMMENT);
  const starts: Comment[] = [];
  while (comments.nextNode()) {
    const comment = comments.currentNode as Comment;
    if (/^\[\d+$/.test(comment.data)) starts.push(comment);
    const start = starts.at(-1);
    if (!start || (comment.data !== "]" && !rowID(comment))) continue;
    if (comment.parentNode !== start.parentNode) {
      throw new Error(
        `The markers of ${starts.length > 1 ? "inner list" : "list"} ${start.data.slice(1)} have different parents, ` +
          `${start.parentNode?.nodeName ?? ""} and ${comment.parentNode?.nodeName ?? ""}. ` +
          "Give a table an explicit <tbody>, close every element that a row opens, and put a slot only where its rows are allowed.",
      );
    }
    if (comment.data === "]") ends.set(starts.pop() as Comment, comment);
  }
}

/** Returns first and its later siblings, up to one that stops accepts, without what their lists hold. */
export function siblings(first: Node | null, stops?: (node: Node) => boolean): Node[] {
  const nodes = [];
  for (let node = first; node && !stops?.(node); node = lastOf(node).nextSibling) nodes.push(node);
  return nodes;
}

/** Yields nodes and their descendants in order, without what their lists hold. */
export function* descend(nodes: readonly Node[]): Generator<Node> {
  for (const node of nodes) {
    yield node;
    if (node.firstChild) yield* descend(siblings(node.firstChild));
  }
}

/** Returns a node, and with one that starts a list, all of that list. */
export function span(first: Node): Node[] {
  const nodes = [first];
  for (let node = first; node !== lastOf(first) && node.nextSibling; node = node.nextSibling) nodes.push(node.nextSibling);
  return nodes;
}

/** Takes nodes, with their lists whole, from where they are. */
export function detach(nodes: readonly Node[]): DocumentFragment {
  const fragment = new DocumentFragment();
  for (const node of nodes.flatMap(span)) fragment.appendChild(node);
  return fragment;
}
