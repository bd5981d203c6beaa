import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { type Query, withQuery } from "../api/client.ts";
import type { Role } from "../api/types.ts";

export type PageProps = { params: Record<string, string | undefined>; query: URLSearchParams };

export type Route = {
  /** `:name` captures a segment, and `:name?` one that may be missing. */
  path: string;
  /** The weakest role that may see it. */
  role?: Role;
  load: () => Promise<ComponentType<PageProps>>;
};

function readAddress() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path: path || "/", query: new URLSearchParams(query.join("?")) };
}

export const address = signal(readAddress());

addEventListener("hashchange", () => {
  address.value = readAddress();
});

/** `link` starts with `#`. */
export function navigate(link: string, { replace = false } = {}) {
  if (replace) history.replaceState(null, "", link);
  else history.pushState(null, "", link);
  address.value = readAddress();
}

/** Changes some of the page's query, without a step in the history. Null removes a value. */
export function setQuery(changes: Query) {
  const { path, query } = address.value;
  navigate(withQuery(`#${path}`, { ...Object.fromEntries(query), ...changes }), { replace: true });
}

export function findRoute(routes: Route[], path: string) {
  for (const route of routes) {
    const pattern = route.path.replace(/\/:(\w+)(\??)/g, "(?:/(?<$1>[^/]+))$2");
    const found = new RegExp(`^${pattern}/?$`).exec(path);
    if (found) return { route, params: found.groups ?? {} };
  }
  return undefined;
}
