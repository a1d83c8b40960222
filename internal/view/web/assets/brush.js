// Drawing shapes on a canvas in the theme's colours.

import { visible } from "./format.js";

const colours = /** @type {const} */ (["paper", "ink", "dim", "line", "lane", "a", "b", "c", "d", "bad", "past", "future", "found"]);

/** @typedef {typeof colours[number]} Colour */
/** @typedef {"dot" | "diamond" | "cross" | "past" | "future"} Glyph */

/** The corners of each filled glyph. */
const outlines = {
  diamond: [[0, -6], [5, 0], [0, 6], [-5, 0]],
  past: [[-5, 0], [4, -5], [4, 5]],
  future: [[5, 0], [-4, -5], [-4, 5]],
};

/**
 * The name of a party's colour. The colours repeat from the fifth party on.
 * @type {(party: string) => "a" | "b" | "c" | "d"}
 */
export const partyColour = (party) => /** @type {const} */ (["a", "b", "c", "d"])[(party.charCodeAt(0) - 65) % 4];

export class Brush {
  /** @type {Map<string, HTMLCanvasElement>} */
  #stamps = new Map();

  /** @param {CanvasRenderingContext2D} context */
  constructor(context) {
    const style = getComputedStyle(document.documentElement);
    this.context = context;
    this.family = style.fontFamily;
    this.colours = Object.fromEntries(colours.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  }

  /**
   * @param {Colour} colour
   * @param {{width?: number, dash?: number[], alpha?: number, bold?: boolean, align?: CanvasTextAlign}} style
   */
  use(colour, { width = 1, dash = [], alpha = 1, bold = false, align = "left" } = {}) {
    const c = this.context;
    c.fillStyle = c.strokeStyle = this.colours[colour];
    Object.assign(c, { lineWidth: width, globalAlpha: alpha, textAlign: align, textBaseline: "middle" });
    c.font = `${bold ? 600 : 400} 12px ${this.family}`;
    c.setLineDash(dash);
    return c;
  }

  /**
   * Draws the piece of a line that lies on the canvas: dashing one of a million pixels would take seconds.
   * @param {number} x1
   * @param {number} y1
   * @param {number} x2
   * @param {number} y2
   */
  line(x1, y1, x2, y2) {
    const c = this.context;
    let [enter, leave] = [0, 1];
    for (const [start, delta, size] of [[x1, x2 - x1, c.canvas.width], [y1, y2 - y1, c.canvas.height]]) {
      const [near, far] = [(-20 - start) / delta, (size + 20 - start) / delta];
      enter = Math.max(enter, Math.min(near, far));
      leave = Math.min(leave, Math.max(near, far));
    }
    if (!(enter < leave)) return;
    c.beginPath();
    c.moveTo(x1 + (x2 - x1) * enter, y1 + (y2 - y1) * enter);
    c.lineTo(x1 + (x2 - x1) * leave, y1 + (y2 - y1) * leave);
    c.stroke();
  }

  /**
   * An arrow that stops short of the glyph at its end.
   * @param {number} x1
   * @param {number} y1
   * @param {number} x2
   * @param {number} y2
   */
  arrow(x1, y1, x2, y2) {
    const c = this.context;
    const [angle, size] = [Math.atan2(y2 - y1, x2 - x1), 6 + 2 * c.lineWidth];
    const [x, y] = [x2 - 5 * Math.cos(angle), y2 - 5 * Math.sin(angle)];
    this.line(x1, y1, x - 3 * Math.cos(angle), y - 3 * Math.sin(angle));
    c.beginPath();
    c.moveTo(x, y);
    for (const turn of [0.4, -0.4]) c.lineTo(x - size * Math.cos(angle + turn), y - size * Math.sin(angle + turn));
    c.fill();
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} radius
   */
  circle(x, y, radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    return this.context;
  }

  /**
   * Stamps a glyph, which is far quicker than filling its shape each time.
   * @param {Glyph} glyph
   * @param {number} x
   * @param {number} y
   */
  glyph(glyph, x, y) {
    const stamp = this.#stamps.get(glyph) ?? this.#cut(glyph);
    this.context.drawImage(stamp, Math.round(x) - 7, y - 7, 14, 14);
  }

  /** @param {Glyph} glyph */
  #cut(glyph) {
    const size = Math.ceil(14 * devicePixelRatio);
    const stamp = Object.assign(document.createElement("canvas"), { width: size, height: size });
    const c = /** @type {CanvasRenderingContext2D} */ (stamp.getContext("2d"));
    c.setTransform(size / 14, 0, 0, size / 14, size / 2, size / 2);
    if (glyph === "dot") {
      Object.assign(c, { fillStyle: this.colours.paper, strokeStyle: this.colours.dim, lineWidth: 1.3 });
      c.arc(0, 0, 3.2, 0, 2 * Math.PI);
      c.fill();
      c.stroke();
    } else if (glyph === "cross") {
      Object.assign(c, { strokeStyle: this.colours.bad, lineWidth: 2.5 });
      c.stroke(new Path2D("M-5 -5L5 5M5 -5L-5 5"));
    } else {
      c.fillStyle = this.colours[glyph === "diamond" ? "ink" : glyph];
      for (const [x, y] of outlines[glyph]) c.lineTo(x, y);
      c.fill();
    }
    this.#stamps.set(glyph, stamp);
    return stamp;
  }

  /**
   * Writes text with a rim, so that the arrows under it do not strike it through.
   * @param {string} text
   * @param {number} x
   * @param {number} y
   */
  label(text, x, y) {
    const c = this.context;
    c.save();
    c.setLineDash([]);
    Object.assign(c, { strokeStyle: this.colours.lane, lineWidth: 4, lineJoin: "round" });
    c.strokeText(text, x, y);
    c.restore();
    c.fillText(text, x, y);
  }

  /**
   * Shortens text to a width, in the middle since names differ at both ends.
   * @param {string} text
   * @param {number} width
   */
  fit(text, width) {
    const letters = [...visible(text.length > 200 ? text.slice(0, 100) + text.slice(-100) : text)];
    const full = this.context.measureText(letters.join("")).width;
    if (full <= width) return letters.join("");
    const half = Math.max(1, Math.floor((letters.length * width) / full / 2) - 1);
    return `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
  }
}
