// The console's routes. They are relative, so that the pages work behind a proxy's prefix.

export const UNAUTHORIZED = 401;
export const NOT_FOUND = 404;
export const TOO_MANY_REQUESTS = 429;

const READ_TIMEOUT_MS = 5000;
/** The cluster's page, if this is the console of one of its topologies. */
export const CLUSTER_PATH = /^(.*\/)topologies\/[^/]+\/$/.exec(location.pathname)?.[1];
// Topologies behind one proxy share an origin, and so their storage. Those of a cluster have its token.
const TOKEN_KEY = `rainband-token:${CLUSTER_PATH ?? location.pathname}`;

/** Why a request did not succeed. */
export class Failure extends Error {
  /**
   * @param {number} status Of HTTP, or 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function asFailure(error) {
  return error instanceof Failure ? error : new Failure(0, "There was no answer.");
}

/** @type {string | null} */
let token = null;
try {
  token = sessionStorage.getItem(TOKEN_KEY);
} catch {
  // The browser forbids storage, so the token is asked for at each load.
}

export const hasToken = () => token !== null;

/** @param {string} value */
export function setToken(value) {
  token = value;
  try {
    sessionStorage.setItem(TOKEN_KEY, value);
  } catch {
    // As above.
  }
}

/**
 * @param {string} url
 * @param {RequestInit} init
 */
async function request(url, init) {
  const headers = token === null ? undefined : { Authorization: `Bearer ${token}` };
  const response = await fetch(url, { ...init, headers, cache: "no-store" });
  if (response.ok) return response.text();
  // A proxy's refusal need not be JSON.
  const refusal = await response.json().catch(() => null);
  throw new Failure(response.status, refusal?.errorMessage ?? `The answer was HTTP ${response.status}.`);
}

/** @typedef {Record<string, string | number | undefined>} Query */

/**
 * @param {string} path
 * @param {Query} [query]
 */
function getText(path, query = {}) {
  const pairs = Object.entries(query)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeURIComponent(value)}`));
  const url = pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
  return request(url, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
}

/**
 * @param {string} path
 * @param {Query} [query]
 */
const get = async (path, query) => JSON.parse(await getText(path, query));

/** @param {string} name */
const componentPath = (name) => `api/components/${encodeURIComponent(name)}`;

/**
 * Keeps a number as it was written, where the browser can: a double would round a 64-bit id.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  return typeof value === "number" && context?.source ? Reflect.get(JSON, "rawJSON")(context.source) : value;
}

export const api = {
  /** @type {() => Promise<Api.Cluster>} */
  cluster: () => get("api/cluster"),
  /** @type {(topology: string, lines: number) => Promise<Api.Logs>} */
  logs: (topology, lines) => get(`api/topologies/${encodeURIComponent(topology)}/logs`, { lines }),
  /** @type {() => Promise<Api.Status>} */
  status: () => get("api/status"),
  /** @type {(name: string) => Promise<Api.ComponentDetail>} */
  component: (name) => get(componentPath(name)),
  /** @type {(seconds: number, component?: string) => Promise<Api.History>} */
  history: (seconds, component) => get("api/history", { seconds, component }),
  /** @type {() => Promise<Api.Attempt[]>} */
  transactions: () => get("api/transactions"),
  /** @type {(component?: string) => Promise<Api.Incident[]>} */
  errors: (component) => get("api/errors", { component }),
  /** @type {(component?: string) => Promise<Api.DeadLetter[]>} */
  deadLetters: (component) => get("api/dead-letters", { component }),
  /** @type {(name: string, query: {after?: number, stream?: string, side: string}) => Promise<Api.Sample>} */
  sample: (name, query) => get(`${componentPath(name)}/sample`, query),
  /** @type {(name: string, key: string) => Promise<Api.StateValue>} */
  async state(name, key) {
    const text = await getText(`${componentPath(name)}/state`, { key });
    return { ...JSON.parse(text, keepDigits), transaction: JSON.parse(text).transaction };
  },
  /** @type {(action: "activate" | "deactivate" | "stop") => Promise<unknown>} */
  act: (action) => request(`api/${action}`, { method: "POST" }),
  /** @type {(name: string, argument: string) => Promise<string>} */
  call: (name, argument) => request(`drpc/${encodeURIComponent(name)}`, { method: "POST", body: argument }),
};
