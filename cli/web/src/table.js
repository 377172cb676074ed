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

/**
 * @template Row
 * @typedef {object} Details What opens beneath a row.
 * @property {(row: Row) => string} name Tells a row from the others.
 * @property {(row: Row) => HTMLElement} show
 */

const FIRST_ROWS = 12;

/** What a reader has done to a table. It outlasts the table when that is made anew. */
export class TableState {
  /** @param {string} sortedBy A column's title. */
  constructor(sortedBy) {
    this.sortedBy = sortedBy;
    /** @type {boolean | null} Null for the column's own order. */
    this.descends = null;
    /** @type {Set<string>} */
    this.open = new Set();
  }
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows Not empty.
 * @param {TableState} state
 * @param {Details<Row>=} details
 */
export function table(columns, rows, state, details) {
  const isNumeric = columns.map((column) => typeof column.key(rows[0]) === "number");
  /** @param {number} index */
  const aligned = (index) => ({ class: isNumeric[index] ? "number" : "text" });
  const body = element("tbody");
  const foot = element("div");
  const headers = columns.map((column, index) => {
    const choose = () => {
      const now = headers[index].getAttribute("aria-sort");
      [state.sortedBy, state.descends] = [column.title, now ? now === "ascending" : null];
      fill();
    };
    return element("th", { scope: "col", ...aligned(index) }, button(column.title, choose));
  });

  /** @type {(() => void)[]} Rows can open only once they stand in the table. */
  const reopen = [];
  /** @param {Row} row */
  const showRow = (row) => {
    const cells = columns.map((column, index) =>
      element("td", { ...aligned(index), "data-title": column.title }, column.show(row)),
    );
    const line = element("tr", {}, cells);
    if (details)
      reopen.push(makeExpandable(line, details.name(row), state, () => details.show(row)));
    return line;
  };

  const fill = () => {
    const named = columns.findIndex(({ title }) => title === state.sortedBy);
    const index = named < 0 ? isNumeric.indexOf(true) : named;
    const descends = (named < 0 ? null : state.descends) ?? isNumeric[index];
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[index].setAttribute("aria-sort", descends ? "descending" : "ascending");
    const { compare } = new Intl.Collator("en", { numeric: true });
    const sorted = [...rows].sort((one, other) => {
      const [a, b] = (descends ? [other, one] : [one, other]).map(columns[index].key);
      return isNumeric[index] ? Number(a) - Number(b) : compare(inDecimal(a), inDecimal(b));
    });
    const isOpen = (/** @type {Row} */ row) => details && state.open.has(details.name(row));
    const first = Math.max(FIRST_ROWS, sorted.map(isOpen).lastIndexOf(true) + 1);
    foot.replaceChildren(inBatches(body, sorted, first, showRow));
    for (const open of reopen.splice(0)) open();
  };
  fill();
  const whole = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return element("div", {}, element("div", { class: "scrolls" }, whole), foot);
}

/** Scrolls to a row and gives it the focus. @param {HTMLElement} holder @param {string} name */
export function goToRow(holder, name) {
  const opener = [...holder.querySelectorAll("button")].find(({ dataset }) => dataset.row === name);
  opener?.scrollIntoView({ block: "center" });
  opener?.focus({ preventScroll: true });
}

/** Lets addresses sort as numbers. @param {string | number} key */
function inDecimal(key) {
  return `${key}`.replace(/0x[0-9a-f]+/g, (digits) => `${BigInt(digits)}`);
}

/**
 * Returns what opens the row if it was open before.
 * @param {HTMLTableRowElement} line @param {string} name @param {TableState} state
 * @param {() => HTMLElement} details
 */
function makeExpandable(line, name, state, details) {
  const [first] = line.cells;
  const attributes = {
    type: "button",
    class: "opener",
    "aria-expanded": "false",
    "data-row": name,
  };
  const opener = element("button", attributes, [...first.childNodes]);
  first.append(opener);
  line.classList.add("expandable");
  const open = () => {
    opener.setAttribute("aria-expanded", "true");
    const cell = element("td", { colspan: `${line.cells.length}` }, details());
    line.after(element("tr", { class: "details" }, cell));
  };
  line.addEventListener("click", () => {
    if (state.open.delete(name)) {
      opener.setAttribute("aria-expanded", "false");
      line.nextElementSibling?.remove();
    } else {
      state.open.add(name);
      open();
    }
  });
  return () => state.open.has(name) && open();
}
