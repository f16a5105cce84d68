// Finds an asset, reads the heatmap under the pointer, and switches level.
// Users' text reaches the page only as text nodes.
"use strict";

const MOST_MATCHES = 8;
const TIP_GAP = 14;

const byId = (id) => document.getElementById(id);
const lookup = JSON.parse(byId("lookup").textContent);
const [search, found, tip] = ["search", "found", "tip"].map(byId);
let level = document.querySelector("main").dataset.mainLevel;
let shown = null;

function element(tag, children, properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const row = (...cells) => element("tr", cells.map((cell) => element("td", [cell])));
const assetName = (asset) => element("bdi", [lookup.names[asset]]);
const correlation = (hundredths) => (hundredths / 100).toFixed(2).replace("-", "\u2212");

function assetButton(asset) {
  const button = element("button", [assetName(asset)]);
  button.dataset.asset = asset;
  return button;
}

function clusterOf(asset, count = level) {
  const { labels, clusters } = lookup.levels[count];
  const { number, name, colour, ink } = clusters[labels[asset]];
  const badge = element("span", [number], { className: "badge" });
  Object.assign(badge.style, { background: colour, color: ink });
  return element("span", [badge, element("bdi", [name])], { className: "cluster" });
}

// Finding an asset.

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").trim().toLowerCase();
let foldedNames;

function matches(typed) {
  foldedNames ??= lookup.names.map(folded);
  const wanted = folded(typed);
  const rank = (asset) => {
    if (lookup.names[asset] === typed) return 0;
    if (foldedNames[asset] === wanted) return 1;
    return foldedNames[asset].startsWith(wanted) ? 2 : 3;
  };
  const assets = [...foldedNames.keys()].filter((asset) => foldedNames[asset].includes(wanted));
  return assets.sort((one, other) => rank(one) - rank(other));
}

function facts(asset) {
  const { labels, clusters, borderline, confidence } = lookup.levels[level];
  const pairs = [["Cluster", clusterOf(asset)]];
  if (clusters[labels[asset]].size === 1) {
    pairs.push(["Fit", "Alone in its cluster"]);
  } else if (clusters.length > 1) {
    pairs.push(["Fit", borderline.includes(asset) ? "Borderline" : "Clearly placed"]);
  }
  // A confidence that no resample could measure is negative.
  if (confidence && confidence[asset] >= 0) pairs.push(["Confidence", `${confidence[asset]}%`]);
  if (lookup.known[asset] !== null) pairs.push(["Your group", lookup.known[asset]]);
  for (const count of Object.keys(lookup.levels).filter((count) => count !== level)) {
    pairs.push([`Of ${count} clusters`, clusterOf(asset, count)]);
  }
  return element("dl", pairs.flatMap(([term, fact]) => [element("dt", [term]), element("dd", [fact])]));
}

function peerTable(asset) {
  const header = ["Closest peers", "Correlation", "Cluster"].map((text) => element("th", [text]));
  const rows = lookup.peers[asset].map(([peer, value]) =>
    row(assetButton(peer), correlation(value), clusterOf(peer)));
  return element("table", [element("tr", header), ...rows]);
}

function otherMatches(others) {
  const buttons = others.slice(0, MOST_MATCHES).flatMap((asset) => [assetButton(asset), ", "]);
  const rest = others.length - MOST_MATCHES;
  const end = rest > 0 ? ` and ${rest.toLocaleString("en")} more` : "";
  return element("p", ["Also matching: ", ...buttons.slice(0, -1), end], { className: "note" });
}

// Shows the first of the assets, or closes the panel if given null.
function show(assets) {
  shown = assets;
  found.hidden = assets === null;
  const [asset, ...others] = assets ?? [];
  markRow(asset);
  if (asset === undefined) {
    found.replaceChildren("No asset has such a name.");
    return;
  }
  found.replaceChildren(element("h3", [assetName(asset)]), facts(asset));
  if (lookup.peers?.[asset].length) found.append(peerTable(asset));
  if (others.length) found.append(otherMatches(others));
}

function markRow(asset) {
  for (const marker of document.querySelectorAll(".marker")) {
    marker.hidden = asset === undefined;
    marker.style.top = `${(100 * lookup.order.indexOf(asset)) / lookup.order.length}%`;
    marker.style.height = `${100 / lookup.order.length}%`;
  }
}

search.addEventListener("input", () => show(search.value.trim() ? matches(search.value) : null));
document.addEventListener("keydown", (event) => event.key === "Escape" && show(null));
document.addEventListener("click", ({ target }) => {
  const asset = target.closest("[data-asset]")?.dataset.asset;
  if (asset !== undefined) {
    search.value = lookup.names[asset];
    show([Number(asset)]);
  } else if (!target.closest("#tools")) {
    show(null);
  }
});

// Reading the heatmap.

let cellBytes;

function readCell(event) {
  const { block, rows, columns, hundredths } = lookup.cells;
  cellBytes ??= atob(hundredths);
  const frame = event.currentTarget.getBoundingClientRect();
  const cell = (share) =>
    Math.max(0, Math.min(rows.length - 1, Math.floor((share * lookup.names.length) / block)));
  const down = cell((event.clientY - frame.top) / frame.height);
  const across = cell((event.clientX - frame.left) / frame.width);
  const byte = cellBytes.charCodeAt(down * columns.length + across);
  const pair = [rows[down], columns[across]].map((asset) => row(assetName(asset), clusterOf(asset)));
  const value = correlation(byte < 128 ? byte : byte - 256);
  tip.replaceChildren(element("strong", [`Correlation ${value}`]), element("table", pair));
  tip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const below = event.clientY + TIP_GAP;
  const fitsBelow = below + tip.offsetHeight < clientHeight;
  tip.style.left = `${Math.min(event.clientX + TIP_GAP, clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${fitsBelow ? below : event.clientY - TIP_GAP - tip.offsetHeight}px`;
}

for (const matrix of document.querySelectorAll(".matrix")) {
  matrix.addEventListener("pointermove", readCell);
  matrix.addEventListener("click", readCell); // A touch screen has no pointer to move.
  matrix.addEventListener("pointerleave", () => (tip.hidden = true));
}
document.addEventListener("scroll", () => (tip.hidden = true));

// Switching level.

byId("levels")?.addEventListener("change", ({ target }) => {
  level = target.value;
  for (const part of document.querySelectorAll("[data-level]")) {
    part.hidden = part.dataset.level !== level;
  }
  show(shown);
});

byId("tools").hidden = false;
