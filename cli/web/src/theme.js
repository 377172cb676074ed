// Colours live in page.css. Canvases read them from there, and are redrawn when they change.

import { button } from "./dom.js";

/** @type {Record<Kind, string>} */
export const KINDS = {
  "point-to-point": "Point-to-point",
  completion: "Wait and test",
  collective: "Collective",
  "one-sided": "One-sided",
  file: "File",
  other: "Other MPI",
};

/** The legend's entries for the kinds that occur. @param {Site[]} sites */
export function kindsAmong(sites) {
  return Object.entries(KINDS).filter(([kind]) => sites.some((site) => site.kind === kind));
}

/** @param {string} name */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Red, green and blue. @param {string} name */
export function channels(name) {
  return [1, 3, 5].map((at) => Number.parseInt(colour(name).slice(at, at + 2), 16));
}

/** Follows the system's theme, and returns the button that overrides it. */
export function themeSwitch() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    control.textContent = isDark ? "Light theme" : "Dark theme";
    dispatchEvent(new Event("theme"));
  };
  // A page that was opened from a file may have no storage, but it keeps its history.
  const control = button("", () => {
    const isDark = !document.documentElement.classList.contains("dark");
    history.replaceState({ isDark }, "");
    apply(isDark);
  });
  const restore = () => apply(history.state?.isDark ?? system.matches);
  system.addEventListener("change", restore);
  addEventListener("hashchange", () => {
    const isDark = document.documentElement.classList.contains("dark");
    if (isDark !== system.matches) history.replaceState({ isDark }, "");
  });
  restore();
  return control;
}
