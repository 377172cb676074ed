// What is most worth fixing, and every finding in full.

import { absence, element, inBatches, onReveal, panel, reveal } from "./dom.js";

/** A mark as well as a colour tells the severity. @param {Severity} severity @param {string} text */
function badge(severity, text) {
  const mark = { error: "✕", warning: "▲", remark: "●" }[severity];
  const symbol = element("span", { "aria-hidden": "true" }, `${mark} `);
  return element("span", { class: `badge ${severity}` }, symbol, text);
}

/** @param {string} target A panel, or a row such as `site-3`. @param {string} title */
function link(target, title) {
  const made = element("a", { href: `#${target}` }, title);
  made.addEventListener("click", (event) => {
    if (!target.includes("-")) return;
    event.preventDefault();
    reveal(target);
  });
  return made;
}

/** @param {Page} page */
export function advicePanel({ advice }) {
  const cards = advice.map(({ severity, label, title, detail, remedy, saving, target }) =>
    element("li", { class: `card ${severity}` }, [
      badge(severity, label),
      element("h3", {}, link(target, title)),
      element("p", {}, detail),
      element("p", { class: "remedy" }, remedy, saving && " ", saving && element("b", {}, saving)),
    ]),
  );
  const nothing = "Nothing stands out: there is no finding, and no MPI call took notable time.";
  const body = cards.length > 0 ? element("ol", { class: "cards" }, cards) : absence(nothing);
  return panel("advice", "Fix first", "", body);
}

/** @param {Page} page */
export function findingsPanel({ findings }) {
  if (findings.length === 0) {
    return panel("findings", "Findings", "", absence("No check found anything in this run."));
  }
  const list = element("div");
  const more = inBatches(list, [...findings.entries()], 20, ([index, finding]) => {
    const { name, severity, title, place, text } = finding;
    const summary = element("summary", {}, [
      badge(severity, name),
      element("span", {}, title),
      element("code", {}, place),
    ]);
    const full = element("pre", { id: `finding-${index}`, tabindex: "0" }, text);
    return element("details", index === 0 ? { open: "" } : {}, summary, full);
  });
  onReveal("finding", (index) => {
    while (index >= list.children.length && !more.hidden) more.click();
    const row = list.children[index];
    row.setAttribute("open", "");
    row.scrollIntoView({ block: "center" });
    row.querySelector("summary")?.focus({ preventScroll: true });
  });
  const lead = "Faults and slow habits, worst first. For examples, run mpilens explain NAME.";
  return panel("findings", "Findings", lead, list, more);
}
