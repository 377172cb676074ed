// How each rank spent its time, and which ranks the others waited for.

import { Axis } from "./axis.js";
import { absence, element, legend, panel } from "./dom.js";
import { duration, greatest, percent, rankRange, sum } from "./format.js";
import { Plot } from "./plot.js";
import { table } from "./table.js";
import { colour } from "./theme.js";

/** @param {Rank[]} ranks */
export function timeSplit(ranks) {
  const seconds = sum(ranks, ([, , seconds]) => seconds);
  const mpi = sum(ranks, ([, , , mpi]) => mpi);
  const waiting = sum(ranks, ([, , , , waiting]) => waiting);
  return { seconds, mpi, waiting, transfer: Math.max(0, mpi - waiting) };
}

/** Where the culprits stand in a list of ranks. @param {Page} page @param {number[]} ranks */
export function culpritsAmong(page, ranks) {
  const culprits = new Set(page.culprits.map(({ rank }) => rank));
  return [...ranks.keys()].filter((index) => culprits.has(ranks[index]));
}

/** @param {Page} page @returns {[string, string][]} */
export const culpritKey = (page) => (page.culprits.length > 0 ? [["error", "Culprit"]] : []);

/** @param {Page} page */
export function ranksPanel(page) {
  const { ranks } = page;
  const x = new Axis(ranks.length, (index) => `${ranks[index]?.[0] ?? ""}`, { discrete: true });
  x.marked = culpritsAmong(
    page,
    ranks.map(([rank]) => rank),
  );
  const most = greatest(ranks, ([, , seconds, mpi]) => (100 * mpi) / (seconds || 1));
  const top = [1, 2, 5, 10, 20, 50].find((round) => round >= most) ?? 100;
  const y = new Axis(top, (value) => `${Number((top - value).toFixed(1))}%`, { fixed: true });
  /** The ranks in the bar that holds `index`. @param {number} index */
  const barAt = (index) => {
    const size = x.binSize(3);
    const first = Math.floor(index / size) * size;
    return ranks.slice(first, first + size);
  };
  /** @param {number} index */
  const describe = (index) => {
    const some = barAt(index);
    const { seconds, mpi, waiting } = timeSplit(some);
    const host = some.length === 1 ? ` on host ${page.job.hosts[some[0][1]]}` : "";
    const who = `${rankRange(some[0][0], some[some.length - 1][0])}${host}`;
    const inMpi = `${percent(mpi, seconds)} of ${duration(seconds)} in MPI`;
    return `${who}: ${inMpi}, ${percent(waiting, seconds)} waiting`;
  };
  /** @param {CanvasRenderingContext2D} context */
  const draw = (context) => {
    const size = x.binSize(3);
    const [outside, transferring, waits] = ["outside", "transfer", "waiting"].map(colour);
    for (let index = x.from - (x.from % size); index < x.to; index += size) {
      const { seconds, mpi, waiting } = timeSplit(barAt(index));
      const [left, right] = [index, index + size].map((edge) => Math.round(x.pixel(edge)));
      const gap = right - left >= 6 ? Math.ceil((right - left) / 8) : 0;
      /** @param {string} fill @param {number} share */
      const column = (fill, share) => {
        context.fillStyle = fill;
        context.fillRect(left + gap / 2, y.pixel(top - 100 * share), right - left - gap, y.pixels);
      };
      column(outside, top / 100);
      column(transferring, mpi / seconds);
      column(waits, waiting / seconds);
    }
  };
  const key = legend([
    ["waiting", "Waiting"],
    ["transfer", "Rest of MPI"],
    ["outside", "Outside MPI"],
    ...culpritKey(page),
  ]);
  const plot = new Plot({ name: "Ranks", x, y, height: () => 170, draw, describe }, key);
  const lead = "The share of each rank's time in MPI. A rank that makes others wait has a low bar.";
  return panel("ranks", "Ranks", lead, plot.element);
}

/** @param {Page} page */
export function culpritsPanel({ culprits, job }) {
  const cover =
    job.waitsCover < 0.995 ? ` This covers ${percent(job.waitsCover, 1)} of the run.` : "";
  const lead = `The ranks at which chains of waits began.${cover}`;
  let why = "No rank stands out as making the others wait.";
  if (job.waitsCover === 0) why = "Waits are found from single calls, and this run kept none.";
  if (job.worldSize === 1) why = "A job of one rank waits for nobody.";
  if (culprits.length === 0) return panel("culprits", "Culprits", lead, absence(why));
  /** @type {import("./table.js").Column<Culprit>[]} */
  const columns = [
    { title: "Rank", key: (c) => `${c.rank}`, show: (c) => `${c.rank}` },
    { title: "Waited for", key: (c) => c.seconds, show: (c) => duration(c.seconds) },
    {
      title: "Worst case",
      key: (c) => c.cause,
      show: (c) => element("span", { class: "prose" }, c.cause),
    },
  ];
  return panel("culprits", "Culprits", lead, table(columns, culprits, 1));
}
