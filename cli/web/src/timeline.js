// What each rank did, from left to right in time.

/** @import { Lane } from "./lanes.js" */
import { Axis } from "./axis.js";
import { absence, button, element, legend, panel } from "./dom.js";
import { counted, duration, percent, timeUnit } from "./format.js";
import {
  BLOCK,
  CALLS,
  END,
  firstBlockFrom,
  PERCENT_IN_MPI,
  readLanes,
  SITE,
  START,
} from "./lanes.js";
import { unpack } from "./packed.js";
import { Plot } from "./plot.js";
import { culpritKey, culpritsAmong } from "./ranks.js";
import { paintLanes } from "./raster.js";
import { siteName } from "./source.js";
import { colour, kindsAmong } from "./theme.js";

/** @typedef {(name: string, sites: Site[]) => void} Highlight */

/** @param {Page} page @returns {{panel: HTMLElement, highlight: Highlight | null}} */
export function timeline(page) {
  const lanes = readLanes(page.timeline.lanes);
  const hasGaps = lanes.some((lane) => lane.stretches.some(({ share }) => share !== null));
  if (!lanes.some((lane) => lane.blocks.length > 0) && !(hasGaps && page.job.worldSize > 1)) {
    const why =
      "This run holds no single calls between the start and the end of MPI. With --max-size 0, " +
      "only totals are kept.";
    return { panel: panel("timeline", "Timeline", "", absence(why)), highlight: null };
  }
  const x = new Axis(page.timeline.nanoseconds, timeLabel);
  const hasThreads = lanes.some((lane, index) => lanes[index - 1]?.rank === lane.rank);
  /** @param {number} index */
  const laneLabel = (index) =>
    `rank ${lanes[index].rank}${hasThreads ? `.${lanes[index].thread}` : ""}`;
  const y = new Axis(lanes.length, (index) => (lanes[index] ? laneLabel(index) : ""), {
    discrete: true,
  });
  y.marked = culpritsAmong(
    page,
    lanes.map(({ rank }) => rank),
  );
  /** @type {string[]} */
  let colours = page.sites.map((site) => site.kind);
  /** @type {Visit | null} */
  let visited = null;
  const clear = button("", () => highlight("", []), { class: "chip", hidden: "" });
  const path = page.job.worldSize > 1 ? unpack(page.timeline.path) : new Float64Array();
  const key = legend([...kindsAmong(page.sites), ["outside", "Outside MPI"], ...culpritKey(page)]);
  if (hasGaps) key.append(...legend([["unknown", "In MPI, by the totals"]]).children);
  /** @type {boolean[]} By site. Empty while nothing is highlighted. */
  let isChosen = [];
  if (path.length > 0) key.append(...legend([["text", "Critical path"]]).children);
  const plot = new Plot(
    {
      name: "Timeline",
      x,
      y,
      height: () => Math.min(440, Math.max(64, 34 * lanes.length)),
      draw: (context) => {
        drawLanes(context, page, lanes.slice(y.from, y.to), x, y, colours);
        drawChosen(
          context,
          lanes.slice(y.from, y.to),
          x,
          y,
          (site) => isChosen[site] && colours[site],
        );
        drawPath(context, path, lanes.slice(y.from, y.to), x, y);
      },
      describe: (time, row) => {
        const lane = lanes[Math.floor(row)];
        const note = isOnPath(path, lane.rank, time) ? " (on the critical path)" : "";
        return describeMoment(page, lane, time, x) + note;
      },
    },
    key,
    clear,
  );
  /** @type {Highlight} */
  const highlight = (name, sites) => {
    const chosen = new Set(sites);
    isChosen = sites.length > 0 ? page.sites.map((site) => chosen.has(site)) : [];
    colours = page.sites.map((site, at) => (isChosen[at] === false ? "dimmed" : site.kind));
    clear.replaceChildren(name, element("span", { "aria-label": "Clear" }, " ×"));
    visited = null;
    clear.hidden = name === "";
    plot.draw();
    plot.area.focus();
  };
  plot.area.addEventListener("keydown", (event) => {
    const way = { n: 1, p: -1 }[event.key];
    if (!way || event.ctrlKey || event.metaKey || event.altKey) return;
    visited =
      neighbour(lanes, visited ?? [way > 0 ? x.from - 1 : x.to, 0, 0], way, isChosen) ?? visited;
    if (!visited) return;
    const [start, row, end] = visited;
    if (start < x.from || end > x.to) x.show((start + end - x.span) / 2, x.span);
    if (row < y.from || row >= y.to) y.show(row - y.span / 2, y.span);
    plot.cursor = [x.pixel((start + end) / 2), y.pixel(row + 0.5)];
    plot.draw();
  });
  const lead = [
    "Each row is a thread, from the end of MPI_Init to the start of MPI_Finalize.",
    "The keys n and p go to the next and the previous call, or highlighted call.",
    hasGaps && "Between the windows of single calls, the shade is the share of time in MPI.",
    lanes.some((lane) => !lane.isExact) &&
      "Short calls are merged: a page made with --ranks has room for more detail.",
  ];
  const made = panel("timeline", "Timeline", lead.filter(Boolean).join(" "), plot.element);
  return { panel: made, highlight };
}

