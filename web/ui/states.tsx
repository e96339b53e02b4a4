// What a view shows in place of its data. Each says what to do next.
import type { ComponentChildren, JSX } from "preact";
import type { ApiError } from "../api/client";
import type { Answer } from "../api/use";
import { sentence } from "../format";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p class="muted">{children}</p>
    </div>
  );
}

export function NoHistory(): JSX.Element {
  return (
    <Empty title="No jobs here yet">
      Widen the period or the filter. If jobfit is new, run <code>jobfit sync</code> on the cluster, or{" "}
      <code>jobfit import</code> with a dump of sacct.
    </Empty>
  );
}

function remedy(status: number): string {
  if (status === 400) return "Correct that, and try again.";
  if (status === 403) return "An admin of jobfit can give you the role for it.";
  if (status === 404) return "Check the address. You are shown only what your role may see.";
  if (status === 429 || status === 503) return "Try again in a few seconds.";
  return "Check that jobfit serve still runs, and your connection or tunnel to it.";
}

export function Failure({ error, retry }: { error: ApiError; retry?: () => void }): JSX.Element {
  return (
    <div class="notice bad" role="alert">
      <p>
        <strong>{sentence(error.message)}</strong> {remedy(error.status)}
      </p>
      {retry && <button onClick={retry}>Try again</button>}
    </div>
  );
}

export function Loading({ what }: { what: string }): JSX.Element {
  return (
    <div class="empty loading" role="status" aria-busy="true">
      <span class="spinner" /> Loading {what}…
    </div>
  );
}

export function Loaded<T>(props: {
  answer: Answer<T>;
  what: string;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  const { data, error, loading, retry } = props.answer;
  return (
    <>
      {error && <Failure error={error} retry={retry} />}
      {data !== undefined && (
        <div class={`stack ${loading || error ? "stale" : ""}`} aria-busy={loading}>
          {props.children(data)}
        </div>
      )}
      {data === undefined && !error && <Loading what={props.what} />}
    </>
  );
}
