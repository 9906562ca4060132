// A row for each pool. A few nodes are named tiles. More are one canvas, and only those that
// need attention are named, so the page has about as many elements at any size.

import { byId, countOf, element, fill, number, quiet } from "./elements.js";
import { STATES, shape, tone } from "./states.js";

const MOST_TILES = 48;
const MOST_BESIDE_A_CANVAS = 12;
const MOST_MARKS = 600; // or one healthy pool would fill the screen
const CELL = 12;
const ORDER = Object.keys(STATES);
const BY_NUMBER = new Intl.Collator("en", { numeric: true });
const PATHS = Object.fromEntries(ORDER.map((letter) => [letter, new Path2D(STATES[letter].path)]));

const tally = (states, letter) => states.split(letter).length - 1;

// A Ready node that is held, cordoned, NotReady or silent must not look green.
export function withCaveats(fleet) {
  const caveats = new Map(Object.entries(fleet.caveats));
  const remarks = new Map(caveats);
  for (const [name, remark] of Object.entries(fleet.remarks)) remarks.set(name, [caveats.get(name), remark].filter(Boolean).join(", "));
  const marked = (states) => states.replace(/R/g, (letter, index) => (caveats.has(fleet.nodes[index]) ? "U" : letter));
  return { ...fleet, states: marked(fleet.states), pools: fleet.pools.map((pool) => ({ ...pool, states: marked(pool.states), remarks })) };
}

// `view` has the search text, the one state to show, the chosen node, and what a click does.
export function drawMap(fleet, view) {
  fill(byId("totals"), totals(fleet, view));
  const loose = { name: "In no pool", states: fleet.states, loose: true, labels: {}, taints: [], notes: [] };
  const troubledFirst = fleet.pools.toSorted((one, other) => /[DSX]/.test(other.states) - /[DSX]/.test(one.states));
  const canvases = [];
  const rows = [...troubledFirst, loose].map((pool) => row(pool, fleet.nodes, view, canvases));
  const nothing = view.search || view.only ? "No node matches." : "The cluster has no nodes and no pools.";
  const map = byId("map");
  map.style.minHeight = `${map.offsetHeight}px`; // or the page would jump before the canvases have a size
  fill(map, rows.some(Boolean) ? rows : quiet(nothing));
  for (const paint of canvases) paint();
  map.style.minHeight = "";
}

function totals(fleet, view) {
  const total = (letter, count, ...label) =>
    element(
      "button",
      {
        type: "button",
        class: count ? "total" : "total zero",
        "data-key": `total ${letter}`,
        "aria-pressed": view.only === letter,
        click: () => view.showOnly(view.only === letter ? "" : letter),
      },
      element("b", {}, number(count)),
      element("span", { class: "badge" }, label),
    );
  return [
    total("", fleet.nodes.length, "Nodes"),
    [..."RUPXSD."].map((letter) => total(letter, tally(fleet.states, letter), shape(letter), STATES[letter].name)),
  ];
}

function row(pool, names, view, canvases) {
  const wholePool = !pool.loose && pool.name.includes(view.search);
  const members = [];
  names.forEach((name, index) => {
    const letter = pool.states[index];
    const belongs = (letter === ".") === Boolean(pool.loose);
    if (belongs && (!view.only || letter === view.only) && (wholePool || name.includes(view.search))) {
      members.push({ name, letter });
    }
  });
  if (!members.length && (view.only || !wholePool)) return null;
  const large = members.length > MOST_TILES;
  if (!large) members.sort((one, other) => BY_NUMBER.compare(one.name, other.name));
  members.sort((one, other) => ORDER.indexOf(one.letter) - ORDER.indexOf(other.letter));

  const troubled = members.filter(({ name, letter }) => !"R.".includes(letter) || pool.remarks?.has(name));
  const named = large ? troubled.slice(0, MOST_BESIDE_A_CANVAS) : members;
  const unnamed = large && troubled.length - named.length;
  return element(
    "article",
    { class: "pool", "aria-label": pool.loose ? pool.name : `Pool ${pool.name}` },
    element("div", {}, heading(pool, view), counts(pool), marks(pool)),
    element(
      "div",
      {},
      element(
        "div",
        { class: "tiles" },
        named.map((member) => tile(pool, member, view)),
        unnamed > 0 && element("span", { class: "quiet" }, `and ${number(unnamed)} more; search to name them`),
      ),
      large && canvas(members.slice(0, MOST_MARKS), view, canvases),
      members.length > MOST_MARKS && quiet(`and ${number(members.length - MOST_MARKS)} more, none in a worse state`),
      pool.rollout && rollout(pool.rollout),
      pool.notes.map((note) => element("p", { class: "note" }, note)),
    ),
  );
}

