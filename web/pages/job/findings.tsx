import type { JSX } from "preact";
import { jobPath } from "../../api/client";
import type { Finding, Findings, Job, Query } from "../../api/types";
import { useApi } from "../../api/use";
import * as format from "../../format";
import { isFailure, isPod } from "../../job";
import { Flags } from "../../ui/controls";
import { Card, Prose } from "../../ui/layout";
import { Loaded } from "../../ui/states";

/** By the cause that `jobfit why` recorded, or else by the job's state. */
const ENDINGS = new Map([
  ["host_oom", "It ran out of memory."],
  ["OUT_OF_MEMORY", "It ran out of memory."],
  ["gpu_oom", "It ran out of GPU memory."],
  ["time_limit", "It reached its time limit."],
  ["TIMEOUT", "It reached its time limit."],
  ["node_failure", "One of its nodes failed."],
  ["NODE_FAIL", "One of its nodes failed."],
]);

function costOf({ lost, expected_kill: kill }: Finding): string {
  const parts = [
    [lost.gpu_s, "GPU"],
    [lost.cpu_s, "core"],
    [lost.memory_byte_s / format.GIB, "GB"],
  ] as const;
  const text = parts
    .filter(([seconds]) => seconds >= 1)
    .map(([seconds, name]) => `${format.hours(seconds)} ${name}-hours`)
    .join(" · ");
  return text && `${kill === null ? "Lost" : "At risk"}: ${text}`;
}

function Ending({ job }: { job: Job }): JSX.Element | null {
  const cause = job.failure_cause;
  const why = <code>jobfit why {job.id}</code>;
  if (isPod(job) && (job.state === "PENDING" || job.reason === "Evicted" || isFailure(job.state)))
    return (
      <p class={job.state === "PENDING" ? "notice" : "notice bad"}>
        <span>
          <strong>
            {job.state === "PENDING" ? "It has not started." : (ENDINGS.get(job.state ?? "") ?? "It failed.")}
          </strong>{" "}
          {job.reason && `Kubernetes says ${job.reason}.`} {why} says what to change.
        </span>
      </p>
    );
  if (job.state === "PENDING")
    return (
      <p class="notice">
        <span>It has not started. On the cluster, {why} says why it waits.</span>
      </p>
    );
  if (!cause && !isFailure(job.state)) return null;
  return (
    <p class="notice bad">
      <span>
        <strong>
          {ENDINGS.get(cause ?? job.state ?? "") ?? `It failed${cause ? `: ${cause.replaceAll("_", " ")}` : ""}.`}
        </strong>{" "}
        On the cluster, {why} reads its log as you, and gives the lines that show the cause and a corrected command.
      </span>
    </p>
  );
}

/** No findings are good news only of a job that was measured and ended well. */
function NoFindings({ job }: { job: Job }): JSX.Element | null {
  if (job.state === "PENDING" || isFailure(job.state)) return null;
  const unmeasured = job.mem_peak_bytes === null && job.cpu_time_s === null;
  return (
    <p class="muted">
      {job.state === "RUNNING"
        ? "Nothing has been found so far. That takes a timeline, until it ends."
        : unmeasured
          ? "Nothing was measured of its use, so nothing can be said of it."
          : "What was measured of its use shows nothing to change."}
    </p>
  );
}

export function FindingList({ job, attempt, everyS }: { job: Job; attempt: Query; everyS: number }): JSX.Element {
  const answer = useApi<Findings>(jobPath(job.id, "findings"), attempt, everyS);
  return (
    <Card title="Findings">
      <Ending job={job} />
      <Loaded answer={answer} what="the findings">
        {({ findings }) =>
          findings.length === 0 ? (
            <NoFindings job={job} />
          ) : (
            <ol class="findings">
              {findings.map((finding) => (
                <li key={finding.id}>
                  <div class="row apart">
                    <h3>
                      {finding.title} <code class="muted small">{finding.id}</code>
                    </h3>
                    <span class="cost">{costOf(finding)}</span>
                  </div>
                  <p>{finding.evidence}</p>
                  {finding.expected_kill !== null && (
                    <p>
                      <strong>Expected kill:</strong> {format.minute(finding.expected_kill)}
                    </p>
                  )}
                  <p>
                    <strong>Fix:</strong> <Prose text={finding.fix} />
                  </p>
                  <Flags flags={[...finding.sbatch_flags, ...finding.settings]} />
                </li>
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}
