// Pods that have no node.

import { byId, element, fill, number, quiet, table } from "./elements.js";

export function drawPending(pending) {
  byId("pending-count").textContent = pending.count ? number(pending.count) : "";
  if (pending.error) return fill(byId("pending-list"), element("p", { class: "note" }, pending.error));
  const rows = pending.groups.map((group) => [
    [
      group.pods.map((pod) => element("div", {}, element("code", {}, pod))),
      group.count > group.pods.length && quiet(`and ${number(group.count - group.pods.length)} more`),
    ],
    [
      element("b", {}, group.headline),
      element("ul", {}, group.reasons.map((reason) => element("li", {}, reason))),
      group.moreReasons > 0 && quiet(`and ${group.moreReasons} more; "nodeward why ${group.pods[0]}" shows all`),
      group.unmodelled.length > 0 && quiet(`Not modelled: ${group.unmodelled.join("; ")}`),
    ],
  ]);
  fill(
    byId("pending-list"),
    rows.length ? table([], rows) : quiet("Every pod has a node."),
    pending.others.length > 0 && quiet(`Run "nodeward why" for the others: ${pending.others.join(", ")}`),
  );
}
