// Two small tables: the sizes of messages, and the regions that the program marked.

/** @import { Column } from "./table.js" */
import { absence, bar, element, panel } from "./dom.js";
import { bytes, count, duration, greatest, percent } from "./format.js";
import { TableState, table } from "./table.js";

/** @param {Page} page */
export function sizesPanel({ sizes }) {
  const lead =
    "What was sent or fetched, by powers of two. A rank's part in a collective counts as one message.";
  if (sizes.length === 0)
    return panel("sizes", "Message sizes", lead, absence("No data was moved."));
  /** @param {1 | 2} field @param {(value: number) => string} unit */
  const cell = (field, unit) => {
    const most = greatest(sizes, (size) => size[field]);
    return (/** @type {SizeClass} */ size) => {
      const figure = element("span", { class: "share wide" }, unit(size[field]));
      return element("td", { class: "number" }, bar([["transfer", size[field] / most]]), figure);
    };
  };
  const [messages, volume] = [cell(1, count), cell(2, bytes)];
  const rows = sizes.map((size) => {
    const name = size[0] === 0 ? "empty" : `from ${bytes(2 ** (size[0] - 1))}`;
    return element("tr", {}, element("td", {}, name), messages(size), volume(size));
  });
  const titles = ["Size", "Messages", "Bytes"].map((title, index) =>
    element("th", { scope: "col", class: index > 0 ? "number" : "text" }, title),
  );
  const head = element("thead", {}, element("tr", {}, titles));
  const whole = element("table", { class: "compact" }, head, element("tbody", {}, rows));
  return panel("sizes", "Message sizes", lead, element("div", { class: "scrolls" }, whole));
}

/** @param {Page} page */
export function regionsPanel({ regions }) {
  const lead = "Summed over ranks, with the regions inside each.";
  if (regions.length === 0) {
    const why = "The program marks no regions. MPI_Pcontrol(3) opens one, and (-3) closes it.";
    return panel("regions", "Regions", "", absence(why));
  }
  /** @param {string} title @param {(region: Region) => number} of @param {(value: number) => string} unit */
  const perTrip = (title, of, unit) => ({
    title,
    key: (/** @type {Region} */ region) => (region.trips > 0 ? of(region) / region.trips : 0),
    show: (/** @type {Region} */ region) =>
      region.trips > 0 ? unit(of(region) / region.trips) : "–",
  });
  /** @param {string} title @param {keyof Efficiency} field @returns {Column<Region>} */
  const efficiency = (title, field) => ({
    title,
    key: (r) => r.efficiency?.[field] ?? 0,
    show: (r) => (r.efficiency ? percent(r.efficiency[field], 1) : "–"),
  });
  /** @type {Column<Region>[]} */
  const columns = [
    { title: "Region", key: (r) => r.path, show: (r) => element("code", {}, r.path) },
    { title: "Time", key: (r) => r.seconds, show: (r) => duration(r.seconds) },
    {
      title: "In MPI",
      key: (r) => r.mpiSeconds / (r.seconds || 1),
      show: (r) => (r.mpiSeconds <= r.seconds ? percent(r.mpiSeconds, r.seconds) : "–"),
    },
    efficiency("Efficiency", "parallel"),
    efficiency("Balance", "load_balance"),
    { title: "Trips", key: (r) => r.trips, show: (r) => count(r.trips) },
    perTrip("Time a trip", (r) => r.seconds, duration),
    perTrip("Waiting a trip", (r) => r.waitSeconds, duration),
    perTrip(
      "Sent a trip",
      (r) => r.bytesSent,
      (value) => bytes(Math.round(value)),
    ),
  ];
  return panel("regions", "Regions", lead, table(columns, regions, new TableState("Time")));
}
