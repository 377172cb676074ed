// What a reader sees and can do. The synthetic runs are rings that send 4 KiB to both neighbours
// in each step of 10 ms, in which one rank takes longer (5 ms, among 73).

import assert from "node:assert/strict";
import process from "node:process";
import { coloursIn, onDarkSystem, onPage, pointAt, pressIn, says, view } from "./browser.js";

/** @param {import("./browser.js").Tab} tab @param {string} selector */
async function showsMarkupAsText(tab, selector) {
  const text = await tab.locator(selector).first().textContent();
  assert.ok(text?.includes(`${process.env.MARKUP}`), `${selector}: ${text}`);
  assert.equal(await tab.locator("img").count(), 0);
  assert.equal(await tab.locator("script").count(), 2);
}

onPage("1", "panels without data say why", async (tab) => {
  await says(tab, "#overview p", /^1 rank on host node0/);
  await says(tab, "#culprits .absence", /one rank/);
  await says(tab, "#sections .absence", /No call passed a descriptor/);
  await says(tab, "#findings .absence", /No check found anything/);
  await pressIn(tab, "#matrix", ["+", "ArrowDown"]);
  await says(tab, "#matrix .readout", /ank 0 → rank 0: 80 KiB in 20 messages/);
});

onPage("73", "the slow rank comes first, and names stay text", async (tab) => {
  await says(tab, "#advice h3", /waited .* for rank 41$/);
  await says(tab, "#culprits tbody td", /^41$/);
  await says(tab, "#sizes tbody tr:last-child", /from 4 KiB\s+5,840\s+22\.8 MiB/);
  await pointAt(tab, "#ranks", 0.5, 0.5);
  for (const where of ["h1", "#overview p", "#regions td", "#ranks .readout", "#sites td"]) {
    await showsMarkupAsText(tab, where);
  }
  await pointAt(tab, "#matrix", 5.5 / 73, 4.5 / 73);
  await says(tab, "#matrix .readout", /ank 4 → rank 5: 160 KiB in 40 messages/);
  await pointAt(tab, "#timeline", 12.5 / 600, 41.5 / 73);
  await says(tab, "#timeline .readout", /Rank 41, .*: 1[45]\.\d ms outside MPI, before MPI_Irecv/);
  await pointAt(tab, "#timeline", 12.5 / 600, 3.5 / 73);
  await says(tab, "#timeline .readout", /Rank 3, .*: [45]\.\d+ ms in MPI_Allreduce/);
});

onPage("73", "everything works by keyboard", async (tab) => {
  const reached = new Set();
  // Past the last panel, Firefox moves the focus to its own toolbar.
  for (let presses = 0; presses < 80 && !reached.has("regions"); presses++) {
    await tab.keyboard.press("Tab");
    reached.add(await tab.evaluate(() => document.activeElement?.closest("section")?.id));
  }
  for (const id of ["advice", "timeline", "sites", "ranks", "flame", "matrix", "regions"]) {
    assert.ok(reached.has(id), id);
  }

  const whole = await view(tab, "#timeline");
  await pressIn(tab, "#timeline", ["+"]);
  const closer = await view(tab, "#timeline");
  assert.equal(closer.right - closer.left, whole.right / 2);
  await pressIn(tab, "#timeline", Array(3).fill("Shift+ArrowRight"));
  assert.ok((await view(tab, "#timeline")).left > closer.left);
  await pressIn(tab, "#timeline", ["0"]);
  assert.deepEqual(await view(tab, "#timeline"), whole);

  await says(tab, "#sites tbody tr", /MPI_Allreduce/);
  await tab.getByRole("button", { name: "Sent", exact: true }).press("Enter");
  await says(tab, "#sites tbody tr", /MPI_Isend/);
  await tab.locator("#sites .opener").first().press("Space");
  await says(tab, "#sites .details", /no line for this call.*5,840 calls on ranks 0-72/s);
  await tab.getByRole("searchbox").fill("waitall");
  assert.equal(await tab.locator("#sites tbody tr").count(), 1);

  await tab.locator(".flame button").first().focus();
  const keys = ["ArrowDown", "ArrowDown", "ArrowRight", "Enter", "ArrowDown"];
  for (const key of keys) await tab.keyboard.press(key);
  await says(tab, "#flame .readout", /^MPI_Waitall .* 2,920 calls$/);
  assert.equal(await tab.locator(".flame button").count(), 4);
});