/** @typedef {[start: number, row: number, end: number]} Visit */

/**
 * The chosen block that comes next in time, and then by row, in the direction `way`.
 * @param {Lane[]} lanes @param {Visit} from @param {number} way @param {boolean[]} isChosen
 */
function neighbour(lanes, from, way, isChosen) {
  /** @param {Visit} one @param {Visit} other */
  const isBeyond = (one, other) => way * (one[0] - other[0] || one[1] - other[1]) > 0;
  /** @type {Visit | null} */
  let best = null;
  for (const [row, lane] of lanes.entries()) {
    const { blocks } = lane;
    const first = Math.min(firstBlockFrom(lane, from[0]), blocks.length - BLOCK);
    for (let at = first; at >= 0 && at < blocks.length; at += way * BLOCK) {
      /** @type {Visit} */
      const visit = [blocks[at + START], row, blocks[at + END]];
      if (isChosen[blocks[at + SITE]] === false || !isBeyond(visit, from)) continue;
      if (!best || isBeyond(best, visit)) best = visit;
      break;
    }
  }
  return best;
}

/**
 * Draws the highlighted calls again, wide enough to be seen however short they are.
 * @param {CanvasRenderingContext2D} context @param {Lane[]} lanes @param {Axis} x @param {Axis} y
 * @param {(site: number) => string | false} colourOf
 */
function drawChosen(context, lanes, x, y, colourOf) {
  const leastWidth = 3;
  const height = y.pixels / lanes.length;
  /** @type {Record<string, string>} */
  const fills = {};
  for (const [row, lane] of lanes.entries()) {
    const { blocks } = lane;
    let covered = -Infinity;
    for (let at = firstBlockFrom(lane, x.from); blocks[at + START] < x.to; at += BLOCK) {
      const [name, left] = [colourOf(blocks[at + SITE]), x.pixel(blocks[at + START])];
      const width = x.pixel(blocks[at + END]) - left;
      if (!name || left < covered || (width > leastWidth && blocks[at + CALLS] === 1)) continue;
      fills[name] ??= colour(name);
      context.fillStyle = fills[name];
      context.fillRect(Math.round(left), row * height, leastWidth, Math.max(1, 0.92 * height));
      covered = left + 1;
    }
  }
}

/** With as many digits as tell neighbours apart. @param {number} nanoseconds @param {number} step */
function timeLabel(nanoseconds, step) {
  if (nanoseconds === 0) return "0";
  const [scale, unit] = timeUnit(nanoseconds * 1e-9);
  const digits = Math.max(0, Math.ceil(Math.log10((scale * 1e9) / step) - 1e-9));
  return `${((nanoseconds * 1e-9) / scale).toFixed(digits)} ${unit}`;
}

/**
 * @param {CanvasRenderingContext2D} context @param {Page} page @param {Lane[]} lanes
 * @param {Axis} x @param {Axis} y @param {string[]} colours
 */
