// What the pages read from a job, be it Slurm's or a pod's container.
import type { Figure, Job, Tally, Text } from "./api/types";
import * as format from "./format";

export const FAILURES = ["FAILED", "OUT_OF_MEMORY", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL", "DEADLINE"];
export const isFailure = (state: Text): boolean => FAILURES.includes(state ?? "");
export const isActive = (job: Job): boolean => ["PENDING", "RUNNING", "SUSPENDED"].includes(job.state ?? "");
export const isPod = (job: Job): boolean => job.scheduler === "kubernetes";

/** A pod may request a fraction. */
export function cpusOf(job: { cpus: Figure; cpu_request_millis: Figure }): Figure {
  return format.ratio(job.cpu_request_millis, 1000) ?? job.cpus;
}

export const busyCpusOf = (job: Job): Figure => format.ratio(job.cpu_time_s, job.elapsed_s);

/** With no use measured and no failure, it is unknown, not none. */
export function wasteOf({ cost }: Job | Tally): Figure {
  return cost.wasted === null && !cost.failed ? null : cost.avoidable;
}
