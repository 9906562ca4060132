// Each state has a shape as well as a colour, drawn in a box of 12 by 12.

import { element } from "./elements.js";

// By the server's letter, the worst first. U is the page's own.
export const STATES = {
  D: { name: "Drifted", path: "M6 0 12 6 6 12 0 6z" },
  S: { name: "Suspect", path: "M6 .5 12 11.5H0z" },
  X: { name: "Refused", path: "M2.4.5 6 4.1 9.6.5l1.9 1.9L7.9 6l3.6 3.6-1.9 1.9L6 7.9l-3.6 3.6L.5 9.6 4.1 6 .5 2.4z" },
  P: { name: "Pending", path: "M6 1a5 5 0 1 0 .01 0zM6 2.8a3.2 3.2 0 1 1-.01 0z" },
  U: { name: "Unavailable", path: "M1.5 1.5h3.4v9H1.5zM7.1 1.5h3.4v9H7.1z" }, // Ready, but with a caveat
  R: { name: "Ready", path: "M6 1.5a4.5 4.5 0 1 0 .01 0z" },
  ".": { name: "No pool", path: "M2 5h8v2H2z" },
};

const LIKE = { Pass: "R", Fail: "X", Unknown: "P", Skipped: ".", NotMember: ".", Frozen: "P" };
const SVG = "http://www.w3.org/2000/svg";

export const tone = (letter) => STATES[letter].name.toLowerCase().replace(" ", "-");

export function shape(letter) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", "0 0 12 12");
  svg.setAttribute("class", `shape ${tone(letter)}`);
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", STATES[letter].path);
  svg.append(path);
  return svg;
}

// A state or a check's status: its shape, and its word.
export function badge(word) {
  const letter = LIKE[word] ?? Object.keys(STATES).find((each) => STATES[each].name === word);
  return element("span", { class: "badge" }, letter && shape(letter), word);
}
