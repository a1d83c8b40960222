// Happens-before. A part lies between two consistent cuts, so these answers are those of the whole run.

/** @import { Edge, Run } from "./run.js" */
/** @import { Frontier } from "./types.js" */

/**
 * The least consistent cut that holds a cut.
 * @param {Run} run
 * @param {Frontier} cut
 */
export function above(run, cut) {
  const closed = [...cut];
  for (let i = run.inner.length - 1; i >= 0; i--) {
    const { from, to } = run.inner[i];
    if (run.holds(closed, to) && !run.holds(closed, from)) closed[run.process[from]] = run.position[from];
  }
  return closed;
}

/**
 * The greatest consistent cut within a cut.
 * @param {Run} run
 * @param {Frontier} cut
 */
export function below(run, cut) {
  const closed = [...cut];
  for (const { from, to } of run.inner) {
    if (run.holds(closed, to) && !run.holds(closed, from)) closed[run.process[to]] = run.position[to] - 1;
  }
  return closed;
}

/**
 * An event's light cone: past holds it and its causes, and unaffected all but it and its effects.
 * @typedef {{event: number, past: Frontier, unaffected: Frontier}} Cone
 * @param {Run} run
 * @param {number} event
 * @returns {Cone}
 */
export function cone(run, event) {
  const [p, n] = [run.process[event], run.position[event]];
  return { event, past: above(run, run.data.low.with(p, n)), unaffected: below(run, run.data.high.with(p, n - 1)) };
}

/**
 * How another event stands to a cone's.
 * @param {Run} run
 * @param {Cone} of
 * @param {number} event
 * @returns {"same" | "past" | "future" | "concurrent"}
 */
export function relation(run, of, event) {
  if (event === of.event) return "same";
  if (run.holds(of.past, event)) return "past";
  return run.holds(of.unaffected, event) ? "concurrent" : "future";
}

/**
 * The event with the greatest Lamport time that precedes both, or -1.
 * @param {Run} run
 * @param {Cone} a
 * @param {Cone} b
 */
export function commonCause(run, a, b) {
  const { lamport } = run.data.events;
  return a.past.map((n, p) => run.nth(p, Math.min(n, b.past[p])))
    .reduce((best, event) => (event >= 0 && (best < 0 || lamport[event] >= lamport[best]) ? event : best), -1);
}

/** @typedef {{from: number, to: number, why: string}} Hop */

/**
 * A path from an event to one in its future, with few messages, and within their trace if it can be.
 * @param {Run} run
 * @param {number} first
 * @param {number} last
 * @returns {Hop[]}
 */
export function path(run, first, last) {
  const { trace } = run.data.events;
  const between = run.inner.filter((e) => e.from >= first && e.to <= last);
  const inTrace = between.filter((e) => trace[e.from] === trace[first] && trace[e.to] === trace[first]);
  const edges = (trace[first] === trace[last] && search(run, inTrace, first, last)) || search(run, between, first, last) || [];
  const hops = [];
  let at = first;
  for (const edge of [...edges, null]) {
    const next = edge ? edge.from : last;
    if (next !== at) hops.push({ from: at, to: next, why: "later in the same process" });
    if (edge) hops.push({ from: edge.from, to: (at = edge.to), why: edge.kind.why + (edge.kind.assumed ? " (assumed)" : "") });
  }
  return hops;
}

/**
 * Walks back from last, breadth first, along whole stretches of processes.
 * @param {Run} run
 * @param {Edge[]} edges
 * @param {number} first
 * @param {number} last
 */
function search(run, edges, first, last) {
  /** @type {Edge[][]} */
  const incoming = run.processes.map(() => []);
  for (const edge of edges) incoming[run.process[edge.to]].push(edge);
  const followed = incoming.map(() => 0);
  /** @typedef {{at: number, edge?: Edge, next?: Trail}} Trail */
  /** @type {Trail[]} */
  const queue = [{ at: last }];
  for (const trail of queue) {
    const p = run.process[trail.at];
    if (p === run.process[first]) {
      const found = [];
      for (let t = trail; t.edge && t.next; t = t.next) found.push(t.edge);
      return found;
    }
    const start = followed[p];
    while (incoming[p][followed[p]]?.to <= trail.at) followed[p]++;
    for (const edge of incoming[p].slice(start, followed[p]).reverse()) queue.push({ at: edge.from, edge, next: trail });
  }
  return null;
}
