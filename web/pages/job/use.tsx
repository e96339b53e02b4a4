import type { JSX } from "preact";
import { jobPath } from "../../api/client";
import type { Figure, Job, Query, Series } from "../../api/types";
import { useApi } from "../../api/use";
import * as format from "../../format";
import { busyCpusOf, cpusOf } from "../../job";
import { Stat } from "../../ui/layout";

interface Used {
  memory: Figure;
  cpus: Figure;
  gpus: Figure;
  seconds: Figure;
}

/** Accounting has nothing of a job until it ends. Null unless the timelines cover all its nodes. */
function soFar({ nodes, node_count: count, start }: Series): Used | null {
  if (start === null || nodes.length === 0 || nodes.length !== count) return null;
  const seconds = Math.max(...nodes.flatMap((node) => node.time), start) - start;
  const peak = (values: Figure[]) =>
    values.some((each) => each !== null) ? Math.max(...values.map((each) => each ?? 0)) : null;
  return {
    seconds,
    memory: format.sum(nodes, (node) => peak(node.memory_bytes)),
    cpus: format.ratio(
      format.sum(nodes, (node) => node.cpu_time_s),
      seconds,
    ),
    gpus: format.sum(
      nodes.flatMap((node) => node.gpus),
      (gpu) => gpu.mean_utilisation,
    ),
  };
}

function compared(used: Figure, held: Figure, show: format.Format): string {
  if (!held) return used === null ? "Not measured" : "No request is on record";
  if (used === null) return `Not measured. It asked for ${show(held)}.`;
  return used > 1.005 * held
    ? `More than the ${show(held)} that it asked for`
    : `${format.share(used / held)} of the ${show(held)} that it asked for`;
}

export function Use({ job, attempt, everyS }: { job: Job; attempt: Query; everyS: number }): JSX.Element {
  const series = useApi<Series>(
    job.state === "RUNNING" ? jobPath(job.id, "series") : null,
    { ...attempt, points: 20 },
    everyS,
  ).data;
  const used = (series && soFar(series)) ?? {
    memory: job.mem_peak_bytes,
    cpus: busyCpusOf(job),
    gpus: format.ratio(job.gpu_time_s, job.elapsed_s),
    seconds: job.elapsed_s,
  };
  const stat = (label: string, value: Figure, held: Figure, show: format.Format) => (
    <Stat label={`${label}${job.state === "RUNNING" ? ", so far" : ""}`} value={show(value)}>
      {compared(value, held, show)}
    </Stat>
  );
  return (
    <div class="stats">
      {stat("Peak memory", used.memory, job.mem_request_bytes, format.size)}
      {stat("Mean CPUs busy", used.cpus, cpusOf(job), format.number)}
      {!!job.gpus && stat("Mean GPUs busy", used.gpus, job.gpus, format.number)}
      {stat("Run time", used.seconds, job.time_limit_s, format.duration)}
    </div>
  );
}
