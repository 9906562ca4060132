// Faults and GPU-hours lost on each day, and the nodes that cost most.

import { byId, countOf, element, fill, number, quiet, table } from "./elements.js";

const hours = (amount) => number(Math.round(amount * 10) / 10);

function span(seconds) {
  if (seconds === null) return "-";
  if (seconds < 3600) return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
  return `${hours(seconds / 3600)} h`;
}

export function drawHistory(history, choose) {
  const view = byId("history-view");
  if (history.error) return fill(view, element("p", { class: "note" }, history.error));
  const { totals, days, nodes } = history;
  if (!totals.incidents) return fill(view, quiet("No node has had an incident."));
  const rows = nodes.map(({ node, totals: its }) => [
    element("button", { type: "button", class: "link", "data-key": `history ${node}`, click: () => choose(node) }, node),
    number(its.faults),
    hours(its.gpuHours),
    hours(its.workGpuHours),
    number(its.planned + its.holds),
    span(its.medianRepair),
  ]);
  fill(
    view,
    quiet(`${countOf(totals.faults, "fault")} on ${countOf(totals.nodes, "node")}, and ${countOf(totals.evicted, "pod")} evicted`),
    element(
      "div",
      { class: "charts" },
      chart("Faults", days, "faults", totals.faults),
      chart("GPU-hours lost", days, "gpuHours", totals.gpuHours),
    ),
    table(["NODE", "FAULTS", "IDLE GPU-HOURS", "GPU-HOURS OF WORK", "PLANNED", "MEDIAN REPAIR"], rows),
  );
}

function chart(title, days, key, total) {
  const most = Math.max(...days.map((day) => day[key]));
  const bars = days.map((day) => {
    const bar = element("i", {});
    bar.style.height = day[key] ? `max(2px, ${(100 * day[key]) / most}%)` : "0";
    return element("span", { title: `${day.day}: ${hours(day[key])}` }, bar);
  });
  const spoken = days.filter((day) => day[key]).map((day) => `${day.day}: ${hours(day[key])}`);
  return element(
    "figure",
    { class: key },
    element("figcaption", {}, element("b", {}, `${title}: ${hours(total)}`), element("span", { class: "quiet" }, `at most ${hours(most)} a day`)),
    element("div", { class: "bars", role: "img", "aria-label": `${title} by day. ${spoken.join("; ")}` }, bars),
    element("div", { class: "axis quiet" }, element("span", {}, days[0].day), element("span", {}, days.at(-1).day)),
  );
}