onPage("73", "plots follow the theme, and the page fits a narrow window", async (tab) => {
  const [light, dark] = ["227,230,235,255", "43,50,61,255"];
  assert.ok((await coloursIn(tab, "#timeline")).includes(light));
  await onDarkSystem(tab, async (tab) => {
    await tab.waitForSelector("html.dark");
    const colours = await coloursIn(tab, "#timeline");
    assert.ok(colours.includes(dark) && !colours.includes(light));
    await tab.getByRole("button", { name: "Light theme" }).press("Enter");
    assert.ok((await coloursIn(tab, "#timeline")).includes(light));
  });

  await tab.setViewportSize({ width: 420, height: 800 });
  const widths = await tab.locator("html").evaluate((it) => [it.scrollWidth, it.clientWidth]);
  assert.ok(widths[0] === widths[1] && widths[1] <= 420, `${widths}`);
});

onPage("16384", "the reader can zoom in to single ranks", async (tab) => {
  await says(tab, "#advice h3", /for rank 9000$/);
  await pointAt(tab, "#matrix", 0.5, 0.5);
  await says(tab, "#matrix .readout", /anks \d+ to \d+ → ranks \d+ to \d+/);
  await pressIn(tab, "#matrix", [...Array(12).fill("+"), "ArrowRight"]);
  await says(tab, "#matrix .readout", /ank \d+ → rank \d+: /);

  await pointAt(tab, "#timeline", 0.2, 0.5);
  await tab.mouse.down();
  await pointAt(tab, "#timeline", 0.8, 0.6);
  await tab.mouse.up();
  const { top, bottom } = await view(tab, "#timeline");
  assert.ok(Math.abs(top - 8192) < 64 && Math.abs(bottom - 9830) < 64, `${top} ${bottom}`);
  await pressIn(tab, "#timeline", Array(8).fill("+"));
  const rows = await view(tab, "#timeline");
  assert.ok(rows.bottom - rows.top < 40);
});

onPage("crowded", "no site is out of reach", async (tab) => {
  await tab.getByRole("button", { name: "Show more (1,988 left)" }).click();
  assert.equal(await tab.locator("#sites tbody tr").count(), 60);
  await tab.getByRole("button", { name: /^2000 more/ }).click();
  await tab.getByRole("button", { name: /^1900 more/ }).click();
  await tab.getByRole("button", { name: /^1800 more: .* 414,000 calls/ }).waitFor();
  await pointAt(tab, "#timeline", 0.5, 0.5);
  await says(tab, "#timeline .readout", /about .* in MPI_Wtime/);
  await says(tab, "#timeline header", /Short calls are merged/);
});

