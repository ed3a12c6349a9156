// Finds a page's regions, and applies the operations of a patch to them.
import { pairMarkers } from "./markers.ts";
import { noteOpen } from "./morph.ts";
import { Region } from "./region.ts";

type Operation = { region: number; in?: [id: string, list: number][] } & (
  | { op: "insert"; id: string; before?: string; html: string }
  | { op: "remove"; id: string }
  | { op: "move"; id: string; before?: string }
  | { op: "replace"; id: string; html: string; keep?: true }
  | { op: "reset"; rows: [id: string, html: string][] }
);

type Regions = readonly Region[];

/** Throws if the parser has put the markers of a region under different parents. */
export function findRegions(): Regions {
  pairMarkers(document);
  noteOpen(document);
  return Region.within([document]);
}

/** Throws if the patch does not fit the page, which is then in need of a reset. */
export function applyPatch(regions: Regions, json: string): void {
  for (const operation of JSON.parse(json) as Operation[]) {
    let region = regions[operation.region];
    for (const [id, list] of operation.in ?? []) region = region?.inner(id, list);
    if (!region?.intact) throw new Error(`The markers of a list in region ${operation.region} are not in the page.`);
    apply(region, operation);
  }
}

function apply(region: Region, operation: Operation): void {
  switch (operation.op) {
    case "insert":
      region.insert(operation.id, operation.html, operation.before);
      break;
    case "remove":
      region.remove(operation.id);
      break;
    case "move":
      region.move(operation.id, operation.before);
      break;
    case "replace":
      if (operation.keep) region.replaceAround(operation.id, operation.html);
      else region.replace(operation.id, operation.html);
      break;
    case "reset":
      region.reset(operation.rows);
      break;
    default:
      throw new Error("The operation is unknown.");
  }
}
