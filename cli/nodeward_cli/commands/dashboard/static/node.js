// The panel for one node: what `nodeward explain` says.

import { byId, clock, countOf, element, fill, quiet, table } from "./elements.js";
import { badge, shape } from "./states.js";

const opened = new Map(); // which parts the reader has folded or unfolded

const lines = (...texts) => texts.flat().filter(Boolean).map((text) => element("div", {}, text));
const faint = (text) => text && element("span", { class: "quiet" }, text);

// `account` is null while it is being fetched.
export function drawNode(name, account, close) {
  const button = { type: "button", class: "link close", "data-key": "close", click: close };
  fill(
    byId("node"),
    element("h2", {}, name, element("button", button, "Close")),
    account?.error ? element("p", { class: "note" }, account.error) : account && (account.deleted ? deleted : parts)(account),
  );
}

const incidents = (account) => section("Incidents", true, account.incidents.length > 0 && account.incidents.toReversed().map(incident));
const deleted = (account) => [element("p", { class: "headline" }, "This node has been deleted."), incidents(account)];

function parts(account) {
  const { problems, fix, command } = account.verdict;
  const { written, problem } = account.report;
  const inside = account.pools.filter((place) => place.state !== "NotMember");
  const outside = account.pools.filter((place) => place.state === "NotMember");
  const owned = (marks) => marks.map((mark) => [lines(element("code", {}, mark.present ? mark.mark : `(${mark.mark})`), faint(mark.note)), owner(mark)]);
  const unread = Object.keys(account.unread).map((what) => `not taken into account: the ${what}, which you may not read`);
  return [
    account.phase && element("p", { class: "headline" }, account.phase, account.wait && faint(` waiting: ${account.wait.reason}`)),
    written && quiet(`Last report: ${clock(written)}`),
    problem && element("p", { class: "note" }, problem),
    part("What is wrong", true, problems.map((line) => [line])),
    part("What happens next", true, [...account.next, ...unread].map((line) => [line])),
    part("What you can do", true, [fix, command && element("code", {}, command)].filter(Boolean).map((line) => [line])),
    account.mistakes.map((mistake) => element("p", { class: "note" }, mistake)),
    part("Waivers", true, account.waivers.map((each) => [each.waived, lines(`until ${clock(each.until)}`, each.pool && `on pool ${each.pool}`, faint(each.reason))])),
    section("Repair", true, account.repair && progress(account.repair)),
    section("GPUs", true, account.gpus.length > 0 && gpuRow(account.gpus, account.closedGpus)),
    part("Pods", true, account.pods.map((each) => [fate(each), [element("code", {}, each.pod), lines(faint(each.why))]])),
    part("Pools", true, inside.map((place) => [place.pool, badge(place.state), lines(place.problems.length ? place.problems : faint(place.why))])),
    part("Checks", true, account.checks.map((check) => [check.name, badge(check.reason === "Waived" ? check.reason : check.status), verdict(check)])),
    part("Tests", true, account.tests.map((each) => [faint(clock(each.ended)), each.template, each.result, [each.score, each.change].filter(Boolean).join(", ")])),
    incidents(account),
    part("History", !account.incidents.length, account.history.toReversed().map((each) => [lines(badge(each.reason), faint(clock(each.time))), each.message])),
    part("Pools that it is not in", !inside.length, outside.map((place) => [place.pool, place.why])),
    part("Taints", false, owned(account.taints)),
    part("Labels", false, owned(account.labels)),
    part("Facts", false, Object.entries(account.facts).map(([fact, value]) => [fact, [value].flat().join(", ")])),
  ];
}

const FORECASTS = { Evicted: "be evicted", Drained: "be drained", Deleted: "be deleted", Blocked: "be blocked", Finishes: "finish" };
const fate = (pod) => (pod.forecast && pod.fate in FORECASTS ? `Would ${FORECASTS[pod.fate]}` : pod.fate);
const owner = (mark) => (mark.pools.length ? `pool ${mark.pools.join(", ")}` : mark.owner || "someone else");

function verdict({ status, message, hint }) {
  if (status === "Fail") return lines(message, hint && element("span", {}, element("b", {}, "Fix: "), hint));
  const text = status === "Unknown" && hint ? `${message}. Fix: ${hint}` : message;
  return element("span", { class: status === "Unknown" ? "quiet" : "quiet clipped", title: text }, text);
}

// Pausing is the end of emptying, for a GPU reset.
const STEPS = { Waiting: "Wait", Emptying: "Empty", Requested: "Repair", Checking: "Check", Testing: "Burn-in" };

// The steps are those of one remedy. The remedies before it stay listed above them.
function progress({ remedy, phase, manual, outcomes, message }) {
  if (phase === "Retired") return element("p", { class: "note" }, `Retired: ${message}`);
  const current = Object.keys(STEPS).indexOf(phase === "Pausing" ? "Emptying" : phase);
  const step = (name, index) => element("li", { class: index <= current ? "reached" : "", "aria-current": index === current && "step" }, name);
  return [
    lines(outcomes),
    element("b", {}, remedy),
    element("ol", { class: "steps" }, Object.values(STEPS).map(step)),
    quiet([manual && "asked for by hand", message].filter(Boolean).join("; ")),
  ];
}

function gpuRow(gpus, closed) {
  const box = (gpu) =>
    element(
      "li",
      { class: gpu.problem ? "refused" : "ready", title: [gpu.uuid, gpu.serial && `serial ${gpu.serial}`].filter(Boolean).join(", ") },
      element("span", { class: "badge" }, shape(gpu.problem ? "X" : "R"), element("code", {}, gpu.address.replace(/^0000:/, ""))),
      lines(gpu.problem, (closed.includes(gpu.uuid) || closed.includes(gpu.address)) && "closed to new claims", (gpu.pods ?? []).map(faint)),
    );
  const kinds = new Set(gpus.map((gpu) => [gpu.product || gpu.vendor, gpu.memory].filter(Boolean).join(", ")));
  return [quiet([...kinds].filter(Boolean).join("; ")), element("ul", { class: "gpus" }, gpus.map(box))];
}

function incident({ name, phase, started, reason, evicted, timeline, pods, serials }, index) {
  const title = [element("b", {}, reason), ` ${phase}, ${countOf(evicted, "pod")} evicted `, faint(clock(started))];
  const steps = timeline.map((each) => element("li", {}, element("b", {}, each.reason), " ", faint(clock(each.time)), lines(each.message)));
  return foldable(name, title, index === 0, [
    lines(pods.length > 0 && `Evicted: ${pods.join(", ")}`, serials.length > 0 && `Serials: ${serials.join(", ")}`),
    element("ol", { class: "timeline" }, steps),
  ]);
}

const part = (title, usually, rows) => section(title, usually, rows.length > 0 && table([], rows));
const section = (title, usually, content) => content && foldable(title, title, usually, content);

function foldable(key, title, usually, content) {
  const summary = element("summary", { "data-key": key, click: () => opened.set(key, !made.open) }, title);
  const made = element("details", { "aria-label": key }, summary, content);
  made.open = opened.get(key) ?? usually;
  return made;
}
