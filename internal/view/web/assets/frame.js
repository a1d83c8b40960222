// From places in a layout to pixels on the canvas, and back.

/** @import { Layout } from "./layout.js" */
/** @import { Frontier } from "./types.js" */
/** @import { View } from "./view.js" */

export const axisHeight = 30;

export class Frame {
  /**
   * @param {Layout} layout
   * @param {View} view
   * @param {number} width
   * @param {number} height
   */
  constructor(layout, view, width, height) {
    const { run, lanes } = layout;
    this.layout = layout;
    this.width = width;
    this.height = height;
    const longest = lanes.reduce((most, { process }) => Math.max(most, run.labels[process].length), 0);
    this.left = Math.min(32 + 7 * longest, 230, width / 3);
    this.laneHeight = Math.max(26, Math.min(150, (height - axisHeight) / lanes.length));
    /** How far the lanes can scroll. */
    this.overflow = Math.max(0, Math.floor(axisHeight + lanes.length * this.laneHeight - height));
    this.top = Math.max(0, Math.min(Number(view.top) || 0, this.overflow));
    this.firstLane = Math.floor(this.top / this.laneHeight);
    this.endLane = Math.min(lanes.length, Math.ceil((this.top + height - axisHeight) / this.laneHeight));

    this.all = layout.around(lanes.flatMap(({ events }) => [events[0], events[events.length - 1]]), 0.03);
    const [from, to] = [parseFloat(view.from), parseFloat(view.to)];
    const given = from < to && Math.max(-from, to) < 1e19;
    this.from = given ? from : this.all.from;
    this.to = given ? to : this.all.to;
    this.scale = (width - this.left) / (this.to - this.from);
  }

  /** @param {number} place */
  pixel(place) {
    return this.left + (place - this.from) * this.scale;
  }

  /** @param {number} pixel */
  place(pixel) {
    return this.from + (pixel - this.left) / this.scale;
  }

  /** @param {number} event */
  x(event) {
    return this.pixel(this.layout.x[event]);
  }

  /** @param {number} event */
  y(event) {
    return this.laneY(this.layout.laneOf[this.layout.run.process[event]]);
  }

  /** @param {number} lane */
  laneTop(lane) {
    return axisHeight - this.top + lane * this.laneHeight;
  }

  /**
   * A tall lane's line lies low, to leave room for labels.
   * @param {number} lane
   */
  laneY(lane) {
    return Math.round(this.laneTop(lane) + this.laneHeight * (this.laneHeight < 36 ? 0.5 : 0.66));
  }

  /**
   * The lane at a height, or -1.
   * @param {number} y
   */
  laneAt(y) {
    const lane = Math.floor((y - this.laneTop(0)) / this.laneHeight);
    return y >= axisHeight && lane < this.layout.lanes.length ? lane : -1;
  }

  /**
   * Where a cut crosses a lane: as near to the place of the cut's last event as the lane's own events allow.
   * @param {Frontier} cut
   */
  cutXs(cut) {
    const { run, lanes, x } = this.layout;
    const ends = lanes.map(({ process: p }) => [x[run.nth(p, cut[p])] ?? -Infinity, x[run.nth(p, cut[p] + 1)] ?? Infinity].map((end) => this.pixel(end)));
    const latest = Math.max(this.pixel(this.all.from), ...ends.map(([last]) => last));
    return ends.map(([last, next]) => {
      const room = Math.min(12, (next - last) / 2);
      return Math.max(last + room, Math.min(latest + 12, next - room));
    });
  }

  /**
   * The axis zoomed about a pixel, then moved by some pixels. The run never leaves the screen.
   * @param {number} factor above 1 to zoom out
   * @param {number} about
   * @param {number} shift
   */
  moved(factor, about = (this.left + this.width) / 2, shift = 0) {
    const old = this.to - this.from;
    const extent = Math.max(this.layout.byTime ? Math.max(100, Math.abs(this.to) * 1e-12) : 2, Math.min(old * factor, Math.max(old, 2 * (this.all.to - this.all.from))));
    const pivot = this.place(about);
    const from = pivot - ((pivot - this.from) * extent) / old + shift / this.scale;
    const kept = Math.max(this.all.from - extent / 2, Math.min(from, this.all.to - extent / 2));
    return range({ from: kept, to: kept + extent });
  }

  /**
   * The least change of the view that brings an event into it.
   * @param {number} event
   * @returns {Partial<View>}
   */
  revealing(event) {
    const lane = this.layout.laneOf[this.layout.run.process[event]];
    const x = this.x(event);
    const top = Math.min(lane * this.laneHeight, Math.max(this.top, (lane + 1) * this.laneHeight + axisHeight - this.height));
    return {
      ...(x < this.left + 8 || x > this.width - 8 ? this.moved(1, 0, x - (this.left + this.width) / 2) : {}),
      ...(lane < 0 ? {} : { top: String(Math.round(top) || "") }),
    };
  }
}

/** @param {{from: number, to: number}} ends */
export function range({ from, to }) {
  return { from: String(Number(from.toFixed(2))), to: String(Number(to.toFixed(2))) };
}
