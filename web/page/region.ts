import { descend, detach, lastOf, pairMarkers, rowID, siblings, span, startsList } from "./markers.ts";
import { morph, noteOpen } from "./morph.ts";
import { keepFocus, move } from "./move.ts";
import { inOrder } from "./order.ts";

interface Row {
  readonly marker: Node;
  lists: Region[];
}

/** The nodes that rows should have, by ID and in order. */
type Models = Map<string, DocumentFragment>;

/**
 * The rows between two comments, in the layout or inside another row. A row is its marker and all the nodes up to the next.
 * Every operation but a reset takes time that follows the size of its row.
 */
export class Region {
  private readonly rows = new Map<string, Row>();
  private readonly end: Node;

  /** Returns the outermost regions among some nodes. */
  static within(nodes: readonly Node[]): Region[] {
    return [...descend(nodes)].filter(startsList).map((start) => new Region(start));
  }

  private constructor(private readonly start: Comment) {
    this.end = lastOf(start);
    this.findRows();
  }

  get intact(): boolean {
    return this.end.isConnected && this.start.parentNode === this.end.parentNode;
  }

  contains(node: Node): boolean {
    const follows = (a: Node, b: Node): boolean => !!(Node.prototype.compareDocumentPosition.call(b, a) & Node.DOCUMENT_POSITION_FOLLOWING);
    return follows(node, this.start) && follows(this.end, node);
  }

  inner(id: string, list: number): Region | undefined {
    return this.row(id).lists[list];
  }

  insert(id: string, html: string, before?: string): void {
    if (this.rows.has(id)) throw new Error(`The row ${id} is already there.`);
    this.add(id, this.parse(html), this.place(before));
  }

  remove(id: string): void {
    const { marker } = this.row(id);
    detach([marker, ...this.content(marker)]);
    this.rows.delete(id);
  }

  move(id: string, before?: string): void {
    this.moveRow(this.row(id), this.place(before));
  }

  replace(id: string, html: string): void {
    this.update(this.row(id), this.parse(html));
  }

  /** Is replace for html whose inner lists are empty, and stand for those that the row has. */
  replaceAround(id: string, html: string): void {
    const row = this.row(id);
    const model = this.parse(html);
    const lists = Region.within([model]);
    if (lists.length !== row.lists.length) throw new Error(`The row ${id} has other lists.`);
    this.morphRow(row, model, lists, row.lists);
  }

  /** Makes the region these rows, whatever it held, and keeps the nodes of those that it had. */
  reset(rows: readonly [id: string, html: string][]): void {
    this.findRows();
    this.fill(new Map(rows.map(([id, html]) => [id, this.parse(html)])));
  }

  private fill(models: Models): void {
    detach(this.content(this.start));
    for (const id of this.rows.keys()) if (!models.has(id)) this.remove(id);

    const staying = inOrder(siblings(this.start.nextSibling, (node) => node === this.end).map(rowID), models.keys());
    let next = this.after(this.start);
    for (const [id, model] of models) {
      const row = this.rows.get(id);
      if (!row) {
        this.add(id, model, next);
        continue;
      }
      if (staying.has(id) || row.marker === next) next = this.after(row.marker);
      else this.moveRow(row, next);
      this.update(row, model);
    }
  }

  /** Each inner list continues the old one with which it shares the most rows, since a list that comes or goes renumbers the others. */
  private update(row: Row, model: DocumentFragment): void {
    const lists = Region.within([model]);
    const pairs = lists.flatMap((list, n) =>
      row.lists.map((old, was) => ({ n, old, shared: [...list.rows.keys()].filter((id) => old.rows.has(id)).length, distance: Math.abs(n - was) })),
    );
    const kept: (Region | undefined)[] = [];
    for (const { n, old } of pairs.sort((a, b) => b.shared - a.shared || a.distance - b.distance)) if (!kept.includes(old)) kept[n] ??= old;

    const contents = lists.map((list) => list.takeRows());
    this.morphRow(row, model, lists, kept);
    contents.forEach((models, n) => row.lists[n]?.fill(models));
  }

  /** Turns a row into a model, whose lists are empty. Each that has one in kept gives its place to that. */
  private morphRow(row: Row, model: DocumentFragment, lists: readonly Region[], kept: readonly (Region | undefined)[]): void {
    const restoreFocus = row.lists.length ? keepFocus() : undefined;
    for (const old of row.lists) {
      if (kept.includes(old)) old.start.data = `[${kept.indexOf(old)}`;
      else detach([old.start]);
    }
    morph(this.parent, this.content(row.marker), siblings(model.firstChild), this.after(row.marker));
    row.lists = lists.map((list, n) => {
      const old = kept[n];
      if (old && list.intact) {
        // The element around the list is a new one.
        list.parent.insertBefore(detach([old.start]), list.start);
        detach([list.start]);
        restoreFocus?.();
      }
      return old ?? list;
    });
  }

  private takeRows(): Models {
    const models: Models = new Map();
    for (const [id, { marker }] of this.rows) {
      models.set(id, detach(this.content(marker)));
      this.remove(id);
    }
    return models;
  }

  private get parent(): Node {
    return this.end.parentNode as Node;
  }

  private findRows(): void {
    this.rows.clear();
    for (const node of siblings(this.start.nextSibling, (node) => node === this.end)) this.noteRow(node);
  }

  private noteRow(marker: Node): void {
    const id = rowID(marker);
    if (id) this.rows.set(id, { marker, lists: Region.within(this.content(marker)) });
  }

  private row(id: string): Row {
    const row = this.rows.get(id);
    if (row?.marker.parentNode !== this.parent) throw new Error(`There is no row ${id}.`);
    return row;
  }

  /** With no id, returns the end. */
  private place(id: string | undefined): Node {
    return id === undefined ? this.end : this.row(id).marker;
  }

  /** Returns the nodes between a marker and the next. */
  private content(marker: Node): Node[] {
    return siblings(marker.nextSibling, (node) => node === this.end || !!rowID(node));
  }

  /** Returns the next marker. */
  private after(marker: Node): Node {
    const last = this.content(marker).at(-1);
    return (last ? lastOf(last) : marker).nextSibling ?? this.end;
  }

  private add(id: string, model: DocumentFragment, before: Node): void {
    const marker = new Comment(`:${id}`);
    model.prepend(marker);
    this.parent.insertBefore(model, before);
    this.noteRow(marker);
  }

  private moveRow({ marker }: Row, before: Node): void {
    move(this.parent, [marker, ...this.content(marker).flatMap(span)], before);
  }

  /** Parses as the content of the parent, which is what gives tr, option and circle their meaning. */
  private parse(html: string): DocumentFragment {
    parser.setStart(this.parent, 0);
    parser.collapse(true);
    const model = parser.createContextualFragment(html);
    pairMarkers(model);
    noteOpen(model);
    return model;
  }
}

// There is one, since every range that is not yet collected slows each change to the document.
const parser = new Range();
