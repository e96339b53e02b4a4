// Every view is a fragment, as #/jobs?user=alice, which needs nothing of a proxy and works in a file.
import { useEffect, useState } from "preact/hooks";
import { queryText } from "./api/client";
import type { Query } from "./api/types";

export interface Route {
  page: string;
  id: string | undefined;
  query: Record<string, string | undefined>;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentRoute(): Route {
  const [, page = "", id, query = ""] = /^#?\/?([^/?]*)(?:\/([^?]+))?\/?(?:\?(.*))?$/.exec(location.hash) ?? [];
  return { page, id: id && decoded(id), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function href(page: string, id?: string, query: Query = {}): string {
  return `#/${page}${id === undefined ? "" : `/${encodeURIComponent(id)}`}${queryText(query)}`;
}

/** This view with other parameters. Null removes one. */
export function hrefWith(changes: Query): string {
  const { page, id, query } = currentRoute();
  return href(page, id, { ...query, ...changes });
}

export function go(to: string, replace = false): void {
  if (replace) location.replace(to);
  else location.assign(to);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

/** What tells the view's attempt from others with its id. */
export function attemptIn({ query: { cluster, submit } }: Route): Query {
  return { cluster, submit };
}

export function numberIn(text: string | undefined): number | null {
  return text && Number.isFinite(Number(text)) ? Number(text) : null;
}
