// An array, a heterogeneous job, or the containers of a pod, as a whole.
import type { JSX } from "preact";
import type { Figure, Job } from "../../api/types";
import * as format from "../../format";
import { busyCpusOf, cpusOf, isFailure } from "../../job";
import { JobTable } from "../../ui/job_table";
import { Card, Stat } from "../../ui/layout";

const MOST_LISTED = 500;

export function Parts({ jobs }: { jobs: Job[] }): JSX.Element {
  const failed = (job: Job) => Number(isFailure(job.state));
  const states = [...new Set(jobs.map((job) => job.state))].map(
    (state) =>
      `${format.number(jobs.filter((job) => job.state === state).length)} ${format.label(state ?? "unknown").toLowerCase()}`,
  );
  const range = (label: string, used: (job: Job) => Figure, held: (job: Job) => Figure, show: format.Format) => {
    const known = jobs
      .map(used)
      .filter((each) => each !== null)
      .sort((one, other) => one - other);
    const asked = jobs.map(held).reduce((most, each) => ((each ?? 0) > (most ?? 0) ? each : most), null);
    return (
      <Stat label={label} value={show(known.at(-1))}>
        {known.length > 0 ? `The median is ${show(known[known.length >> 1])}.` : "Not measured."}{" "}
        {asked && `The request was ${show(asked)}.`}
      </Stat>
    );
  };
  return (
    <>
      <div class="stats">
        <Stat label="Parts" value={format.number(jobs.length)}>
          {states.join(", ")}
        </Stat>
        {range(
          "Highest memory",
          (job) => job.mem_peak_bytes,
          (job) => job.mem_request_bytes,
          format.size,
        )}
        {range("Most CPUs busy", busyCpusOf, cpusOf, format.number)}
        {range(
          "Longest run",
          (job) => job.elapsed_s,
          (job) => job.time_limit_s,
          format.duration,
        )}
      </div>
      <Card
        title="Parts"
        about={`Failures come first. Choose a part for its findings.${jobs.length > MOST_LISTED ? ` These are the first ${MOST_LISTED}.` : ""}`}
      >
        <JobTable jobs={[...jobs].sort((one, other) => failed(other) - failed(one)).slice(0, MOST_LISTED)} />
      </Card>
    </>
  );
}
