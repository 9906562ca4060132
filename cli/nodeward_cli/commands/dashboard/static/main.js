// Asks the server, and hands each answer to the part of the page that draws it.

import { byId } from "./elements.js";
import { heard } from "./freshness.js";
import { drawHistory } from "./history.js";
import { drawMap, withCaveats } from "./map.js";
import { drawNode } from "./node.js";
import { drawPending } from "./pending.js";
import { drawPlan } from "./plan.js";

const EVERY = 2000;
const GIVE_UP_AFTER = 120_000; // so that one request that hangs does not end the refreshing
const GONE = 'The dashboard has stopped, so this is out of date. Run "nodeward dashboard" again.';

let fleet = null;
let plans = 0;
let opener = null; // the data-key of the tile that opened the node
const tags = new Map();
const view = {
  search: "",
  only: "",
  node: "",
  choose: (name) => (location.hash = name),
  showOnly: (letter) => Object.assign(view, { only: letter }) && redraw(),
  planRemoval: (pool) => showPlan(`api/plan?delete=${encodeURIComponent(pool)}`, "", `Removing pool ${pool}`),
};

// null where the answer is the one that is already drawn.
async function ask(path, options = {}) {
  const headers = tags.has(path) && !options.method ? { "If-None-Match": tags.get(path) } : {};
  try {
    const response = await fetch(path, { headers, signal: AbortSignal.timeout(GIVE_UP_AFTER), ...options });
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
  if (!answer) return heard();
  if (answer.error) return heard([answer.error]);
  heard(
    answer.problems.map((problem) => `This may be out of date: ${problem}`),
    [
      answer.operatorRunning === false && "No operator is running. The map shows what one would decide, and the waits may be stale.",
      answer.operatorTrouble && `The operator is failing to act: ${answer.operatorTrouble}`,
    ].filter(Boolean),
  );
  fleet = withCaveats(answer);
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

async function refreshHistory() {
  const past = await ask("api/history");
  if (past) drawHistory(past, view.choose);
}

function closeNode() {
  history.pushState(null, "", location.pathname);
  openNode();
}

// Node names are in lower case, however a link spells them.
const nodeInAddress = () => location.hash.slice(1).toLowerCase();

function openNode() {
  const [panel, wasOpen] = [byId("node"), Boolean(view.node)];
  if (!panel.contains(document.activeElement)) opener = document.activeElement?.dataset.key;
  view.node = nodeInAddress();
  tags.delete(nodePath(view.node));
  panel.hidden = !view.node;
  drawNode(view.node, null, closeNode);
  redraw();
  refreshNode();
  if (view.node) panel.focus({ preventScroll: true });
  else if (wasOpen) focusOpener();
}

function focusOpener() {
  const tile = opener && document.querySelector(`[data-key="${CSS.escape(opener)}"]`);
  (tile || byId("search")).focus({ preventScroll: true });
}

function openFirstMatch() {
  const named = fleet?.nodes.find((name) => name === view.search);
  const first = named ?? byId("map").querySelector(".tile")?.dataset.node ?? fleet?.nodes.find((name) => name.includes(view.search));
  if (view.search && first) view.choose(first);
}

async function showPlan(path, body, title) {
  const mine = ++plans;
  drawPlan(null, title);
  byId("plan").scrollIntoView({ block: "nearest" });
  const plan = await ask(path, { method: "POST", body });
  if (mine !== plans) return;
  drawPlan(plan, title);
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
byId("search").addEventListener("keydown", ({ key }) => key === "Enter" && openFirstMatch());
byId("plan-form").addEventListener("submit", (event) => {
  event.preventDefault();
  showPlan("api/plan", byId("plan-text").value, "Applying the pasted pools");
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
[refreshFleet, refreshNode, refreshPending, refreshHistory].forEach(keepFresh);
