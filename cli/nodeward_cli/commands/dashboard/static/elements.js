// Builds the page's elements. Text from the cluster only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

const content = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...content(children));
  return made;
}

// Keeps the keyboard's place, which a live update would otherwise lose.
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...content(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export function table(header, rows) {
  const row = (tag) => (cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element(
    "table",
    {},
    header.length > 0 && element("thead", {}, row("th")(header)),
    element("tbody", {}, rows.map(row("td"))),
  );
}

export const quiet = (...text) => element("p", { class: "quiet" }, text);
export const number = (count) => count.toLocaleString("en");
export const countOf = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// In UTC, like the times inside the operator's messages.
const CLOCK = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZone: "UTC" };
export const clock = (time) => `${new Date(time).toLocaleString("en", CLOCK)} UTC`;
