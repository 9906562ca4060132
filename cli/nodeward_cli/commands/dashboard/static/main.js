// Asks the server, and hands each answer to the part of the page that draws it.

import { byId, element, fill } from "./elements.js";
import { drawMap } from "./map.js";
import { drawNode } from "./node.js";
import { drawPending } from "./pending.js";
import { drawPlan } from "./plan.js";

const EVERY = 2000;
const GONE = 'The dashboard has stopped, so this is out of date. Run "nodeward dashboard" again.';

let fleet = null;
let plans = 0;
const tags = new Map();
const view = {
  search: "",
  only: "",
  node: "",
  choose: (name) => (location.hash = name),
  showOnly: (letter) => Object.assign(view, { only: letter }) && redraw(),
  planRemoval: (pool) => showPlan(`api/plan?delete=${encodeURIComponent(pool)}`, ""),
};

// null where the answer is the one that is already drawn.
async function ask(path, options = {}) {
  const headers = tags.has(path) && !options.method ? { "If-None-Match": tags.get(path) } : {};
  try {
    const response = await fetch(path, { headers, ...options });
    if (response.status === 304) return null;
    tags.set(path, response.headers.get("ETag") ?? "");
    return await response.json().catch(() => ({ error: `The dashboard answered ${response.status}.` }));
  } catch {
    tags.delete(path);
    return { error: GONE };
  }
}

function redraw() {
  if (fleet) drawMap(fleet, view);
}

async function refreshFleet() {
  const answer = await ask("api/fleet");
  if (!answer) return;
  const alerts = answer.error ? [answer.error] : answer.problems.map((problem) => `This may be out of date: ${problem}`);
  if (answer.operatorRunning === false) alerts.push("No operator is running. The map shows what one would decide.");
  fill(byId("alerts"), alerts.map((text) => element("p", { class: "note" }, text)));
  if (answer.error) return;
  fleet = answer;
  byId("server").textContent = fleet.server;
  redraw();
}

const nodePath = (name) => `api/nodes/${encodeURIComponent(name)}`;

async function refreshNode() {
  const name = view.node;
  const account = name && (await ask(nodePath(name)));
  if (account && name === view.node) drawNode(name, account, closeNode);
}

async function refreshPending() {
  const pending = await ask("api/pending");
  if (pending) drawPending(pending);
}

function closeNode() {
  history.pushState(null, "", location.pathname);
  openNode();
}

function openNode() {
  view.node = location.hash.slice(1);
  tags.delete(nodePath(view.node));
  byId("node").hidden = !view.node;
  fill(byId("node"), element("h2", {}, view.node));
  redraw();
  refreshNode();
}

async function showPlan(path, body) {
  const mine = ++plans;
  drawPlan(null);
  byId("plan").scrollIntoView({ block: "nearest" });
  const plan = await ask(path, { method: "POST", body });
  if (mine !== plans) return;
  drawPlan(plan);
  byId("plan").scrollIntoView({ block: "nearest" });
}

async function keepFresh(refresh) {
  for (;;) {
    if (!document.hidden) await refresh();
    await new Promise((resolve) => setTimeout(resolve, EVERY));
  }
}

byId("search").addEventListener("input", ({ target }) => {
  view.search = target.value.trim().toLowerCase();
  redraw();
});
byId("plan-form").addEventListener("submit", (event) => {
  event.preventDefault();
  showPlan("api/plan", byId("plan-text").value);
});
for (const button of document.querySelectorAll("[data-goto]")) {
  button.addEventListener("click", () => byId(button.dataset.goto).scrollIntoView());
}
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && view.node) closeNode();
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    byId("search").focus();
  }
});
window.addEventListener("hashchange", openNode);
window.addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

openNode();
[refreshFleet, refreshNode, refreshPending].forEach(keepFresh);
