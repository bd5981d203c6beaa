import createClient from "openapi-fetch";
import { ApiError } from "./errors.ts";
import type { paths } from "./schema.d.ts";

const BASE_URL = new URL(".", location.href).href.slice(0, -1);

/** Has the event `logged-out` when the server no longer knows the session. */
export const apiEvents = new EventTarget();

async function fetchOrThrow(request: Request): Promise<Response> {
  const response = await fetch(request).catch((cause) => {
    throw new ApiError("unreachable", String(cause));
  });
  if (response.ok) return response;
  // A proxy's refusal is not JSON.
  const body = await response.json().catch(() => null);
  const code = body?.error?.code ?? { 413: "too_large", 502: "unreachable", 504: "unreachable" }[response.status] ?? "failed";
  if (code === "not_logged_in") apiEvents.dispatchEvent(new Event("logged-out"));
  throw new ApiError(code, body?.error?.message ?? `HTTP ${response.status}`);
}

/** A call that fails throws an `ApiError`. */
export const api = createClient<paths>({ baseUrl: BASE_URL, headers: { "X-Requested-With": "fleet" }, fetch: fetchOrThrow });

/** The body of a call's answer. */
export async function data<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

type PageQuery = { limit: number; after?: string };

/** All items of a list. `call` is to put what it is given into its query. */
export async function allPages<T>(call: (page: PageQuery) => Promise<{ data?: { items: T[]; next?: string | null } }>) {
  let items: T[] = [];
  let after: string | undefined;
  do {
    const page = await data(call({ limit: 10_000, after }));
    items = items.concat(page.items);
    after = page.next ?? undefined;
  } while (after);
  return items;
}

/** For downloads and streams. `path` starts with `/api`. */
export const apiUrl = (path: string, query: Query = {}) => BASE_URL + withQuery(path, query);

export type Query = Record<string, string | number | boolean | null | undefined>;

/** Values that are null or empty are left out. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : path;
}
