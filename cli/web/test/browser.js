// Opens the pages that fortran-tests/tests/html.rs has made.

import assert from "node:assert/strict";
import process from "node:process";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { isFirefox, launch } from "./launch.js";

/** @typedef {import("playwright-core").Page} Tab */

const { PAGES, MPILENS_TEST_PAGES } = process.env;
const browser = await launch();
after(() => browser.close());

/**
 * A test of one page, which must also raise no error and ask for no other file.
 * @param {string} name @param {string} claim @param {(tab: Tab) => Promise<void>} check
 */
export function onPage(name, claim, check) {
  test(`${name}: ${claim}`, async () => {
    const tab = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true });
    tab.setDefaultTimeout(60_000);
    const address = pathToFileURL(`${PAGES}/${name}.html`).href;
    /** @type {string[]} */
    const errors = [];
    tab.on("pageerror", (error) => errors.push(`${error.stack}`));
    tab.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    tab.on("request", (request) => request.url() === address || errors.push(request.url()));
    await tab.goto(address);
    assert.deepEqual(errors, []);
    await tab.waitForSelector("#ranks [data-view]");
    if (MPILENS_TEST_PAGES) await tab.screenshot({ path: `${PAGES}/${name}.png`, fullPage: true });
    await check(tab);
    assert.deepEqual(errors, []);
    await tab.close();
  });
}

/**
 * Checks the tab's page on a system with a dark theme. Firefox's driver cannot change that while
 * the browser runs, so another is started.
 * @param {Tab} tab @param {(tab: Tab) => Promise<void>} check
 */
export async function onDarkSystem(tab, check) {
  if (!isFirefox) return tab.emulateMedia({ colorScheme: "dark" }).then(() => check(tab));
  const dark = await launch({ "ui.systemUsesDarkTheme": 1 });
  try {
    const other = await dark.newPage();
    await other.goto(tab.url());
    await other.waitForSelector("#timeline [data-view]");
    await check(other);
  } finally {
    await dark.close();
  }
}

/** @param {Tab} tab @param {string} selector @param {RegExp} expected */
export async function says(tab, selector, expected) {
  assert.match(await tab.locator(selector).first().innerText(), expected);
}

/** The range of a plot that is in view. @param {Tab} tab @param {string} panel */
export async function view(tab, panel) {
  const text = await tab.locator(`${panel} .plot`).getAttribute("data-view");
  const [left, right, top, bottom] = `${text}`.split(" ").map(Number);
  return { left, right, top, bottom };
}

/** Presses keys in a plot. @param {Tab} tab @param {string} panel @param {string[]} keys */
export async function pressIn(tab, panel, keys) {
  await tab.locator(`${panel} [role=application]`).focus();
  for (const key of keys) await tab.keyboard.press(key);
}

/** Moves the pointer to a share of a plot's width and height.
 * @param {Tab} tab @param {string} panel @param {number} across @param {number} down */
export async function pointAt(tab, panel, across, down) {
  const area = tab.locator(`${panel} [role=application]`);
  await area.scrollIntoViewIfNeeded();
  const box = await area.boundingBox();
  assert.ok(box);
  await tab.mouse.move(box.x + across * box.width, box.y + down * box.height);
}

/** The distinct colours of a plot, as `r,g,b,a`. @param {Tab} tab @param {string} panel */
export function coloursIn(tab, panel) {
  return tab.locator(`${panel} canvas`).evaluate((/** @type {HTMLCanvasElement} */ canvas) => {
    const image = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Set(new Uint32Array(image?.data.buffer ?? new ArrayBuffer(0)));
    return [...pixels].map((pixel) => new Uint8Array(Uint32Array.of(pixel).buffer).join());
  });
}
