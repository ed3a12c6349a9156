// Reads code from the Markdown, and knows which blocks nothing has asked for.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The root of the repository. */
export const checkout = join(import.meta.dirname, "../../..");

interface Block {
  page: string;
  /** As in a link: "docs/cli.md#watch", or the page alone before its first section. */
  place: string;
  line: number;
  code: string;
}

const read = (page: string): string => readFileSync(join(checkout, page), "utf8");

function parse(page: string): Block[] {
  const text = read(page);
  const blocks: Block[] = [];
  let place = page;
  for (const { groups = {}, index } of text.matchAll(/^##+ (?<heading>[^\n]*)|^ *(?<fence>```+|~~~+)[^\n]*\n(?<code>.*?)^ *\k<fence>/gms)) {
    if (groups.heading) place = `${page}#${groups.heading.toLowerCase().replaceAll(" ", "-")}`;
    else blocks.push({ page, place, line: text.slice(0, index).split("\n").length, code: groups.code ?? "" });
  }
  return blocks;
}

const pages = execFileSync("git", ["ls-files", "*.md"], { cwd: checkout, encoding: "utf8" }).trim().split("\n");
const blocks = pages.flatMap(parse);
const taken = new Set<Block>();

/** Returns a section's first code block, or a later one. The caller must run it. */
export function block(place: string, index = 0): string {
  const found = blocks.filter((each) => each.place === place)[index];
  assert.ok(found, `${place} has no code block number ${index + 1}`);
  taken.add(found);
  return found.code;
}

/** Returns the code within a page's prose that starts with these words. */
export function inline(page: string, start: string): string {
  const found = read(page).match(/(?<=`)[^`\n]+(?=`)/g)?.find((code) => code.startsWith(start));
  assert.ok(found, `${page} has no \`${start}…\``);
  return found;
}

/** Returns a file of testdata, with that block in place of each {{place}} or {{place index}}. */
export function fill(template: string): string {
  const text = readFileSync(join(import.meta.dirname, "testdata", template), "utf8");
  return text.replace(/\{\{(\S+\.md\S*)(?: (\d+))?\}\}/g, (_, place: string, index?: string) => block(place, Number(index ?? 0)));
}

/** Lists the blocks that nothing has asked for. */
export const untaken = (): Block[] => blocks.filter((each) => !taken.has(each));
