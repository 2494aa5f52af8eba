// Small helpers. Text from a trace reaches the document only through `make` and `textContent`, so it
// can never become markup.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`the page has no ${id}`);
  return /** @type {T} */ (element);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | number | boolean>} attributes False leaves one out.
 * @param {...(Node | string)} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (value !== false) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * A Graphviz drawing, which shrinks to fit its box.
 * @param {string} text
 */
export function parseDrawing(text) {
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  svg.style.maxWidth = svg.getAttribute("width") ?? "";
  svg.removeAttribute("width");
  svg.removeAttribute("height");
  for (const title of svg.querySelectorAll("title")) title.remove();
  return svg;
}

/**
 * Calls `action` with a data attribute of whatever was clicked inside `parent`.
 * @param {HTMLElement} parent
 * @param {string} name
 * @param {(value: number) => void} action
 */
export function onPick(parent, name, action) {
  parent.addEventListener("click", (event) => {
    const picked = event.target instanceof Element && event.target.closest(`[data-${name}]`);
    if (!picked || event.ctrlKey || event.metaKey) return;
    if (picked instanceof HTMLAnchorElement) event.preventDefault();
    action(Number(picked.getAttribute(`data-${name}`)));
  });
}

/**
 * Keeps up with an element's width. Asking the element each time would lay the whole page out.
 * @param {HTMLElement} element
 * @param {() => void} changed
 */
export function trackWidth(element, changed) {
  const tracked = { width: element.clientWidth };
  new ResizeObserver(() => {
    if (tracked.width === element.clientWidth) return;
    tracked.width = element.clientWidth;
    requestAnimationFrame(changed);
  }).observe(element);
  return tracked;
}

/**
 * The first place in a sorted array whose value is over `value`.
 * @param {ArrayLike<number>} sorted
 * @param {number} value
 */
export function placeAfter(sorted, value, low = 0, high = sorted.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @type {(count: number) => number[]} */
export const upTo = (count) => Array.from({ length: count }, (_, i) => i);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {number} ns
 * @param {number} grain The smallest difference that must show, in nanoseconds.
 */
export function timeText(ns, grain = ns / 100) {
  const power = clamp(Math.floor(Math.log10(Math.max(ns, 1)) / 3), 0, 3);
  const unit = 1000 ** power;
  const decimals = clamp(Math.ceil(Math.log10(unit / Math.max(grain, 1))), 0, 9);
  return `${Number((ns / unit).toFixed(decimals))} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * Reads "0,2-5" as a flag for each rank. Nothing typed gives null, and a mistake undefined.
 * @param {string} text
 * @param {number} ranks
 */
export function parseRanks(text, ranks) {
  if (!text.trim()) return null;
  const chosen = new Uint8Array(ranks);
  for (const item of text.split(",")) {
    const [, first, last = first] = /^\s*(\d+)(?:-(\d+))?\s*$/.exec(item) ?? [];
    if (!(Number(first) <= Number(last) && Number(last) < ranks)) return undefined;
    chosen.fill(1, Number(first), Number(last) + 1);
  }
  return chosen;
}
