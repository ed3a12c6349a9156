// Decides which old node each new one continues.
import { isBox } from "./fields.ts";
import { descend, siblings, startsList } from "./markers.ts";

/** Nodes of different kinds never match, so what was typed in one field cannot turn up in another. */
function kind(node: Node): string {
  if (startsList(node)) return node.data;
  if (!(node instanceof Element)) return node.nodeName;
  const choice = node instanceof HTMLOptionElement || isBox(node);
  return JSON.stringify([node.nodeName, ...["id", "name", "type"].map((name) => node.getAttribute(name)), choice && node.value]);
}

const isLandmark = (node: Node): boolean => startsList(node) || (node instanceof Element && node.matches("[id],[name],input,textarea,select"));

const landmarks = (node: Node): string[] => [...descend(siblings(node.firstChild))].filter(isLandmark).map(kind);

/** Each gives a node's keys, of which a match shares one. It is tried on the nodes left over by those before it, in their order. */
const passes: ((node: Node) => string[])[] = [
  (node) => [kind(node) + landmarks(node).join()],
  (node) => landmarks(node).map((landmark) => kind(node) + landmark),
  (node) => [kind(node)],
];

/** Returns the old node of each fresh one that has one. */
export function match(old: readonly Node[], fresh: readonly Node[]): Map<Node, Node> {
  const matches = new Map<Node, Node>();
  const free = new Set([...old].reverse());
  for (const keys of passes) {
    if (!free.size || matches.size === fresh.length) break;
    const stacks = new Map<string, Node[]>();
    for (const node of free) {
      for (const key of keys(node)) if (!stacks.get(key)?.push(node)) stacks.set(key, [node]);
    }
    for (const node of fresh) {
      for (const key of keys(node)) {
        const stack = stacks.get(key) ?? [];
        while (stack.length && !matches.has(node)) {
          const candidate = stack.pop() as Node;
          if (free.delete(candidate)) matches.set(node, candidate);
        }
      }
    }
  }
  return matches;
}
