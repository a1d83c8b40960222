// Where the data comes from: the file itself, or the server.

import { Run } from "./run.js";
import { matcher } from "./search.js";

/** @import { Overview, ExcerptData } from "./types.js" */

/**
 * @param {string} id of the element that holds it in a file
 * @param {string} url
 */
async function load(id, url) {
  const embedded = document.getElementById(id);
  if (embedded) return JSON.parse(embedded.textContent);
  // A URL that is resolved against the location would carry any user name and password, which fetch refuses.
  const response = await fetch(new URL(url, location.origin + location.pathname));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @returns {Promise<Overview>} */
export async function loadOverview() {
  const overview = await load("overview", "api/overview");
  return { ...overview, findings: overview.findings ?? [], cuts: overview.cuts ?? [] };
}

/**
 * @param {Overview} overview
 * @param {number} part
 * @returns {Promise<ExcerptData>}
 */
export function loadExcerpt({ revision }, part) {
  return load(`excerpt-${part}`, `api/excerpt?${new URLSearchParams({ revision, part: String(part) })}`);
}

/**
 * The first match for the text outside a part, going on from its end and round to its beginning.
 * @param {Overview} overview
 * @param {number} after
 * @param {string} text
 * @returns {Promise<{event: string, rank: number} | null>}
 */
export async function findBeyond(overview, after, text) {
  const { revision, parts, processes } = overview;
  if (revision) return load("", `api/find?${new URLSearchParams({ revision, part: String(after), text })}`);
  for (let step = 1; step < parts.length; step++) {
    const part = (after + step) % parts.length;
    const run = new Run(processes, await loadExcerpt(overview, part));
    const event = matcher(run, text).indexOf(1);
    if (event >= 0) return { event: run.name(event), rank: parts[part].from + event };
  }
  return null;
}

/**
 * The part in whose middle an event lies best, or -1.
 * @param {Overview} overview
 * @param {number} rank
 */
export function partOf({ parts }, rank) {
  const depths = parts.map(({ from, to }) => Math.min(rank - from, to - 1 - rank));
  const deepest = Math.max(...depths);
  return deepest < 0 ? -1 : depths.indexOf(deepest);
}
