// Where a pod's container differs from a Slurm job.
import type { Figure, Job } from "./api/types";
import * as format from "./format";

export const isPod = (job: Job): boolean => job.scheduler === "kubernetes";

/** A pod may request a fraction. */
export function cpusOf(job: { cpus: Figure; cpu_request_millis: Figure }): Figure {
  return format.ratio(job.cpu_request_millis, 1000) ?? job.cpus;
}
