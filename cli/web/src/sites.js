// The table of the lines that call MPI. A row holds all stacks that lead through its line.

/** @import { Column } from "./table.js" */
/** @import { Highlight } from "./timeline.js" */
import {
  absence,
  bar,
  button,
  choice,
  element,
  inBatches,
  onReveal,
  panel,
  swatch,
} from "./dom.js";
import { bytes, count, counted, duration, greatest, percent, sum } from "./format.js";
import { listing, siteName, userFrame } from "./source.js";
import { goToRow, TableState, table } from "./table.js";

/** @typedef {ReturnType<typeof groupSites>[number]} Group */

/** @param {Page} page @param {Highlight | null} highlight */
export function sitesPanel(page, highlight) {
  if (page.sites.length === 0) {
    return panel("sites", "Sites", "", absence("The program only started and ended MPI."));
  }
  const holder = element("div");
  const label = "Filter by routine, file or procedure";
  const filter = element("input", { type: "search", placeholder: label, "aria-label": label });
  let byLine = true;
  const state = new TableState("Time");
  /** @type {import("./table.js").Details<Group>} */
  const details = {
    name: ({ sites }) => groupKey(sites[0], byLine),
    show: (group) => siteDetails(page, group, highlight),
  };
  const update = () => {
    const wanted = filter.value.trim().toLowerCase();
    const matching = page.frames.map((f) =>
      `${f.place} ${f.procedure ?? ""}`.toLowerCase().includes(wanted),
    );
    const sites = page.sites.filter(
      (site) => site.function.toLowerCase().includes(wanted) || site.stack.some((f) => matching[f]),
    );
    const groups = groupSites(page, sites, byLine);
    const columns = siteColumns(page, groups, byLine);
    holder.replaceChildren(
      groups.length === 0
        ? absence("No site matches the filter.")
        : table(columns, groups, state, details),
    );
  };
  filter.addEventListener("input", update);
  const grouping = choice(["By line", "By routine"], (index) => {
    byLine = index === 0;
    update();
  });
  update();
  onReveal("site", (index) => {
    const site = page.sites.find((it) => it.index === index);
    if (!site) return;
    filter.value = "";
    state.open.add(groupKey(site, byLine));
    update();
    goToRow(holder, groupKey(site, byLine));
  });
  const lead = "Times and bytes are summed over ranks. Open a row for its source and stacks.";
  return panel(
    "sites",
    "Sites",
    lead,
    element("div", { class: "tools" }, filter, grouping),
    holder,
  );
}

/** Without a line, the place is the procedure's name already. @param {Frame} frame */
function frameName({ place, procedure }) {
  return [element("code", {}, place), element("small", {}, procedure === place ? null : procedure)];
}

/** @param {Site} site @param {boolean} byLine */
const groupKey = (site, byLine) =>
  byLine ? `${site.function} ${site.stack[site.userDepth]}` : site.function;

/** @param {Page} page @param {Site[]} all @param {boolean} byLine */
function groupSites(page, all, byLine) {
  /** @type {Map<string, Site[]>} */
  const groups = new Map();
  for (const site of [...all].sort((a, b) => b.seconds - a.seconds)) {
    const key = groupKey(site, byLine);
    if (!groups.get(key)?.push(site)) groups.set(key, [site]);
  }
  return [...groups.values()].map((sites) => ({
    sites,
    name: byLine ? siteName(page, sites[0]) : sites[0].function,
    frame: userFrame(page, sites[0]),
    calls: sum(sites, (site) => site.calls),
    seconds: sum(sites, (site) => site.seconds),
    waitSeconds: sum(sites, (site) => site.waitSeconds),
    transferSeconds: sum(sites, (site) => site.transferSeconds),
    sent: sum(sites, (site) => site.sent),
    received: sum(sites, (site) => site.received),
  }));
}

/** @param {Page} page @param {Group[]} groups @param {boolean} byLine @returns {Column<Group>[]} */
function siteColumns(page, groups, byLine) {
  const total = sum(page.sites, (site) => site.seconds);
  const longest = greatest(groups, (group) => group.seconds);
  /** @param {string} title @param {(group: Group) => number} key @param {(value: number) => string} unit */
  const figure = (title, key, unit) => ({
    title,
    key,
    show: (/** @type {Group} */ group) => (key(group) > 0 ? unit(key(group)) : "–"),
  });
  /** @type {Column<Group>} */
  const line = {
    title: "Line",
    key: ({ frame }) => frame.place,
    show: ({ frame }) => frameName(frame),
  };
  /** @type {Column<Group>} */
  const routine = {
    title: "Routine",
    key: ({ sites }) => sites[0].function,
    show: ({ sites }) => [swatch(sites[0].kind), sites[0].function],
  };
  return [
    ...(byLine ? [line, routine] : [routine, figure("Stacks", (g) => g.sites.length, count)]),
    figure("Time", (group) => group.seconds, duration),
    {
      title: "Share of MPI time",
      key: (group) => group.seconds,
      show: ({ seconds, waitSeconds, transferSeconds }) => [
        bar([
          ["waiting", waitSeconds / longest],
          ["transfer", Math.min(transferSeconds, seconds - waitSeconds) / longest],
          ["unknown", Math.max(0, seconds - waitSeconds - transferSeconds) / longest],
        ]),
        element("span", { class: "share" }, percent(seconds, total)),
      ],
    },
    figure("Waiting", (group) => group.waitSeconds, duration),
    figure("Calls", (group) => group.calls, count),
    figure("Sent", (group) => group.sent, bytes),
    figure("Received", (group) => group.received, bytes),
  ];
}

/** @param {Page} page @param {Group} group @param {Highlight | null} highlight */
function siteDetails(page, { name, sites, frame }, highlight) {
  const stacks = element("div");
  const more = inBatches(stacks, sites, 1, (site) => {
    const calls = `${duration(site.seconds)} in ${counted(site.calls, "call")}`;
    const frames = site.stack.map((index, depth) => {
      const role = depth < site.userDepth ? element("small", {}, "wrapper") : null;
      return element("li", {}, frameName(page.frames[index]), role);
    });
    const head = element("p", {}, `${calls} on ${site.ranks}, binding ${site.binding}`);
    return element("div", { class: "stack" }, head, element("ol", {}, frames));
  });
  const show = highlight && button("Show on the timeline", () => highlight(name, sites));
  const source = element("div", {}, listing(page, frame), show);
  return element("div", { class: "site" }, source, element("div", {}, stacks, more));
}
