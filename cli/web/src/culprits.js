// The ranks that the others waited for, and what each was doing meanwhile.

/** @import { Column } from "./table.js" */
import { absence, element, inBatches, onReveal, panel } from "./dom.js";
import { duration, percent } from "./format.js";
import { listing, siteName, userFrame } from "./source.js";
import { goToRow, TableState, table } from "./table.js";

const STATES = {
  computing: "It was computing.",
  runnable: "It was ready to run, and was kept from its core.",
  sleeping: "It was asleep outside MPI, as on a file, a lock or a timer.",
};

/** @param {Page} page */
export function culpritsPanel(page) {
  const { culprits, job } = page;
  const cover =
    job.waitsCover < 0.995 ? ` Single calls cover ${percent(job.waitsCover, 1)} of the run.` : "";
  const lead = `The ranks at which chains of waits began.${cover}`;
  let why = "No rank stands out as making the others wait.";
  if (job.waitsCover === 0) why = "This run kept no single calls, and its totals name no rank.";
  if (job.worldSize === 1) why = "A job of one rank waits for nobody.";
  if (culprits.length === 0) return panel("culprits", "Culprits", lead, absence(why));
  /** @param {Culprit} culprit @param {number | null} seconds */
  const roughly = ({ isEstimate }, seconds) =>
    seconds === null ? "–" : `${isEstimate ? "about " : ""}${duration(seconds)}`;
  /** @type {Column<Culprit>[]} */
  const columns = [
    { title: "Rank", key: (c) => `${c.rank}`, show: (c) => `${c.rank}` },
    { title: "Waited for", key: (c) => c.seconds, show: (c) => roughly(c, c.seconds) },
    { title: "Saving", key: (c) => c.savingSeconds ?? 0, show: (c) => roughly(c, c.savingSeconds) },
    {
      title: "Worst case",
      key: (c) => c.cause,
      show: (c) => element("span", { class: "prose" }, c.cause),
    },
  ];
  const [holder, state] = [element("div"), new TableState("Waited for")];
  /** @type {import("./table.js").Details<Culprit>} */
  const details = { name: ({ rank }) => `${rank}`, show: (it) => culpritDetails(page, it) };
  const update = () => holder.replaceChildren(table(columns, culprits, state, details));
  update();
  onReveal("culprit", (rank) => {
    state.open.add(`${rank}`);
    update();
    goToRow(holder, `${rank}`);
  });
  return panel("culprits", "Culprits", lead, holder);
}

/** Every cause, so that their times add up to the culprit's. @param {Page} page @param {Culprit} culprit */
function culpritDetails(page, { causes, seconds, state }) {
  const list = element("div");
  const more = inBatches(list, causes, 3, (cause) => {
    const sites = cause.calls.map(({ site }) => (site === null ? null : page.sites[site]));
    const names = sites.map((site, at) => (site ? siteName(page, site) : cause.calls[at].function));
    const where = ["where no single calls were recorded", `inside ${names[0]}`][names.length];
    const loop = cause.wraps ? " The stretch wraps round a loop." : "";
    const share = `${duration(cause.seconds)}, ${percent(cause.seconds, seconds)}`;
    const head = `${share}: ${where ?? `between ${names[0]} and ${names[1]}`}.${loop}`;
    const code = cause.code.map(([index, excess]) => {
      const { procedure, place, line } = page.frames[index];
      const name = procedure && line !== null ? `${procedure} (${place})` : place;
      return element("li", {}, `${duration(excess)} more than the other ranks in ${name}`);
    });
    const sampled = cause.code.slice(0, 1).map(([index]) => page.frames[index]);
    const ends = [...new Set(sites)].flatMap((site) => (site ? [userFrame(page, site)] : []));
    const sources = [...sampled, ...ends].map((frame) => listing(page, frame));
    return element(
      "div",
      { class: "stack" },
      element("p", {}, head),
      element("ul", {}, code),
      sources,
    );
  });
  return element("div", { class: "prose" }, state && element("p", {}, STATES[state]), list, more);
}
