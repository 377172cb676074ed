// Time by call stack: callers above, and MPI routines and sampled procedures at the tips.

import { absence, button, element, legend, panel } from "./dom.js";
import { counted, duration, percent } from "./format.js";
import { siteName } from "./source.js";
import { kindsAmong } from "./theme.js";

/**
 * @typedef {object} Branch
 * @property {string} name
 * @property {string} colour
 * @property {number} seconds
 * @property {number} calls
 * @property {Branch | null} parent
 * @property {Map<string, Branch>} children
 */

/** Narrower branches appear once the reader zooms in. */
const LEAST_SHARE = 0.003;
/** The colour of the box that gathers them. */
const GATHERED = "dimmed";
const FLAME_HINT = "Choose a box to zoom in, or one above it to zoom out. The arrow keys move.";

/** @param {Page} page */
export function flamePanel(page) {
  const root = growBranches(page);
  if (root.seconds === 0) {
    return panel("flame", "Flame graph", "", absence("No time was spent in MPI calls."));
  }
  const holder = element("div", { class: "flame" });
  const readout = element("p", { class: "readout", "aria-live": "polite" }, FLAME_HINT);

  /** @param {Branch} branch @param {Branch} zoomed @param {number} share @returns {HTMLElement} */
  const show = (branch, zoomed, share) => {
    const { name, colour, seconds, calls } = branch;
    const ofAll = `${percent(seconds, root.seconds)} of ${page.stacks.length > 0 ? "the" : "MPI"} time`;
    const text = `${name}: ${duration(seconds)}, ${ofAll}${calls > 0 ? `, ${counted(calls, "call")}` : ""}`;
    const box = button(name, () => zoom(branch).focus(), {
      "aria-label": text,
      tabindex: branch === zoomed ? "0" : "-1",
      style: `background: var(--${colour}); color: var(--on-${colour})`,
    });
    for (const event of ["pointerenter", "focus"]) {
      box.addEventListener(event, () => {
        readout.textContent = text;
        readout.classList.add("active");
      });
    }
    const towards = ancestry(zoomed).find((step) => step.parent === branch);
    const children = towards
      ? [show(towards, zoomed, 1)]
      : visibleChildren(branch, zoomed).map((child) =>
          show(child, zoomed, child.seconds / seconds),
        );
    return element("div", { style: `width: ${100 * share}%` }, box, element("div", {}, children));
  };
  /** @param {Branch} branch */
  const zoom = (branch) => {
    holder.replaceChildren(show(root, branch, 1));
    return holder.querySelectorAll("button")[ancestry(branch).length - 1];
  };
  zoom(root);
  holder.addEventListener("keydown", moveThroughFlame);
  const lead =
    "Width is time in MPI and sampled computation, summed over ranks. Callers stand above what they call.";
  const key = legend([["procedure", "Your procedures"], ...kindsAmong(page.sites)]);
  return panel(
    "flame",
    "Flame graph",
    lead,
    element("div", { class: "tools" }, key),
    holder,
    readout,
  );
}

/** @param {string} name @param {string} colour @param {Branch | null} parent @returns {Branch} */
function newBranch(name, colour, parent) {
  return { name, colour, seconds: 0, calls: 0, parent, children: new Map() };
}

/** @param {Page} page */
function growBranches(page) {
  const root = newBranch(page.stacks.length > 0 ? "All time" : "All MPI time", "procedure", null);
  /** @param {number[]} stack @param {[name: string, colour: string][]} tip @param {number} seconds */
  const grow = (stack, tip, seconds, calls = 0) => {
    const frames = stack.map((index) => page.frames[index]).reverse();
    const callers = frames.map((frame) => [frame.procedure ?? frame.place, "procedure"]);
    let branch = root;
    for (const [name, colour] of [...callers, ...tip]) {
      const child = branch.children.get(name) ?? newBranch(name, colour, branch);
      branch.children.set(name, child);
      branch = child;
    }
    for (const step of ancestry(branch)) {
      step.seconds += seconds;
      step.calls += calls;
    }
  };
  for (const site of page.sites) {
    grow(site.stack, [[siteName(page, site), site.kind]], site.seconds, site.calls);
  }
  for (const [seconds, stack] of page.stacks) {
    grow(stack, stack.length > 0 ? [] : [["Other computation", "procedure"]], seconds);
  }
  return root;
}

/** @param {Branch | null} branch @returns {Branch[]} */
const ancestry = (branch) => (branch ? [branch, ...ancestry(branch.parent)] : []);

/** Longest first, with the narrow ones gathered in one. @param {Branch} branch @param {Branch} zoomed */
function visibleChildren(branch, zoomed) {
  if (branch.colour === GATHERED && branch !== zoomed) return [];
  const least = LEAST_SHARE * zoomed.seconds;
  const children = [...branch.children.values()].sort((a, b) => b.seconds - a.seconds);
  // The first few children of the zoomed branch always show, so that zooming in makes progress.
  const isShown = (/** @type {Branch} */ child, /** @type {number} */ index) =>
    child.seconds >= least || (branch === zoomed && index < 100);
  const narrow = children.filter((child, index) => !isShown(child, index));
  const rest = newBranch(`${narrow.length} more`, GATHERED, branch);
  for (const child of narrow) {
    rest.seconds += child.seconds;
    rest.calls += child.calls;
    rest.children.set(child.name, child);
  }
  return [...children.filter(isShown), ...(rest.seconds >= least ? [rest] : [])];
}

/** @param {KeyboardEvent} event */
function moveThroughFlame(event) {
  const here = document.activeElement?.parentElement;
  /** @type {Record<string, Element | null | undefined>} */
  const neighbours = {
    ArrowLeft: here?.previousElementSibling,
    ArrowRight: here?.nextElementSibling,
    ArrowUp: here?.parentElement?.parentElement?.closest(".flame div"),
    ArrowDown: here?.lastElementChild,
  };
  if (!(event.key in neighbours)) return;
  event.preventDefault();
  neighbours[event.key]?.querySelector("button")?.focus();
}
