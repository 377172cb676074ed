// Starts the system's Chromium: the one that CHROMIUM names, or the one on the PATH. With
// MPILENS_TEST_FIREFOX set, starts Firefox instead.

import { execFileSync } from "node:child_process";
import process from "node:process";
import { chromium, firefox } from "playwright-core";

/** @param {string} name */
const onPath = (name) =>
  execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

export function launch() {
  if (process.env.MPILENS_TEST_FIREFOX) {
    return firefox.launch({ channel: "moz-firefox", executablePath: onPath("firefox-esr") });
  }
  const executablePath = process.env.CHROMIUM ?? onPath("chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}
