import { useEffect, useState } from "preact/hooks";
import { ApiError, queryText, send } from "./client";
import { embedded } from "./embedded";
import type { Query } from "./types";

export interface Answer<T> {
  /** While a new query loads, or after a poll has failed, the last answer of the same path. */
  data: T | undefined;
  error: ApiError | undefined;
  loading: boolean;
  retry: () => void;
}

/** Asks for a path, unless it is null, and again every `everyS` seconds while the page is in view. */
export function useApi<T>(path: string | null, query: Query = {}, everyS = 0): Answer<T> {
  const key = `${path ?? ""}${queryText(query)}`;
  const [tries, setTries] = useState(0);
  const [last, setLast] = useState<{ path: string | null; key: string; data?: T | undefined; error?: ApiError }>();

  useEffect(() => {
    if (path === null) return undefined;
    const stop = new AbortController();
    let timer: number | undefined;
    const later = () => {
      if (everyS > 0 && !embedded) timer = setTimeout(() => void (document.hidden ? later() : ask()), everyS * 1000);
    };
    const ask = async () => {
      try {
        const data = await send<T>("GET", path, query, undefined, stop.signal);
        if (!stop.signal.aborted) setLast({ path, key, data });
      } catch (thrown) {
        const error = thrown instanceof ApiError ? thrown : new ApiError(0, String(thrown));
        if (!stop.signal.aborted)
          setLast((old) => ({ path, key, error, data: old?.key === key ? old.data : undefined }));
      }
      if (!stop.signal.aborted) later();
    };
    void ask();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, tries, everyS]);

  return {
    data: last?.path === path ? last.data : undefined,
    error: last?.key === key ? last.error : undefined,
    loading: path !== null && last?.key !== key,
    retry: () => {
      setLast(undefined);
      setTries(tries + 1);
    },
  };
}