function drawLanes(context, page, lanes, x, y, colours) {
  const rows = Math.min(lanes.length, Math.floor(y.pixels * devicePixelRatio));
  context.imageSmoothingEnabled = false;
  context.drawImage(paintLanes(lanes, x, rows, colours), 0, 0, x.pixels, y.pixels);
  const height = y.pixels / lanes.length;
  if (height < 5) return;
  context.fillStyle = colour("surface");
  const gap = Math.ceil(height / 12);
  for (let row = 1; row < lanes.length; row++) {
    context.fillRect(0, Math.round(row * height - gap / 2), x.pixels, gap);
  }
  if (height < 16) return;
  for (const [row, lane] of lanes.entries()) {
    const { blocks } = lane;
    /** @param {number} from @param {number} to @param {string[]} texts The first that fits is used. */
    const write = (from, to, texts) => {
      const left = Math.max(0, x.pixel(from)) + 5;
      const room = Math.min(x.pixels, x.pixel(to)) - left - 3;
      const text = texts.find((text) => context.measureText(text).width <= room);
      if (text) context.fillText(text, left, (row + 0.5) * height);
    };
    context.fillStyle = colour("muted");
    write(lane.stretches.at(-1)?.until ?? 0, x.to, ["no records"]);
    for (let at = firstBlockFrom(lane, x.from); blocks[at + START] < x.to; at += BLOCK) {
      const [left, right] = [x.pixel(blocks[at + START]), x.pixel(blocks[at + END])];
      if (right - left < 8) continue;
      context.fillStyle = colour("surface");
      context.fillRect(right - 0.5, row * height, 0.5, height);
      const site = page.sites[blocks[at + SITE]];
      const isFaint = blocks[at + PERCENT_IN_MPI] < 70;
      context.fillStyle = colour(isFaint ? "text" : `on-${colours[blocks[at + SITE]]}`);
      const texts = [siteName(page, site), site.function, site.function.slice("MPI_".length)];
      write(blocks[at + START], blocks[at + END], texts);
    }
  }
}

/**
 * Underlines each rank for as long as the critical path stays on it.
 * @param {CanvasRenderingContext2D} context @param {Float64Array} path @param {Lane[]} lanes
 * @param {Axis} x @param {Axis} y
 */
function drawPath(context, path, lanes, x, y) {
  const rows = new Map(lanes.map(({ rank }, row) => [rank, row]));
  const height = y.pixels / lanes.length;
  const thickness = Math.min(4, Math.max(2, height / 6));
  context.fillStyle = colour("text");
  for (let at = 0; at < path.length; at += 3) {
    const row = rows.get(path[at]);
    const left = Math.max(0, x.pixel(path[at + 1]));
    const right = Math.min(x.pixels, x.pixel(path[at + 2]));
    if (row === undefined || right <= left) continue;
    const top = Math.max(0, (row + 0.95) * height - thickness);
    context.fillRect(left, top, right - left, thickness);
  }
}

/** @param {Float64Array} path @param {number} rank @param {number} time */
function isOnPath(path, rank, time) {
  for (let at = 0; at < path.length; at += 3) {
    if (time < path[at + 2]) return path[at] === rank && time >= path[at + 1];
  }
  return false;
}

/** @param {Page} page @param {Lane} lane @param {number} time @param {Axis} x */
function describeMoment(page, lane, time, x) {
  const pixel = x.span / x.pixels;
  const where = `Rank ${lane.rank}, thread ${lane.thread}, at ${timeLabel(time, pixel)}`;
  const stretch = lane.stretches.find(({ from, until }) => from <= time && time <= until);
  if (!stretch) return `${where}: no records`;
  if (stretch.share !== null) {
    return `${where}: no records, and ${percent(stretch.share, 1)} in MPI by the totals`;
  }
  const { blocks } = lane;
  const under = firstBlockFrom(lane, time);
  const at = blocks[under + START] <= time ? under : firstBlockFrom(lane, time - pixel);
  /** @param {number} block */
  const name = (block) => siteName(page, page.sites[blocks[block + SITE]]);
  /** @param {number} nanoseconds */
  const lasting = (nanoseconds) => `${lane.isExact ? "" : "about "}${duration(nanoseconds * 1e-9)}`;
  if (blocks[at + START] <= time + pixel) {
    const length = lasting(blocks[at + END] - blocks[at + START]);
    if (blocks[at + CALLS] === 1) return `${where}: ${length} in ${name(at)}`;
    const calls = `${counted(blocks[at + CALLS], "call")} in ${length}`;
    return `${where}: ${calls}, ${blocks[at + PERCENT_IN_MPI]}% of it in MPI, most in ${name(at)}`;
  }
  const until = Math.min(blocks[at + START] ?? Infinity, stretch.until);
  const gap = until - Math.max(blocks[at - BLOCK + END] ?? 0, stretch.from);
  const before = blocks[at + START] <= stretch.until ? `, before ${name(at)}` : "";
  return `${where}: ${lasting(gap)} outside MPI${before}`;
}
