// What the selection means: one event's past and future, or how two are ordered.

import { button, byId, fill, list, make } from "./dom.js";
import { count, number, shellWord } from "./format.js";
import { commonCause, cone as coneOf, relation } from "./order.js";

/** @import { Explorer } from "./explorer.js" */
/** @import { Cone } from "./order.js" */

/** @param {Explorer} explorer */
export function showSelection(explorer) {
  const { cone, selected, checked } = explorer.picture;
  const panel = byId("selection");
  if (cone) {
    fill(panel, ...(selected.length > 1 ? pair(explorer, cone, selected[1]) : single(explorer, cone)));
  } else {
    fill(panel, ...(checked ? [] : [
      make("h2", {}, "Select an event"),
      make("p", {}, "Click one in the diagram or the log to see what could have caused it and what it could have affected. Shift-click another to compare them."),
      make("p", { className: "dim" }, "Drag to pan and scroll to zoom; scroll over the names to move through the lanes."),
      make("p", { className: "dim" }, "On the diagram, the arrow keys move the selection, and with Shift the second one. + and − zoom, 0 fits, A and D pan, Esc clears."),
    ]));
  }
}

/**
 * @param {Explorer} explorer
 * @param {number} event
 */
function mention(explorer, event) {
  const { run } = explorer.frame.layout;
  return [button(run.name(event), () => explorer.select(event, false), { className: "link" }), ` ${run.what(event)}`];
}

/**
 * @param {Explorer} explorer
 * @param {Cone} cone
 */
function single(explorer, { event, past, unaffected }) {
  const { run, shown } = explorer.frame.layout;
  const { address } = explorer;
  /** @type {(upper: number[], lower: number[]) => number} */
  const between = (upper, lower) => upper.reduce((sum, n, p) => sum + n - lower[p], 0);
  const [causes, effects] = [between(past, run.data.low) - 1, between(run.data.high, unaffected) - 1];
  const [trace, span] = [run.text("trace", event), run.text("span", event)];
  return [
    make("h2", {}, `${run.name(event)}: ${run.what(event)}`),
    make("small", {}, [run.moment(event), `Lamport ${run.data.events.lamport[event]}`, trace && `trace ${trace}`, span && `span ${span}`, run.source(event)]
      .filter(Boolean).join(" · ")),
    !shown[event] && make("p", {}, "The filters hide it."),
    make("p", { id: "cone" }, !run.whole ? "In this part: " : explorer.overview.narrowed ? "In this report: " : "",
      make("span", { className: "past" }, `◀ ${count(causes, "event")} in its past`), ", ",
      make("span", { className: "future" }, `▶ ${number(effects)} in its future`), `, ○ ${number(run.length - 1 - causes - effects)} concurrent.`),
    make("div", { className: "actions" },
      button(explorer.comparing ? "Now pick the other event" : "Compare with…", () => explorer.compare(), { id: "compare", ariaPressed: String(explorer.comparing) }),
      button("Cut before", () => explorer.setCut(unaffected), { id: "cut-before" }),
      button("Cut after", () => explorer.setCut(past), { id: "cut-after" }),
      trace && button("Only this trace", () => address.go({ trace, from: "", to: "" }), { id: "only-trace" }),
      button("Clear", () => explorer.select(-1, false))),
  ];
}

/**
 * @param {Explorer} explorer
 * @param {Cone} cone
 * @param {number} other
 */
function pair(explorer, cone, other) {
  const { run } = explorer.frame.layout;
  const { hops } = explorer.picture;
  const [a, b] = [run.name(cone.event), run.name(other)];
  const stands = relation(run, cone, other);
  const command = make("p", { className: "dim" }, "For real time, and whether the program enforces an order: ",
    make("code", {}, `causal order ${shellWord(a)} ${shellWord(b)}`));
  const clear = make("div", { className: "actions" }, button("Clear", () => explorer.select(-1, false)));
  if (stands !== "concurrent") {
    return [
      make("h2", { id: "relation" }, `${a} happened ${stands === "future" ? "before" : "after"} ${b}.`),
      list([{ to: hops[0].from, why: "" }, ...hops], ({ to, why }) => [...mention(explorer, to), make("span", { className: "dim" }, why && ` — ${why}`)], { id: "path" }),
      command, clear,
    ];
  }
  const within = !run.whole ? " in this part" : explorer.overview.narrowed ? " in this report" : "";
  const cause = commonCause(run, cone, coneOf(run, other));
  return [
    make("h2", { id: "relation" }, `${a} and ${b} are concurrent: no path leads from either to the other.`),
    list([cone.event, other], (event) => mention(explorer, event)),
    cause < 0
      ? make("p", {}, within ? `No event${within} precedes both.` : "No recorded event precedes both.")
      : make("p", { id: "common-cause" }, `Last common cause${within}: `, ...mention(explorer, cause)),
    command, clear,
  ];
}
