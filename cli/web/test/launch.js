// Starts the system's Chromium: the one that CHROMIUM names, or the one on the PATH. With
// MPILENS_TEST_FIREFOX set, starts Firefox instead.

import { execFileSync } from "node:child_process";
import process from "node:process";
import { chromium, firefox } from "playwright-core";

/** @param {string} name */
const onPath = (name) =>
  execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

export const isFirefox = Boolean(process.env.MPILENS_TEST_FIREFOX);

/** @param {Record<string, number>} firefoxUserPrefs */
export function launch(firefoxUserPrefs = {}) {
  if (isFirefox) {
    const executablePath = onPath("firefox-esr");
    return firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs });
  }
  const executablePath = process.env.CHROMIUM ?? onPath("chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}
