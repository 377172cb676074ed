// Prints a page's size, and how long it takes to draw itself and to zoom: node measure.js PAGE

import { statSync } from "node:fs";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { launch } from "./launch.js";

const [path] = process.argv.slice(2);
const browser = await launch();
const tab = await browser.newPage();
const session = await tab.context().newCDPSession(tab);
await session.send("Performance.enable", { timeDomain: "threadTicks" });
const opened = performance.now();
await tab.goto(pathToFileURL(path).href);
await tab.waitForFunction(() => !document.querySelector(".plot:not([data-view])"));
const drawn = performance.now();
await tab.locator("[role=application]").first().press("+");
const [draw, zoom] = [drawn - opened, performance.now() - drawn].map(Math.round);
console.log(
  `${(statSync(path).size / 1e6).toFixed(1)} MB, drawn in ${draw} ms, zoomed in ${zoom} ms`,
);
const { metrics } = await session.send("Performance.getMetrics");
const busy = metrics.find(({ name }) => name === "TaskDuration")?.value;
console.log(`${busy?.toFixed(2)} s of processor time on the page's thread`);
await browser.close();
