// The tables of `nodeward plan`.

import { byId, countOf, element, fill, quiet, table } from "./elements.js";
import { badge } from "./states.js";

export function drawPlan(plan) {
  const result = byId("plan-result");
  if (!plan) return fill(result, quiet("Working it out…"));
  if (plan.error) return fill(result, element("p", { class: "note" }, plan.error));
  fill(
    result,
    element("p", { class: "headline" }, plan.headline),
    plan.sections.map(({ title, header, rows, leftOut }) => [
      element("h3", {}, title),
      table(header, rows.map((row) => row.map((cell, column) => (header[column] === "STATE" ? badge(cell) : cell)))),
      leftOut > 0 && quiet(`and ${countOf(leftOut, "more row")}; "nodeward plan --all" shows them`),
    ]),
    plan.notes.map((note) => element("p", { class: "note" }, note)),
  );
}
