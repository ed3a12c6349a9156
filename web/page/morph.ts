// Edits nodes in place until they equal others. What the user did to a control stays, unless the server changed that same thing.
import { isBox } from "./fields.ts";
import { busy, errorSlot } from "./hooks.ts";
import { detach, siblings, span, startsList } from "./markers.ts";
import { match } from "./match.ts";
import { keepCaret, move } from "./move.ts";
import { isInstant } from "./query.ts";
import { isHeld } from "./submission.ts";

/** Whether the server last had an element open. The attribute cannot tell, since the user changes it too. */
const servedOpen = new WeakMap<Element, boolean>();

/** Must be given all HTML from the server, before the user can touch it. */
export function noteOpen(root: ParentNode): void {
  for (const element of root.querySelectorAll("details,dialog")) servedOpen.set(element, element.hasAttribute("open"));
}

/** Turns old, which is a run of parent's children that stops at end, into fresh, which it uses up. A list counts as one node. */
export function morph(parent: Node, old: readonly Node[], fresh: readonly Node[], end: Node | null): void {
  const matches = match(old, fresh);
  const kept = new Set(matches.values());
  detach(old.filter((node) => !kept.has(node)));
  arrange(parent, fresh.map((node) => matches.get(node) ?? node), old, end);
  for (const [model, node] of matches) {
    if (node instanceof Element) morphElement(node, model as Element);
    else if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
  }
}

/** The old elements are ordered first, so that none moves only to make way for text or for a new one. */
function arrange(parent: Node, nodes: readonly Node[], old: readonly Node[], end: Node | null): void {
  const places = new Map(old.flatMap((node, place) => (node instanceof Element || startsList(node) ? [[node as Node, place]] : [])));
  const backwards = [...nodes].reverse();
  let next = end;
  let limit = Infinity;
  for (const node of backwards) {
    const place = places.get(node);
    if (place === undefined) continue;
    if (place < limit) limit = place;
    else move(parent, span(node), next);
    next = node;
  }
  next = end;
  for (const node of backwards) {
    if (!places.has(node) && (node.parentNode !== parent || node.nextSibling !== next)) parent.insertBefore(detach([node]), next);
    next = node;
  }
}

function morphElement(element: Element, model: Element): void {
  const showChange = watchDefault(element);
  morphAttributes(element, model);
  if (element instanceof HTMLTemplateElement) element.content.replaceChildren((model as HTMLTemplateElement).content);
  else if (!element.hasAttribute(errorSlot)) morph(element, siblings(element.firstChild), siblings(model.firstChild), null);
  showChange?.();
}

function morphAttributes(element: Element, model: Element): void {
  const open = servedOpen.get(model);
  const untouched = [busy, open !== undefined && open === servedOpen.get(element) && "open"];
  if (open !== undefined) servedOpen.set(element, open);
  for (const name of new Set([...element.getAttributeNames(), ...model.getAttributeNames()])) {
    if (untouched.includes(name)) continue;
    const attribute = model.getAttributeNode(name);
    // Without close, a modal dialog would vanish and leave the rest of the page inert.
    if (!attribute && name === "open" && element instanceof HTMLDialogElement) element.close();
    else if (!attribute) element.removeAttribute(name);
    else if (element.getAttribute(name) !== attribute.value) element.setAttributeNode(attribute.cloneNode() as Attr);
  }
}

/** A control stops following its attributes once it has been used. Returns what makes it show a change to them. */
function watchDefault(element: Element): (() => void) | undefined {
  // What the server says of such a form is an echo, which may be of an earlier key.
  if (isInstant((element as Partial<HTMLInputElement>).form ?? null)) return;
  if (isHeld(element instanceof HTMLOptionElement ? (element.closest("select") ?? element) : element)) return;
  if (element instanceof HTMLOptionElement) {
    const was = element.defaultSelected;
    return () => {
      if (element.defaultSelected !== was) element.selected = !was;
    };
  }
  if (isBox(element)) {
    const was = element.defaultChecked;
    return () => {
      if (element.defaultChecked !== was) element.checked = !was;
    };
  }
  if (!(element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && element.type !== "file"))) return;
  const was = element.defaultValue;
  const focused = element === document.activeElement;
  if (focused && element.value !== was) return; // the user is typing in it
  const restoreCaret = focused ? keepCaret(element) : undefined;
  return () => {
    if (element.defaultValue === was) return;
    if (element.value !== element.defaultValue) element.value = element.defaultValue;
    restoreCaret?.();
  };
}
