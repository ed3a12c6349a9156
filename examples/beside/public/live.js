// Keeps each table with a data-live address filled from Freshet's server-sent events.

/** @typedef {Record<string, unknown>} Row */
/** @typedef {{ op: "add" | "remove" | "replace" | "move", path: string, from?: string, value?: unknown }} Operation */
/** @typedef {{ columns?: string[], rows?: Row[], patch?: Operation[], error?: { message: string } }} Message */

/**
 * Applies one operation of a JSON Patch to rows that have no nested values.
 * @param {Row[]} rows
 * @param {Operation} operation
 */
function apply(rows, { op, path, from = "", value }) {
  const [, index, column] = path.split("/");
  const row = op === "move" ? rows.splice(Number(from.slice(1)), 1)[0] : /** @type {Row} */ (value);
  if (index === undefined) rows.splice(0, rows.length, .../** @type {Row[]} */ (value));
  else if (column !== undefined) rows[Number(index)][column] = value;
  else if (op === "remove") rows.splice(Number(index), 1);
  else rows.splice(Number(index), op === "replace" ? 1 : 0, row);
}

/**
 * @param {"th" | "td"} tag
 * @param {unknown[]} values
 */
function tableRow(tag, values) {
  const row = document.createElement("tr");
  for (const value of values) row.appendChild(document.createElement(tag)).textContent = String(value);
  return row;
}

for (const table of document.querySelectorAll("table")) {
  /** @type {{ columns: string[], rows: Row[] }} */
  const result = { columns: [], rows: [] };
  const events = new EventSource(table.dataset.live ?? "");
  events.onerror = () => table.classList.add("stale");
  events.onmessage = (/** @type {MessageEvent<string>} */ event) => {
    const { patch = [], error, ...whole } = /** @type {Message} */ (JSON.parse(event.data));
    const { columns, rows } = Object.assign(result, whole);
    for (const operation of patch) apply(rows, operation);
    table.classList.toggle("stale", error !== undefined);
    table.replaceChildren(tableRow("th", columns), ...rows.map((row) => tableRow("td", Object.values(row))));
  };
}
