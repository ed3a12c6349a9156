// Moves nodes without losing what the user has done in them.

const scrolled = new WeakSet<EventTarget>();

/** Notes which elements have been scrolled, since to ask the others would force a layout at each move. */
export function trackScrolling(): void {
  addEventListener("scroll", ({ target }) => target && scrolled.add(target), { capture: true, passive: true });
}

/** Puts nodes, which are children of parent, in front of another. */
export function move(parent: Node & { moveBefore?: Node["insertBefore"] }, nodes: readonly Node[], before: Node | null): void {
  const elements = nodes.flatMap((node) => (node instanceof Element ? [node, ...node.querySelectorAll("*")] : []));
  const restores = [...elements.map(keepState), keepSelection(nodes)];
  // Chromium scrolls to the focused element when moveBefore moves it.
  if (elements.some((element) => element === document.activeElement)) restores.push(...ancestors(parent).map(keepScroll));
  for (const node of nodes) {
    // Where there is moveBefore, it also keeps frames, animations and a composition under way.
    if (parent.moveBefore) parent.moveBefore(node, before);
    else parent.insertBefore(node, before);
  }
  for (const restore of restores) restore?.();
}

/** Returns what gives the focus back to the element that has it now. */
export function keepFocus(): (() => void) | undefined {
  return document.activeElement ? keepState(document.activeElement) : undefined;
}

/** Returns what puts a text field's caret back where it is now. */
export function keepCaret(field: HTMLInputElement | HTMLTextAreaElement): () => void {
  const { selectionStart, selectionEnd, selectionDirection } = field;
  return () => {
    if (selectionStart !== null) field.setSelectionRange(selectionStart, selectionEnd, selectionDirection ?? undefined);
  };
}

const isField = (node: unknown): node is HTMLInputElement | HTMLTextAreaElement => node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement;

function keepState(element: Element): () => void {
  const focused = element === document.activeElement;
  const caret = focused && isField(element) ? keepCaret(element) : undefined;
  const chosen = element instanceof HTMLOptionElement && element.selected;
  const scroll = scrolled.has(element) ? keepScroll(element) : undefined;
  return () => {
    if (focused) (element as HTMLElement).focus({ preventScroll: true });
    caret?.();
    if (chosen) element.selected = true;
    scroll?.();
  };
}

const ancestors = (node: Node | null): Element[] => (node instanceof Element ? [node, ...ancestors(node.parentNode)] : []);

function keepScroll(element: Element): () => void {
  const { scrollLeft: left, scrollTop: top } = element;
  return () => element.scrollTo({ left, top, behavior: "instant" });
}

function keepSelection(nodes: readonly Node[]): (() => void) | undefined {
  const selection = getSelection();
  if (!selection || isField(document.activeElement)) return;
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  const moves = (end: Node): boolean => nodes.some((node) => Node.prototype.contains.call(node, end));
  if (!anchorNode || !focusNode || !moves(anchorNode) || !moves(focusNode)) return;
  return () => selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
}
