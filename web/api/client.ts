import { embedded, embeddedAnswer } from "./embedded";
import type { Query } from "./types";

export class ApiError extends Error {
  /** `status` is 0 if the server was not reached. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Fires "signed-out" when the server no longer knows who is asking. */
export const session = new EventTarget();

export function queryText(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/** Beside the page, under whatever prefix a proxy has given it. */
function urlOf(path: string, query: Query): string {
  return `${location.origin}${location.pathname.replace(/\/?$/, "/")}api/v1/${path}${queryText(query)}`;
}

export async function send<T>(
  method: string,
  path: string,
  query: Query = {},
  body?: object,
  signal?: AbortSignal,
): Promise<T> {
  if (embedded) {
    const answer = embeddedAnswer(embedded, path, query);
    if (answer === null) throw new ApiError(404, "This file does not hold that.");
    return answer as T;
  }
  const response = await fetch(urlOf(path, query), {
    method,
    // No other site's page can send a header of its own without the server's leave.
    headers: { "Jobfit-Request": "1", ...(body && { "Content-Type": "application/json" }) },
    body: body ? JSON.stringify(body) : null,
    signal: signal ?? null,
  }).catch(() => {
    throw new ApiError(0, "The server does not answer.");
  });
  const answer = (await response.json().catch(() => null)) as { error?: string } | null;
  if (response.ok && answer) return answer as T;
  if (response.status === 401 && path !== "session") session.dispatchEvent(new Event("signed-out"));
  throw new ApiError(
    response.status,
    answer?.error ?? `The answer had the status ${response.status}, and was not jobfit's.`,
  );
}

export const jobPath = (id: string, part = ""): string => `jobs/${encodeURIComponent(id)}${part && `/${part}`}`;
