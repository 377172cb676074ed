// A site's name and its source.

import { absence, element } from "./dom.js";

/** The first frame outside the program's own MPI wrappers. @param {Page} page @param {Site} site */
export const userFrame = (page, site) => page.frames[site.stack[site.userDepth]];

/** @param {Page} page @param {Site} site */
export const siteName = (page, site) => `${site.function} at ${userFrame(page, site).place}`;

/** As many as analysis/src/profile/answers.rs provides. */
const [LINES_BEFORE, LINES_AFTER] = [4, 2];

/** The lines around a frame's own, or why there are none. @param {Page} page @param {Frame} frame */
export function listing(page, { source, line, place }) {
  if (page.job.redacted) return absence("This page is redacted, so it holds no source.");
  if (line === null) {
    return absence(`The debug information has no line for this call in ${place}. It needs -g.`);
  }
  if (source === null) {
    return absence(
      `The source of ${place} was not found, or has changed. Name its folder with --source-dir.`,
    );
  }
  const rows = [];
  for (let number = line - LINES_BEFORE; number <= line + LINES_AFTER; number++) {
    const text = page.sources[source][number];
    if (text === undefined) continue;
    const gutter = element("span", { class: "gutter" }, `${number}`);
    rows.push(element(number === line ? "mark" : "span", {}, gutter, `${text}\n`));
  }
  return element("pre", { class: "listing", tabindex: "0" }, rows);
}
