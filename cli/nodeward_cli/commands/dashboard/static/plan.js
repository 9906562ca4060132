// The tables of `nodeward plan`.

import { byId, clock, countOf, element, fill, quiet, table } from "./elements.js";
import { badge } from "./states.js";

// `plan` is null while it is being worked out.
export function drawPlan(plan, title) {
  const result = byId("plan-result");
  const heading = element("h3", {}, title, plan && element("span", { class: "quiet" }, `as of ${clock(Date.now())}`));
  if (!plan) return fill(result, heading, quiet("Working it out…"));
  if (plan.error) return fill(result, heading, element("p", { class: "note" }, plan.error));
  fill(
    result,
    heading,
    element("p", { class: "headline" }, plan.headline),
    plan.sections.map(section),
    plan.notes.map((note) => element("p", { class: "note" }, note)),
  );
}

function section({ title, header, rows, names, shown }) {
  const cells = (row, index) =>
    row.map((cell, column) => {
      if (column === 0 && names[index]?.length > 1 && cell !== names[index].join(", ")) return folded(cell, () => names[index].join(", "));
      return header[column] === "STATE" ? badge(cell) : cell;
    });
  const rest = () => table(header, rows.map(cells).slice(shown));
  return [
    element("h3", {}, title),
    table(header, rows.slice(0, shown).map(cells)),
    rows.length > shown && folded(`and ${countOf(rows.length - shown, "more row")}`, rest),
  ];
}

// The content is made only when it is first unfolded, because it can name thousands of pods.
function folded(summary, content) {
  const made = element("details", {}, element("summary", {}, summary));
  made.addEventListener("toggle", () => made.append(content()), { once: true });
  return made;
}
