// Shows the age of what is on the page, and greys the page once that is no longer live.

import { byId, element, fill } from "./elements.js";

const OLD_AFTER = 6; // seconds

let answeredAt = null; // when the dashboard last answered
let liveAt = null; // when it last answered with a current copy of the cluster
let problems = [];
let notes = [];
let shown = "";

// `found` says why the data may be old, and `others` are alerts of any other kind.
export function heard(found = problems, others = notes) {
  [problems, notes, answeredAt] = [found, others, Date.now()];
  if (!problems.length) liveAt = answeredAt;
  draw();
}

const secondsSince = (moment) => Math.round((Date.now() - moment) / 1000);
const span = (seconds) => (seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`);

function draw() {
  if (answeredAt === null) return;
  const silent = secondsSince(answeredAt) >= OLD_AFTER;
  const old = silent || problems.length > 0;
  document.body.classList.toggle("old", old);
  byId("age").textContent = !old ? "Live" : liveAt ? `Not live for ${span(secondsSince(liveAt))}` : "Not live";
  const alerts = [...(silent ? ["The dashboard is not answering, so this is out of date."] : problems), ...notes];
  // A screen reader speaks each change to the alerts, so they are left alone while they stay the same.
  if (alerts.join() === shown) return;
  shown = alerts.join();
  fill(byId("alerts"), alerts.map((text) => element("p", { class: "note" }, text)));
}

setInterval(draw, 1000);
