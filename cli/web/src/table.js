// A table that sorts by any column, and shows its rows a batch at a time.

/** @import { Child } from "./dom.js" */
import { button, element, inBatches } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} key What it sorts by. Numbers start with the greatest.
 * @property {(row: Row) => Child | Child[]} show
 */

const FIRST_ROWS = 12;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows Not empty.
 * @param {number} sortedBy A column's index.
 * @param {((row: Row) => HTMLElement)=} details What opens beneath a row.
 */
export function table(columns, rows, sortedBy, details) {
  const isNumeric = columns.map((column) => typeof column.key(rows[0]) === "number");
  /** @param {number} index */
  const aligned = (index) => ({ class: isNumeric[index] ? "number" : "text" });
  const body = element("tbody");
  const foot = element("div");
  const headers = columns.map((column, index) =>
    element(
      "th",
      { scope: "col", ...aligned(index) },
      button(column.title, () => sort(index)),
    ),
  );

  /** @param {Row} row */
  const showRow = (row) => {
    const cells = columns.map((column, index) => element("td", aligned(index), column.show(row)));
    const line = element("tr", {}, cells);
    if (details) makeExpandable(line, () => details(row));
    return line;
  };

  /** @param {number} index */
  const sort = (index) => {
    const now = headers[index].getAttribute("aria-sort");
    const descends = now ? now === "ascending" : isNumeric[index];
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[index].setAttribute("aria-sort", descends ? "descending" : "ascending");
    const { compare } = new Intl.Collator("en", { numeric: true });
    const sorted = [...rows].sort((one, other) => {
      const [a, b] = (descends ? [other, one] : [one, other]).map(columns[index].key);
      return isNumeric[index] ? Number(a) - Number(b) : compare(`${a}`, `${b}`);
    });
    foot.replaceChildren(inBatches(body, sorted, FIRST_ROWS, showRow));
  };
  sort(sortedBy);
  const whole = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return element("div", {}, element("div", { class: "scrolls" }, whole), foot);
}

/** @param {HTMLTableRowElement} line @param {() => HTMLElement} details */
function makeExpandable(line, details) {
  const [first] = line.cells;
  const attributes = { type: "button", class: "opener", "aria-expanded": "false" };
  const opener = element("button", attributes, [...first.childNodes]);
  first.append(opener);
  line.classList.add("expandable");
  line.addEventListener("click", () => {
    const opens = opener.getAttribute("aria-expanded") === "false";
    opener.setAttribute("aria-expanded", `${opens}`);
    if (opens) {
      const cell = element("td", { colspan: `${line.cells.length}` }, details());
      line.after(element("tr", { class: "details" }, cell));
    } else line.nextElementSibling?.remove();
  });
}