onPage("halo", "a real run shows its source and its sections", async (tab) => {
  await tab.getByRole("searchbox").fill("sendrecv");
  await tab.locator("#sites .opener").first().click();
  await says(tab, "#sites .opener", /<img src=x>halo\.f90:\d+/);
  await showsMarkupAsText(tab, "#sites mark");
  await says(tab, "#sections figure", /u\(.*256 elements of 8 B, 4,112 B apart/s);
  await tab.getByRole("button", { name: "Show on the timeline" }).click();
  await says(tab, "#timeline .chip", /MPI_Sendrecv/);
});

onPage("redacted", "the numbers stay and the source goes", async (tab) => {
  await tab.locator("#sites .opener").first().click();
  await says(tab, "#sites .details", /redacted/);
  await says(tab, "#sections figure", /256 elements of 8 B/);
});

onPage("totals", "wrong data comes first, and sections are drawn as they lie", async (tab) => {
  await says(tab, "#advice .badge", /section-mistransfer/);
  await says(tab, "#finding-0", /grid\(1:8:2, :\).*\^\^\^/s);
  await says(tab, "#timeline .absence", /--max-size 0/);
  await says(tab, "#overview dl", /Waiting\s+unknown/);
  const pictures = await tab
    .locator(".memory")
    .evaluateAll((all) =>
      all.map((one) =>
        [...one.children]
          .map((cell) => ({ used: "#", wrong: "X" })[cell.className] ?? ".")
          .join(""),
      ),
    );
  const shapes = ["######......".repeat(4), "####".repeat(3) + "....".repeat(5)];
  assert.deepEqual(pictures.map((it) => it.replace("X", "#")).sort(), shapes.sort());
  assert.equal(pictures[0].split("X").length, 2);
  await says(tab, "#sections pre", /^copy = grid\(1:8:2, :\).*call MPI_/s);
});

onPage("73", "a card opens its row, and a culprit accounts for its time", async (tab) => {
  await tab.locator("#advice h3 a").first().click();
  await says(tab, "#culprits .details", /9\d%: between MPI_Allreduce .* and MPI_Irecv/);
  assert.equal(await tab.evaluate(() => document.activeElement?.textContent), "41");
});

onPage("73", "sorting, the filter and open rows survive each other", async (tab) => {
  const opener = (/** @type {string} */ text) => tab.locator("#sites tbody tr", { hasText: text });
  await opener("MPI_Waitall").locator(".opener").click();
  await tab.locator("#sites").getByRole("button", { name: "Sent", exact: true }).click();
  await tab.getByRole("searchbox").fill("  mpi_ ");
  await says(tab, "#sites tbody tr", /MPI_Isend/);
  await says(tab, "#sites tr:has([aria-expanded=true])", /MPI_Waitall/);
  assert.equal(await tab.locator("#sites .details").count(), 1);
});

onPage("73", "a drag can be cancelled, and a sideways one keeps all ranks", async (tab) => {
  const whole = await view(tab, "#timeline");
  for (const isCancelled of [true, false]) {
    await pointAt(tab, "#timeline", 0.2, 0.5);
    await tab.mouse.down();
    await pointAt(tab, "#timeline", 0.6, 0.55);
    if (isCancelled) await tab.keyboard.press("Escape");
    await tab.mouse.up();
    const { left, top, bottom } = await view(tab, "#timeline");
    assert.deepEqual([left > 0, top, bottom], [!isCancelled, whole.top, whole.bottom]);
  }
});

onPage("73", "keys go from one highlighted call to the next", async (tab) => {
  await tab.locator("#sites tbody tr", { hasText: "MPI_Isend" }).locator(".opener").first().click();
  await tab.getByRole("button", { name: "Show on the timeline" }).click();
  const after = async (/** @type {string} */ key) => {
    await pressIn(tab, "#timeline", [key]);
    return tab.locator("#timeline .readout").innerText();
  };
  const first = await after("n");
  assert.match(first, /in MPI_Isend/);
  assert.notEqual(await after("n"), first);
  assert.equal(await after("p"), first);
});

onPage("halo", "the theme survives a reload, and only plots are wider than 700 px", async (tab) => {
  await tab.getByRole("button", { name: "Dark theme" }).click();
  await tab.locator("nav a", { hasText: "Sites" }).click();
  await tab.reload();
  assert.equal(await tab.locator("html.dark").count(), 1);
  await tab.setViewportSize({ width: 700, height: 900 });
  await tab.locator("#sites .opener").first().click();
  const scrolling = await tab.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll("nav *, main *")]
      .filter((it) => it === document.documentElement || getComputedStyle(it).overflowX === "auto")
      .filter((it) => it.scrollWidth > it.clientWidth + 1)
      .map((it) => `${it.tagName} ${it.closest("section")?.id}`),
  );
  assert.deepEqual(scrolling, []);
});
