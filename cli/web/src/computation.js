// Three tables of what happened outside MPI calls: procedures, threads and files.

/** @import { Column } from "./table.js" */
import { absence, element, panel } from "./dom.js";
import { bytes, count, duration } from "./format.js";
import { listing } from "./source.js";
import { TableState, table } from "./table.js";

/**
 * @template Row
 * @param {string} title @param {(row: Row) => number | null} of @param {(value: number) => string} unit
 * @returns {Column<Row>}
 */
function figureColumn(title, of, unit) {
  return { title, key: (row) => of(row) ?? 0, show: (row) => (of(row) ? unit(of(row) ?? 0) : "–") };
}

/** @param {Page} page */
export function proceduresPanel(page) {
  if (page.procedures.length === 0) {
    return panel("procedures", "Procedures", "", absence("This run has no samples outside MPI."));
  }
  /** @param {Procedure} it */
  const line = ({ frame }) => (page.frames[frame].line === null ? "" : page.frames[frame].place);
  /** @type {Column<Procedure>[]} */
  const columns = [
    { title: "Procedure", key: (it) => it.name, show: (it) => element("code", {}, it.name) },
    { title: "Longest line", key: line, show: (it) => element("code", {}, line(it)) },
    figureColumn("Time", (it) => it.seconds, duration),
    figureColumn("Least", (it) => it.least, duration),
    figureColumn("Mean", (it) => it.seconds / page.ranks.length, duration),
    figureColumn("Most", (it) => it.most, duration),
    { title: "On rank", key: (it) => it.rank, show: (it) => `${it.rank}` },
  ];
  const rows = table(columns, page.procedures, new TableState("Time"), {
    name: ({ frame }) => `${frame}`,
    show: ({ frame }) => listing(page, page.frames[frame]),
  });
  const lead = "The longest times outside MPI, from samples, and their spread over the ranks.";
  return panel("procedures", "Procedures", lead, rows);
}

/** @param {Page} page */
export function threadsPanel({ threads }) {
  if (threads.length === 0) {
    return panel("threads", "Threads", "", absence("This run has no figures by thread."));
  }
  /** @param {Thread} it */
  const name = ([rank, { thread }]) =>
    `${rank}, ${thread === null ? "no MPI" : `thread ${thread}`}`;
  /** @type {Column<Thread>[]} */
  const columns = [
    { title: "Rank", key: name, show: name },
    figureColumn("Calls", ([, it]) => it.calls, count),
    figureColumn("In MPI", ([, it]) => it.mpi_seconds, duration),
    figureColumn("Running", ([, it]) => it.running_seconds, duration),
    figureColumn("Without a core", ([, it]) => it.runnable_seconds, duration),
    figureColumn("Asleep", ([, it]) => it.sleeping_seconds, duration),
  ];
  const lead =
    "What the scheduler gave each thread. Those that waited longest for a core come first.";
  return panel(
    "threads",
    "Threads",
    lead,
    table(columns, threads, new TableState("Without a core")),
  );
}

/** @param {Page} page */
export function filesPanel({ files }) {
  if (files.length === 0) {
    return panel("files", "Files", "", absence("No file was read or written through MPI."));
  }
  /** @param {FileUse} it */
  const name = (it) => it.name ?? "(further files)";
  /** @type {Column<FileUse>[]} */
  const columns = [
    { title: "File", key: name, show: (it) => element("code", {}, name(it)) },
    { title: "Access", key: (it) => it.access, show: (it) => it.access },
    figureColumn("Bytes", (it) => it.bytes, bytes),
    figureColumn("Time", (it) => it.seconds, duration),
    figureColumn(
      "Bandwidth",
      (it) => it.bytes_per_second,
      (rate) => `${bytes(Math.round(rate))}/s`,
    ),
  ];
  const lead = "The time is that of the rank that took longest.";
  return panel("files", "Files", lead, table(columns, files, new TableState("Bytes")));
}
