// Draws each strided section within the memory of its array.
//
// A descriptor gives extents and strides, but not the array's own bounds. So memory is folded into
// columns, as Fortran lays out a matrix, at the stride from one column of the section to the next.

import { absence, element, inBatches, legend, panel } from "./dom.js";
import { bytes, count, percent } from "./format.js";
import { siteName } from "./source.js";

/** @param {Page} page */
export function sectionsPanel(page) {
  /** @type {Map<string, {place: string, section: Section}>} */
  const distinct = new Map();
  for (const site of page.sites) {
    for (const section of site.sections) {
      const place = siteName(page, site);
      const key = JSON.stringify([place, { ...section, bytes: 0 }]);
      const moved = section.bytes + (distinct.get(key)?.section.bytes ?? 0);
      distinct.set(key, { place, section: { ...section, bytes: moved } });
    }
  }
  if (distinct.size === 0) {
    const why = page.sites.some((site) => site.binding.endsWith("ts"))
      ? "Every buffer that came with a descriptor was contiguous."
      : "No call passed a descriptor, so shapes are unknown. Only Fortran's set B bindings do.";
    return panel("sections", "Strided sections", "", absence(why));
  }
  const cards = element("div", { class: "cards" });
  const all = [...distinct.values()].sort(
    ({ section: a }, { section: b }) => Number(!a.fault) - Number(!b.fault) || b.bytes - a.bytes,
  );
  const more = inBatches(cards, all, 4, ({ place, section }) => sectionCard(place, section));
  const lead =
    "Memory runs down each column, then on to the next. Each picture begins at the section's " +
    "lowest address; dots stand for what is left out.";
  const key = legend([
    ["transfer", "In the section"],
    ["outside", "Rest of the array"],
  ]);
  if (all[0].section.fault) key.append(...legend([["error", "First to go wrong"]]).children);
  const tools = element("div", { class: "tools" }, key);
  return panel("sections", "Strided sections", lead, tools, cards, more);
}

/** @param {string} place @param {Section} section */
function sectionCard(place, section) {
  const { name, elementBytes, extents, byteStrides } = section;
  const dimensions = extents
    .map((extent, index) => ({ extent, stride: Math.abs(byteStrides[index]) }))
    .filter(({ extent, stride }) => extent > 1 && stride > 0)
    .sort((a, b) => a.stride - b.stride);
  const spanned = dimensions.reduce((to, d) => to + (d.extent - 1) * d.stride, elementBytes);
  const held = dimensions.reduce((product, d) => product * d.extent, elementBytes);
  const shape = `${extents.map(count).join(" × ")} elements of ${bytes(elementBytes)}`;
  const strides = `${byteStrides.map(count).join(" and ")} B apart`;
  const density = `It fills ${percent(held, spanned)} of the ${bytes(spanned)} that it spans.`;
  const text = `${shape}, ${strides}. ${density} ${bytes(section.bytes)} sent plus received.`;
  const title = element("h3", {}, element("code", {}, name));
  const caption = element("figcaption", {}, title, element("small", {}, place));
  const picture = sectionPicture(dimensions, elementBytes || 1, spanned, wrongOffset(section));
  const fault = section.fault && [
    element("p", { class: "remedy" }, "The library fails on this section. Write instead:"),
    element("pre", { tabindex: "0" }, section.fault.instead),
  ];
  return element("figure", { class: "card" }, caption, picture, element("p", {}, text), fault);
}

/** The bytes from the lowest address to the first element that goes wrong. @param {Section} section */
function wrongOffset({ fault, extents, byteStrides }) {
  let rest = fault?.element ?? null;
  if (rest === null) return null;
  let offset = 0;
  for (const [at, extent] of extents.entries()) {
    const [index, stride] = [rest % extent, byteStrides[at]];
    offset += Math.abs(stride) * (stride < 0 ? extent - 1 - index : index);
    rest = Math.floor(rest / extent);
  }
  return offset;
}

/**
 * @param {{extent: number, stride: number}[]} dimensions @param {number} size @param {number} spanned
 * @param {number | null} wrong
 */
function sectionPicture(dimensions, size, spanned, wrong) {
  const [inner = { extent: 1, stride: size }, next, outer] = dimensions;
  const pitch = (next ?? inner).stride;
  /** @param {number} offset */
  const isInSection = (offset) => {
    let rest = offset;
    for (const { extent, stride } of [...dimensions].reverse()) {
      rest -= Math.min(Math.floor(rest / stride), extent - 1) * stride;
    }
    return rest < size;
  };
  const lastRow = next ? ((inner.extent - 1) * inner.stride) / size : 0;
  const [wrongRow, wrongColumn] =
    wrong === null ? [-2, -2] : [Math.floor((wrong % pitch) / size), Math.floor(wrong / pitch)];
  const rows = sampleIndices(Math.ceil(pitch / size), 6, [lastRow, wrongRow]);
  const planeEdges = outer ? [next.extent - 1, outer.stride / pitch] : [];
  const columns = sampleIndices(Math.ceil(spanned / pitch), outer ? 6 : 14, [
    ...planeEdges,
    wrongColumn,
  ]);
  const cells = rows.flatMap((row) =>
    columns.map((column) => {
      if (row === null || column === null) return element("i", { class: "skipped" });
      if (row === wrongRow && column === wrongColumn) return element("i", { class: "wrong" });
      return element("i", { class: isInSection(column * pitch + row * size) ? "used" : "unused" });
    }),
  );
  const style = `grid-template-columns: repeat(${columns.length}, minmax(0, 14px))`;
  const label = "The section within its array";
  return element("div", { class: "memory", role: "img", "aria-label": label, style }, cells);
}

/**
 * The first indices, the last, and those around each edge, with null for each stretch between.
 * @param {number} length @param {number} first @param {number[]} edges
 */
function sampleIndices(length, first, edges) {
  const leading = Array.from({ length: length <= first + 6 ? length : first }, (_, index) => index);
  const around = [...edges, length - 1].flatMap((edge) =>
    [-1, 0, 1].map((by) => Math.round(edge) + by),
  );
  const kept = [...new Set([...leading, ...around])].filter(
    (index) => index >= 0 && index < length,
  );
  kept.sort((a, b) => a - b);
  return kept.flatMap((index, at) =>
    at > 0 && index > kept[at - 1] + 1 ? [null, index] : [index],
  );
}
