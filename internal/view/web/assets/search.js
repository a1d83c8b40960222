// Which events a search or the filters pick. The filters mean what the flags of the same names do.

import { numbers } from "./view.js";

/** @import { Run } from "./run.js" */
/** @import { View } from "./view.js" */

/**
 * Marks the event of that name, or else those whose name, trace id, span id or resource holds the text in any letter case.
 * @param {Run} run
 * @param {string} text
 */
export function matcher(run, text) {
  const found = new Uint8Array(run.length);
  const [named, needle] = [run.byName(text.trim()), text.trim().toLowerCase()];
  if (named >= 0) found[named] = 1;
  if (named >= 0 || !needle) return found;
  const hit = run.data.strings.map((string) => string.toLowerCase().includes(needle));
  const { name, trace, span } = run.data.events;
  for (let event = 0; event < run.length; event++) found[event] = Number(hit[name[event]] || hit[trace[event]] || hit[span[event]]);
  for (const [event, accesses] of run.accesses) {
    if (accesses.some(({ resource }) => resource.toLowerCase().includes(needle))) found[event] = 1;
  }
  return found;
}

/**
 * A list's entries. The whole text counts too, since a name may hold a comma.
 * @param {string} text
 */
function entries(text) {
  return [text, ...text.split(",")].map((entry) => entry.trim()).filter(Boolean);
}

/** @param {string} glob */
function globPattern(glob) {
  return glob.replace(/[$()*+.?[\\\]^{|}]/g, (c) => ({ "*": ".*", "?": "." })[c] ?? `\\${c}`);
}

/**
 * Marks the processes that are hidden, and the events that pass every filter.
 * @param {Run} run
 * @param {View} view
 */
export function filter(run, view) {
  const [services, traces, globs] = [entries(view.service), entries(view.trace.toLowerCase()), entries(view.resource)];
  const unticked = new Set(numbers(view.hide));
  const hidden = run.processes.map(({ name, service }, p) => unticked.has(p) || (services.length > 0 && !services.includes(name) && !services.includes(service)));
  // A 64-bit id is padded with zeros.
  const traced = traces.length > 0 &&
    run.data.strings.map((id) => traces.some((prefix) => id.toLowerCase().startsWith(prefix) || id.startsWith("0".repeat(16) + prefix)));
  const resources = globs.length > 0 && new RegExp(`^(?:${globs.map(globPattern).join("|")})$`, "su");
  const shown = new Uint8Array(run.length);
  for (let event = 0; event < run.length; event++) {
    shown[event] = Number(!hidden[run.process[event]] && (!traced || traced[run.data.events.trace[event]]) &&
      (!resources || Boolean(run.accesses.get(event)?.some(({ resource }) => resources.test(resource)))));
  }
  return { hidden, shown };
}
