// How each rank spent its time.

import { Axis } from "./axis.js";
import { legend, panel } from "./dom.js";
import { duration, greatest, percent, rankRange, sum } from "./format.js";
import { Plot } from "./plot.js";
import { colour } from "./theme.js";

/** @param {Rank[]} ranks */
export function timeSplit(ranks) {
  const seconds = sum(ranks, ([, , seconds]) => seconds);
  const mpi = sum(ranks, ([, , , mpi]) => mpi);
  const waiting = sum(ranks, ([, , , , waiting]) => waiting);
  const unknown = sum(ranks, ([, , , , , unknown]) => unknown);
  return { seconds, mpi, waiting, unknown, transfer: Math.max(0, mpi - waiting - unknown) };
}

/** The legend's entry for time in MPI that records do not explain, if there is enough to see.
 * @param {Rank[]} ranks @returns {[string, string][]} */
export function unknownKey(ranks) {
  const { seconds, unknown } = timeSplit(ranks);
  return unknown > 0.001 * seconds ? [["unknown", `In MPI, not split, ${duration(unknown)}`]] : [];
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
    const { seconds, mpi, waiting, unknown } = timeSplit(some);
    const host = some.length === 1 ? ` on host ${page.job.hosts[some[0][1]]}` : "";
    const who = `${rankRange(some[0][0], some[some.length - 1][0])}${host}`;
    const inMpi = `${percent(mpi, seconds)} of ${duration(seconds)} in MPI`;
    const rest = unknown > 0.001 * seconds ? `, ${percent(unknown, seconds)} not split` : "";
    return `${who}: ${inMpi}, ${percent(waiting, seconds)} waiting${rest}`;
  };
  /** @param {CanvasRenderingContext2D} context */
  const draw = (context) => {
    const size = x.binSize(3);
    const fills = ["outside", "unknown", "transfer", "waiting"].map(colour);
    for (let index = x.from - (x.from % size); index < x.to; index += size) {
      const { seconds, mpi, waiting, transfer } = timeSplit(barAt(index));
      const [left, right] = [index, index + size].map((edge) => Math.round(x.pixel(edge)));
      const gap = right - left >= 6 ? Math.ceil((right - left) / 8) : 0;
      /** @param {string} fill @param {number} share */
      const column = (fill, share) => {
        context.fillStyle = fill;
        context.fillRect(left + gap / 2, y.pixel(top - 100 * share), right - left - gap, y.pixels);
      };
      const shares = [top / 100, mpi / seconds, (waiting + transfer) / seconds, waiting / seconds];
      for (const [layer, share] of shares.entries()) column(fills[layer], share);
    }
  };
  const key = legend([
    ["waiting", "Waiting"],
    ["transfer", "Rest of MPI"],
    ...unknownKey(ranks),
    ["outside", "Outside MPI"],
    ...culpritKey(page),
  ]);
  const plot = new Plot({ name: "Ranks", x, y, height: () => 170, draw, describe }, key);
  const lead = "The share of each rank's time in MPI. A rank that makes others wait has a low bar.";
  return panel("ranks", "Ranks", lead, plot.element);
}
