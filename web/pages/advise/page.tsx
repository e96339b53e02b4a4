import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type ApiError, send } from "../../api/client";
import type { Advice, Caller, Job } from "../../api/types";
import * as format from "../../format";
import { busyCpusOf } from "../../job";
import type { Route } from "../../route";
import { Copy, Flags, Search, Select } from "../../ui/controls";
import { JobTable } from "../../ui/job_table";
import { Card, Page, Prose } from "../../ui/layout";
import { Empty, Failure, Loading } from "../../ui/states";
import { Range, RangeLegend } from "./range";

const RISKS = [
  ["", "The site's"],
  ["0.005", "0.5%"],
  ["0.01", "1%"],
  ["0.02", "2%"],
  ["0.05", "5%"],
  ["0.1", "10%"],
] as const;
const HINT = "#!/bin/bash\n#SBATCH --job-name=align\n#SBATCH --cpus-per-task=8 --mem=64G --time=12:00:00\n…";

/** A script may hold secrets, so it outlasts a visit to another page, but is in no address or storage. */
const kept = { draft: "", asked: null as { script: string } | null };

function Diff({ diff }: { diff: string }): JSX.Element {
  const kind = (line: string) =>
    /^(---|\+\+\+|@@)/.test(line) ? "muted" : line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "";
  return (
    <pre class="diff" tabIndex={0}>
      {diff
        .trimEnd()
        .split("\n")
        .map((line, place) => (
          <div key={place} class={kind(line)}>
            {line}
          </div>
        ))}
    </pre>
  );
}

function Sizes({ title, advice, like }: { title: string; advice: Advice; like: Job[] }): JSX.Element {
  const flags = advice.settings ?? advice.sbatch_flags;
  return (
    <Card
      title={title}
      tools={advice.time.p50_s !== null && <RangeLegend />}
      about={
        advice.risk !== null &&
        `The chance that a limit kills the job is ${format.share(advice.risk)}; as requested, ${format.share(advice.request_risk)}.`
      }
    >
      {flags.length > 0 ? (
        <Flags flags={flags} />
      ) : (
        <p>
          <strong>Keep the request as it is.</strong>
        </p>
      )}
      <Range
        title="Memory"
        sizing={advice.memory}
        unit="_bytes"
        show={format.size}
        seen={like.map((job) => job.mem_peak_bytes)}
      />
      <Range
        title="Time"
        sizing={advice.time}
        unit="_s"
        show={format.duration}
        seen={like.map((job) => job.elapsed_s)}
      />
      <Range title="CPUs" sizing={advice.cpus} unit="" show={format.number} seen={like.map(busyCpusOf)} />
      {advice.gpu && (
        <Range title="Memory of one GPU" sizing={advice.gpu.memory} unit="_bytes" show={format.size} seen={[]} />
      )}
      {advice.warnings
        .filter((warning) => !advice.setup_warnings.includes(warning))
        .map((warning) => (
          <p key={warning} class="notice">
            {format.sentence(warning)}
          </p>
        ))}
      <ul class="muted small">
        {advice.evidence.map((line) => (
          <li key={line}>{format.sentence(line)}</li>
        ))}
      </ul>
    </Card>
  );
}

function Result({ advice }: { advice: Advice }): JSX.Element {
  return (
    <>
      {advice.checks?.map((check) => (
        <p key={check.message} class="notice bad">
          <span>
            <strong>
              {check.line !== null && `Line ${check.line}: `}
              {check.message}.
            </strong>{" "}
            {check.fix && <Prose text={format.sentence(check.fix)} />}
          </span>
        </p>
      ))}
      {advice.containers ? (
        advice.containers.map((each, place) => (
          <Sizes key={place} title={`Advice for ${each.workload}/${each.container}`} advice={each} like={[]} />
        ))
      ) : advice.components ? (
        advice.components.map((each, place) => (
          <Sizes key={place} title={`Advice for component ${place}`} advice={each} like={[]} />
        ))
      ) : (
        <Sizes title="Advice" advice={advice} like={advice.like_jobs ?? []} />
      )}
    </>
  );
}

export function AdvisePage({ route, caller }: { route: Route; caller: Caller }): JSX.Element {
  const { risk, user } = route.query;
  const [draft, setDraft] = useState(kept.draft);
  const [asked, setAsked] = useState(kept.asked);
  const [outcome, setOutcome] = useState<{ advice?: Advice; error?: ApiError }>({});
  Object.assign(kept, { draft, asked });

  useEffect(() => {
    if (!asked) return undefined;
    const stop = new AbortController();
    setOutcome({});
    send<Advice>("POST", "advice", { risk, user, details: "true" }, asked, stop.signal).then(
      (advice) => setOutcome({ advice }),
      (error: unknown) => !stop.signal.aborted && setOutcome({ error: error as ApiError }),
    );
    return () => stop.abort();
  }, [asked, risk, user]);

  const ask = (event: Event) => {
    event.preventDefault();
    if (draft.trim()) setAsked({ script: draft });
  };
  const { advice, error } = outcome;
  return (
    <Page
      title="Advise"
      about="What a job needs, from the history of jobs like it. Nothing is submitted, and the script is not kept."
    >
      <div class="halves">
        <div class="stack">
          <Card>
            <form class="stack" onSubmit={ask}>
              <label class="field">
                <span>Batch script or Kubernetes manifest</span>
                <textarea
                  required
                  rows={14}
                  wrap="off"
                  spellcheck={false}
                  placeholder={HINT}
                  value={draft}
                  onInput={(event) => setDraft(event.currentTarget.value)}
                  onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && ask(event)}
                />
              </label>
              <div class="filters">
                <Select label="Risk of a kill" name="risk" value={risk} choices={RISKS} />
                {caller.role !== "user" && <Search label="For user" name="user" value={user} />}
                <button class="primary" type="submit">
                  Advise
                </button>
              </div>
              <p class="muted small">
                On the cluster, <code>jobfit advise job.sh</code> also reads the job's code and inputs, which this page
                cannot.
              </p>
            </form>
          </Card>
          {advice?.diff && (
            <Card title="The change to the script" tools={<Copy text={advice.diff} />}>
              <Diff diff={advice.diff} />
            </Card>
          )}
        </div>
        <div class="stack" aria-live="polite">
          {!asked && (
            <Card>
              <Empty title="Paste a batch script">
                Keep its --job-name: like jobs are found by their name and request.
              </Empty>
            </Card>
          )}
          {asked && !advice && !error && <Loading what="the advice" />}
          {error && <Failure error={error} />}
          {advice && <Result advice={advice} />}
        </div>
      </div>
      {!!advice?.like_jobs?.length && (
        <Card title="Like jobs" about="The latest that have ended.">
          <JobTable jobs={advice.like_jobs} />
        </Card>
      )}
    </Page>
  );
}
