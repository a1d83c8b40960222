// The controls above the diagram.

import { byId, fill, make } from "./dom.js";
import { count, number } from "./format.js";
import { range } from "./frame.js";
import { Layout } from "./layout.js";
import { findBeyond, partOf } from "./source.js";
import { numbers } from "./view.js";

/** @import { Explorer } from "./explorer.js" */
/** @import { Overview } from "./types.js" */
/** @import { View } from "./view.js" */

const filters = /** @type {const} */ (["service", "trace", "resource"]);

/** Places, cuts and selections mean nothing in another part. */
export const afresh = { from: "", to: "", a: "", b: "", cut: "", candidate: "" };

/**
 * The view of a candidate cut.
 * @param {Overview} overview
 * @param {number} place
 * @returns {Partial<View>}
 */
export function candidateView(overview, place) {
  const { rank, finding } = overview.cuts[place];
  return { ...afresh, page: "run", candidate: String(place), part: String(partOf(overview, rank)), finding, from: "focus" };
}

/** @type {(values: Iterable<string>) => HTMLOptionElement[]} */
const suggestions = (values) => [...new Set(values)].sort().slice(0, 500).map((value) => make("option", { value }));

/** @param {Explorer} explorer */
export function setUpToolbar(explorer) {
  const { address, overview } = explorer;
  const search = byId("search", HTMLInputElement);
  search.oninput = () => address.amend({ search: search.value });
  search.onkeydown = (press) => void (press.key === "Enter" && nextMatch(explorer, press.shiftKey ? -1 : 1));
  byId("next").onclick = () => nextMatch(explorer, 1);
  byId("previous").onclick = () => nextMatch(explorer, -1);
  for (const name of filters) {
    const field = byId(name, HTMLInputElement);
    field.onchange = () => address.go({ [name]: field.value, from: "", to: "" });
  }
  fill(byId("services"), ...suggestions(overview.processes.flatMap(({ name, service }) => [service, name])));
  const ticks = overview.processes.map(() => make("input", {
    type: "checkbox", onchange: () => rearrange(explorer, { hide: ticks.flatMap((tick, p) => (tick.checked ? [] : [p])).join(".") }),
  }));
  fill(byId("lanes"), ...overview.processes.map(({ name }, p) => make("label", {}, ticks[p], ` ${name}`)));
  for (const axis of ["logical", "time"]) byId(`axis-${axis}`).onclick = () => rearrange(explorer, { axis });
  byId("zoom-in").onclick = () => explorer.zoom(0.5);
  byId("zoom-out").onclick = () => explorer.zoom(2);
  byId("fit").onclick = () => address.go({ from: "", to: "" });

  const candidate = byId("candidate", HTMLSelectElement);
  fill(candidate, make("option", { value: "" }, "none"), make("option", { value: "own" }, "a line to drag"),
    ...overview.cuts.map(({ why, rank }, i) => make("option", { value: String(i), disabled: partOf(overview, rank) < 0 }, why)));
  candidate.onchange = () => {
    const { layout, from, to } = explorer.frame;
    if (candidate.value === "own") explorer.setCut(overview.processes.map((_, p) => layout.cutAt(p, (from + to) / 2)));
    else address.go(candidate.value ? candidateView(overview, Number(candidate.value)) : { cut: "", candidate: "" });
  };
  const part = byId("part", HTMLSelectElement);
  byId("parts").hidden = overview.parts.length < 2;
  fill(part, ...overview.parts.map(({ label }, i) => make("option", { value: String(i) }, `${i + 1}: ${label}`)));
  part.onchange = () => address.go({ ...afresh, part: part.value });
}

/**
 * Changes the layout, keeping the same events in sight.
 * @param {Explorer} explorer
 * @param {Partial<View>} changes
 */
function rearrange({ address, frame: { layout, from, to } }, changes) {
  const inSight = layout.events.filter((event) => from <= layout.x[event] && layout.x[event] <= to);
  const ends = address.view.from && inSight.length && range(new Layout(layout.run, { ...address.view, ...changes }).around(inSight, 0.03));
  address.go({ ...changes, from: "", to: "", ...ends });
}

/**
 * Selects the next match, going on into another part after this one's last.
 * @param {Explorer} explorer
 * @param {1 | -1} direction
 */
async function nextMatch(explorer, direction) {
  const { address, overview, picture: { found, selected } } = explorer;
  const matches = explorer.frame.layout.events.filter((event) => found[event]);
  const next = direction > 0 ? matches.find((event) => event > (selected[0] ?? -1)) : matches.findLast((event) => event < (selected[0] ?? Infinity));
  if (next === undefined && direction > 0 && overview.parts.length > 1 && address.view.search.trim()) {
    byId("matches").textContent = "searching the other parts…";
    const match = await findBeyond(overview, explorer.part, address.view.search);
    if (match) return address.go({ ...afresh, part: String(partOf(overview, match.rank)), a: match.event, finding: "", from: "focus" });
    byId("matches").textContent = "none in the other parts";
  }
  const wrapped = next ?? matches.at(direction > 0 ? 0 : -1);
  if (wrapped !== undefined) explorer.select(wrapped, false);
}

/** @param {Explorer} explorer */
export function showToolbar({ address: { view }, overview, frame: { layout }, picture: { found, selected }, part }) {
  for (const name of /** @type {const} */ (["search", ...filters])) {
    const field = byId(name, HTMLInputElement);
    if (field.value !== view[name]) field.value = view[name];
  }
  const matches = layout.events.filter((event) => found[event]);
  const place = matches.indexOf(selected[0]);
  const tally = place < 0 ? `${count(matches.length, "event")}` : `${number(place + 1)} of ${number(matches.length)}`;
  byId("matches").textContent = view.search.trim() && tally + (overview.parts.length > 1 ? " in this part" : "");
  fill(byId("resources"), ...suggestions((layout.run.data.accesses ?? []).map(({ resource }) => resource)));
  const hidden = numbers(view.hide);
  byId("lanes").querySelectorAll("input").forEach((tick, p) => (tick.checked = !hidden.includes(p)));
  byId("axis-logical").ariaPressed = String(!layout.byTime);
  Object.assign(byId("axis-time"), {
    ariaPressed: String(layout.byTime), disabled: !layout.run.timed,
    title: layout.run.timed ? `On the clock of ${overview.reference}` : "No event has a time",
  });
  byId("hidden-legend").hidden = !layout.arrows.at(-1)?.indirect;
  byId("unanswered-legend").hidden = !layout.unanswered.length;
  byId("error-legend").hidden = !layout.byTime;
  byId("candidate", HTMLSelectElement).value = view.cut ? "own" : view.candidate;
  byId("part", HTMLSelectElement).value = String(part);
}
