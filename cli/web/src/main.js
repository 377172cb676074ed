// Puts the page together.
//
// cli/src/html joins these modules into one script and drops their imports. So top-level names must
// differ between files, and only this file, which comes last, may use another's while it loads.

import { filesPanel, proceduresPanel, threadsPanel } from "./computation.js";
import { culpritsPanel } from "./culprits.js";
import { element } from "./dom.js";
import { regionsPanel, sizesPanel } from "./figures.js";
import { advicePanel, findingsPanel } from "./findings.js";
import { flamePanel } from "./flame.js";
import { matrixPanel } from "./matrix.js";
import { overview } from "./overview.js";
import { ranksPanel } from "./ranks.js";
import { sectionsPanel } from "./sections.js";
import { sitesPanel } from "./sites.js";
import { themeSwitch } from "./theme.js";
import { timeline } from "./timeline.js";

/** @param {Page} page */
function showPage(page) {
  document.title = `${page.job.program} · mpilens`;
  const { panel: timelinePanel, highlight } = timeline(page);
  const rows = [
    [advicePanel(page)],
    [timelinePanel],
    [sitesPanel(page, highlight)],
    [culpritsPanel(page)],
    [proceduresPanel(page)],
    [flamePanel(page)],
    [ranksPanel(page), matrixPanel(page)],
    [threadsPanel(page), filesPanel(page)],
    [sizesPanel(page), regionsPanel(page)],
    [sectionsPanel(page)],
    [findingsPanel(page)],
  ].map((row) => element("div", { class: "row" }, row));
  const panels = rows.flatMap((row) => [...row.querySelectorAll("section")]);
  const links = panels.map((section) =>
    element("a", { href: `#${section.id}` }, section.querySelector("h2")?.textContent ?? ""),
  );
  const brand = element("a", { href: "#overview", class: "brand" }, "mpilens");
  document.body.append(
    element("nav", {}, brand, element("div", {}, links), themeSwitch()),
    element("main", {}, overview(page), rows),
    element("footer", {}, `Made by mpilens ${page.job.version}`),
  );
}

showPage(JSON.parse(document.getElementById("data")?.textContent ?? ""));
