// What is drawn over the diagram: the finding, the selection with its path, and the cut.

import { partyColour } from "./brush.js";
import { axisHeight } from "./frame.js";

/** @import { Brush } from "./brush.js" */
/** @import { Picture } from "./explorer.js" */
/** @import { Frame } from "./frame.js" */

/** @typedef {(brush: Brush, frame: Frame, picture: Picture) => void} Overlay */

/** @type {(frame: Frame, event: number) => boolean} */
const hasLane = ({ layout }, event) => event >= 0 && layout.laneOf[layout.run.process[event]] >= 0;

/**
 * The ends of the shaded stretch, if it can be shown. It is a stretch of real time, so logical time shows none.
 * @param {Frame} frame
 * @param {Picture} picture
 */
function shadingXs(frame, { finding }) {
  const { run, byTime } = frame.layout;
  const ends = finding?.shading.map((id) => run.byId(id));
  if (!ends || ends.includes(-1) || (!byTime && run.timed)) return [];
  return ends.map((event) => Math.max(-1, Math.min(frame.x(event), frame.width + 1)));
}

/** @type {Overlay} */
export const paintShading = (brush, frame, picture) => {
  const [left, right] = shadingXs(frame, picture);
  if (left === undefined) return;
  brush.use("bad", { alpha: 0.1 }).fillRect(left, 0, right - left, frame.height);
  brush.use("bad", { dash: [3, 3] });
  for (const x of [left, right]) brush.line(x, 0, x, frame.height);
};

/**
 * Numbers the finding's steps: A's in circles and the others' in squares. One that would cover another stands above it.
 * @type {Overlay}
 */
export const paintRace = (brush, frame, picture) => {
  const { finding, steps } = picture;
  const [left, right] = shadingXs(frame, picture).map((x) => Math.max(x, frame.left));
  if (finding && right - left > 130) {
    brush.use("bad", { bold: true });
    brush.label(finding.shadingName, left + 6, frame.height - 8);
  }
  steps.forEach((event, i) => {
    if (event < 0 || !frame.layout.shown[event]) return;
    const x = frame.x(event);
    const covered = steps.slice(0, i).filter((other) => other >= 0 && frame.y(other) === frame.y(event) && Math.abs(frame.x(other) - x) < 14);
    const y = frame.y(event) - 17 * covered.length;
    const colour = partyColour(finding?.steps[i].party ?? "A");
    const c = brush.use(colour);
    if (colour === "a") brush.circle(x, y, 9).fill();
    else c.fillRect(x - 8, y - 8, 16, 16);
    brush.use("paper", { bold: true, align: "center" }).fillText(String(i + 1), x, y + 1);
  });
};

/** @type {Overlay} */
export const paintSelection = (brush, frame, { selected, hops }) => {
  const stops = hops.length ? [hops[0].from, ...hops.map(({ to }) => to)] : [];
  const drawn = stops.map((event, i) => ({ event, i })).filter(({ event }) => hasLane(frame, event));
  for (let n = 1; n < drawn.length; n++) {
    const [from, to] = [drawn[n - 1], drawn[n]];
    brush.use("ink", { width: 2.5, dash: to.i > from.i + 1 ? [6, 4] : [] });
    brush.arrow(frame.x(from.event), frame.y(from.event), frame.x(to.event), frame.y(to.event));
  }
  selected.forEach((event, i) => {
    if (!hasLane(frame, event)) return;
    brush.use("ink", { width: 2, dash: i ? [4, 2] : [] });
    brush.circle(frame.x(event), frame.y(event), 12).stroke();
  });
};

/** @type {Overlay} */
export const paintCut = (brush, frame, { checked }) => {
  if (!checked || !frame.layout.lanes.length) return;
  const c = brush.context;
  const xs = frame.cutXs(checked.frontier);
  const colour = checked.crossing.length ? "bad" : "ink";
  c.save();
  c.clip(new Path2D(`M${frame.left} ${axisHeight}H${frame.width}V${frame.height}H${frame.left}Z`));
  for (const edges of [checked.flying, checked.crossing]) {
    const backwards = edges === checked.crossing;
    for (const { from, to } of edges.filter((edge) => hasLane(frame, edge.from) && hasLane(frame, edge.to)).slice(0, 200)) {
      brush.use(backwards ? "bad" : "a", { width: backwards ? 3 : 2, bold: true });
      brush.arrow(frame.x(from), frame.y(from), frame.x(to), frame.y(to));
      if (edges.length > 3) continue;
      brush.label(backwards ? "received, but not yet sent" : "in flight", (frame.x(from) + frame.x(to)) / 2 + 10, (frame.y(from) + frame.y(to)) / 2);
    }
  }
  const bend = frame.laneHeight / 4;
  brush.use(colour, { width: 2, dash: checked.crossing.length ? [7, 4] : [] });
  xs.forEach((x, lane) => {
    const y = frame.laneY(lane);
    brush.line(x, lane ? y - bend : 0, x, y + bend);
    if (lane) brush.line(xs[lane - 1], frame.laneY(lane - 1) + bend, x, y - bend);
  });
  for (let lane = frame.firstLane; lane < frame.endLane; lane++) {
    // The handle hangs under the lane's line, where it hides no event.
    brush.use("paper").fillRect(xs[lane] - 5, frame.laneY(lane) + 7, 10, 8);
    brush.use(colour, { width: 2 }).strokeRect(xs[lane] - 5, frame.laneY(lane) + 7, 10, 8);
  }
  c.restore();
  const grip = gripX(frame, xs);
  brush.use(colour).fillRect(grip - 28, axisHeight - 20, 56, 20);
  brush.use("paper", { bold: true, align: "center" }).fillText("‹ cut ›", grip, axisHeight - 10);
};

/**
 * Where the grip that moves the whole cut stands on the axis. It stays within reach.
 * @param {Frame} frame
 * @param {number[]} xs
 */
export function gripX(frame, xs) {
  const x = xs.slice(frame.firstLane).find((x) => frame.left <= x && x <= frame.width) ?? xs[frame.firstLane];
  return Math.max(frame.left + 28, Math.min(x, frame.width - 28));
}