function rollout({ remedy, done, active, waiting, stopped }) {
  return element("progress", { value: done, max: done + active + waiting + stopped, "aria-label": `${remedy} rollout` });
}

function marks(pool) {
  return element(
    "p",
    { class: "marks" },
    Object.entries(pool.labels).map(([key, value]) => element("code", { title: `Label ${key}=${value}` }, `${key}=${value}`)),
    pool.taints.map((taint) => element("code", { class: "taint", title: `Taint ${taint}` }, taint)),
  );
}

function heading(pool, view) {
  const remove = { type: "button", class: "link", "data-key": `remove ${pool.name}`, click: () => view.planRemoval(pool.name) };
  return element(
    "h3",
    {},
    pool.name,
    pool.headline && pool.headline !== "Ready" && element("span", { class: "summary" }, pool.headline),
    !pool.loose && element("button", remove, "Plan removal"),
  );
}

function counts(pool) {
  const present = [...(pool.loose ? "." : "RUPXSD")].map((letter) => [letter, tally(pool.states, letter)]);
  const words = (letter, count) => (pool.loose ? countOf(count, "node") : `${number(count)} ${STATES[letter].name}`);
  return element(
    "p",
    { class: "counts" },
    present.map(([letter, count]) => count > 0 && element("span", { class: "badge" }, shape(letter), words(letter, count))),
    pool.gpus > 0 && element("span", {}, `${countOf(pool.gpus, "GPU")} verified`),
  );
}

function tile(pool, { name, letter }, view) {
  const remark = pool.remarks?.get(name);
  const attributes = {
    type: "button",
    class: `tile ${tone(letter)}`,
    title: STATES[letter].name,
    "aria-label": [name, STATES[letter].name, remark].filter(Boolean).join(", "),
    "aria-current": view.node === name,
    "data-key": `${pool.name} ${name}`,
    "data-node": name,
    click: () => view.choose(name),
  };
  return element("button", attributes, shape(letter), name, remark && element("span", { class: "quiet" }, remark));
}

function canvas(members, view, canvases) {
  let columns = 1;
  const at = ({ offsetX, offsetY }) => {
    const column = Math.floor(offsetX / CELL);
    return column < columns ? members[Math.floor(offsetY / CELL) * columns + column] : undefined;
  };
  const made = element("canvas", {
    role: "img",
    "aria-label": `${countOf(members.length, "node")}. Search to reach one by name.`,
    click: (event) => at(event) && view.choose(at(event).name),
    mousemove: (event) => {
      const member = at(event);
      made.title = member ? `${member.name}: ${STATES[member.letter].name}` : "";
    },
  });
  canvases.push(() => {
    columns = Math.max(1, Math.floor(made.clientWidth / CELL));
    paint(made, members, { columns, chosen: view.node });
  });
  return made;
}

function paint(made, members, { columns, chosen }) {
  const [width, height] = [made.clientWidth, Math.ceil(members.length / columns) * CELL];
  const ratio = window.devicePixelRatio;
  [made.width, made.height] = [width * ratio, height * ratio];
  made.style.height = `${height}px`;
  const [pen, style] = [made.getContext("2d"), getComputedStyle(made)];
  const colours = Object.fromEntries(ORDER.map((letter) => [letter, style.getPropertyValue(`--${tone(letter)}`)]));
  const scale = (ratio * CELL) / 14;
  members.forEach(({ name, letter }, index) => {
    const [x, y] = [index % columns, Math.floor(index / columns)].map((place) => place * CELL * ratio + scale);
    pen.setTransform(scale, 0, 0, scale, x, y);
    pen.fillStyle = colours[letter];
    pen.fill(PATHS[letter], "evenodd");
    if (name === chosen) {
      [pen.strokeStyle, pen.lineWidth] = [style.color, 2];
      pen.strokeRect(0, 0, 12, 12);
    }
  });
}
