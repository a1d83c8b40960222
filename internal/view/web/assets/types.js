// The data that the Go side sends: overview.go and analysis/diagram/excerpt.go. An empty list may come as null.

/**
 * @typedef {object} Overview
 * @property {string[]} preface the verdict, then what was loaded and checked
 * @property {string} leftOut
 * @property {string[] | null} warnings
 * @property {string} reference
 * @property {string[][] | null} clocks a header and its rows
 * @property {Process[]} processes
 * @property {Finding[]} findings
 * @property {Candidate[]} cuts
 * @property {{from: number, to: number, label: string}[]} parts ranges of ranks
 * @property {boolean} narrowed it holds only what a filter shows
 * @property {string} revision
 */

/** @typedef {{name: string, service: string, first: number, count: number, skips?: [number, number][]}} Process */

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {string} certainty
 * @property {string} kind
 * @property {string} pattern
 * @property {string} title
 * @property {[string, string]} operations
 * @property {string} headline
 * @property {string[] | null} caveats
 * @property {{name: string, request: string, process: string, where: string}[]} parties
 * @property {string} reach
 * @property {Step[]} steps
 * @property {[number, number]} shading ids of its first and last event
 * @property {string} shadingName
 * @property {string[] | null} fixes
 * @property {string} picture
 */

/**
 * @typedef {{party: string, text: string, time: string, event: string, rank: number,
 *   trace: string, source: string, code: string, evidence: string}} Step
 */

/** @typedef {GlobalState & {why: string, finding: string, counts: number[], rank: number}} Candidate */

/** @typedef {{processes: ProcessState[], in_flight: Message[]}} GlobalState */

/**
 * @typedef {object} ProcessState
 * @property {string} process
 * @property {{id: string, type: string, name: string}} last
 * @property {boolean} [focus] the cut was chosen for an event of this process
 * @property {{name: string}[]} open_spans
 * @property {{lock: string, shared?: boolean}[]} locks
 * @property {Record<string, string>} state
 */

/** @typedef {{send: string, receive: string | null, kind: string, name: string}} Message */

/**
 * Events are named by ids, which count through the run as the report has it, process by process. -1 is none.
 * @typedef {object} ExcerptData
 * @property {number[]} low
 * @property {number[]} high
 * @property {string[]} strings
 * @property {number} origin
 * @property {Record<"process" | "lamport" | "type" | "name" | "trace" | "span" | "file" | "line", number[]>
 *   & Record<"at" | "error", (number | null)[]>} events
 * @property {Record<"start" | "end" | "name" | "failed", number[] | null>} spans
 * @property {Record<"from" | "to" | "kind" | "name", number[] | null>} edges
 * @property {Kind[] | null} kinds
 * @property {{lock: string, shared: boolean, from: number, to: number}[] | null} holds
 * @property {Access[] | null} accesses
 * @property {{name: string, settings: {event: number, value: string}[]}[] | null} variables
 */

/** @typedef {{name: string, why: string, assumed: boolean}} Kind */
/** @typedef {{start: number, end: number, op: string, resource: string}} Access */

/** @typedef {number[]} Frontier how many events of each process a cut holds */

export {};
