import { useState } from "preact/hooks";
import { data } from "./client.ts";
import { type Load, useLoad } from "./hooks.ts";

type Listed<T> = { items: T[]; next?: string | null };
type Call<T> = (page: { limit: number; after?: string }) => Promise<{ data?: Listed<T> }>;

export type Pages<T> = Load<T[]> & {
  hasMore: boolean;
  /** Adds up to so many items, and tells whether there are still more. */
  loadMore: (limit?: number) => Promise<boolean>;
};

const PAGE_SIZE = 100;

/** For a list without an end, such as a log: its first page, and more on request. `inputs` are those of `useLoad`. */
export function usePages<T>(call: Call<T>, inputs: unknown[]): Pages<T> {
  const first = useLoad(() => data(call({ limit: PAGE_SIZE })), inputs);
  const [grown, setGrown] = useState<Listed<T> & { first: unknown }>();
  const listed = grown && grown.first === first.data ? grown : first.data;

  async function loadMore(limit = PAGE_SIZE) {
    if (!listed?.next) return false;
    const { items, next } = await data(call({ limit, after: listed.next }));
    setGrown({ items: listed.items.concat(items), next, first: first.data });
    return Boolean(next);
  }
  return { ...first, data: listed?.items, hasMore: Boolean(listed?.next), loadMore };
}
