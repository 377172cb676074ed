// Builds the page's elements. Strings only ever become text nodes, so no name can become markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Child | Child[])} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

/** @param {Child | Child[]} label @param {() => void} act @param {Record<string, string>} attributes */
export function button(label, act, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

/** @param {string} id @param {string} title @param {string} lead @param {...(Child | Child[])} body */
export function panel(id, title, lead, ...body) {
  const heading = element("h2", { id: `${id}-title` }, title);
  const head = element("header", {}, heading, element("p", {}, lead));
  return element("section", { id, class: "panel", "aria-labelledby": heading.id }, head, ...body);
}

/** Stands in for data that is not there. @param {string} why */
export function absence(why) {
  return element("p", { class: "absence" }, why);
}

/** Buttons of which one is pressed. @param {string[]} labels @param {(index: number) => void} choose */
export function choice(labels, choose) {
  const buttons = labels.map((label, index) => {
    const press = () => {
      for (const other of buttons)
        other.setAttribute("aria-pressed", `${other === buttons[index]}`);
      choose(index);
    };
    return button(label, press, { "aria-pressed": `${index === 0}` });
  });
  return element("div", { class: "choice", role: "group" }, buttons);
}

/** @param {string} colour The name of a colour in page.css. */
export function swatch(colour) {
  return element("span", {
    class: `swatch ${colour}`,
    style: `background-color: var(--${colour})`,
  });
}

/** @param {[colour: string, label: string][]} entries */
export function legend(entries) {
  const items = entries.map(([colour, label]) => element("li", {}, swatch(colour), label));
  return element("ul", { class: "legend" }, items);
}

/** @param {[colour: string, share: number][]} parts Shares of the full width. */
export function bar(parts) {
  const pieces = parts.map(([colour, share]) => {
    const piece = swatch(colour);
    piece.style.width = `${100 * (share || 0)}%`;
    return piece;
  });
  return element("span", { class: "bar", "aria-hidden": "true" }, pieces);
}

/**
 * Shows the first items of a list in `holder`, and returns a button that shows more.
 * @template T
 * @param {HTMLElement} holder @param {T[]} items @param {number} first
 * @param {(item: T) => HTMLElement} show
 */
export function inBatches(holder, items, first, show) {
  let shown = 0;
  /** @param {number} count */
  const add = (count) => {
    const batch = items.slice(shown, shown + count).map(show);
    holder.append(...batch);
    shown += batch.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    more.hidden = shown === items.length;
    return batch;
  };
  // The button may be hidden afterwards, which would drop the focus.
  const next = () => {
    const [item] = add(4 * first);
    const control = item.querySelector("button, summary");
    if (!control) item.tabIndex = -1;
    (control instanceof HTMLElement ? control : item).focus({ preventScroll: true });
  };
  const more = button("", next, { class: "more" });
  holder.replaceChildren();
  add(first);
  return more;
}

/** Asks the panel that holds a row such as `site-3` to open it. @param {string} target */
export function reveal(target) {
  const [kind, number] = target.split("-");
  dispatchEvent(new CustomEvent(`reveal-${kind}`, { detail: Number(number) }));
}

/** @param {string} kind @param {(number: number) => void} open */
export function onReveal(kind, open) {
  addEventListener(`reveal-${kind}`, (event) => event instanceof CustomEvent && open(event.detail));
}
