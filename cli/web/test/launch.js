// Starts the system's Chromium: the one that CHROMIUM names, or the one on the PATH.

import { execFileSync } from "node:child_process";
import process from "node:process";
import { chromium } from "playwright-core";

export function launch() {
  const onPath = () => execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" });
  const executablePath = process.env.CHROMIUM ?? onPath().trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}
