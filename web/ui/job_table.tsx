import type { JSX } from "preact";
import type { Job, Text } from "../api/types";
import * as format from "../format";
import { cpusOf, isFailure, wasteOf } from "../job";
import { currentRoute, href } from "../route";
import { Link } from "./layout";
import { type Column, Meter, type Order, Table } from "./table";

/** A sign goes with each colour. */
export function State({ state }: { state: Text }): JSX.Element {
  const [tone, sign] =
    state === "COMPLETED"
      ? ["good", "✓"]
      : state === "RUNNING"
        ? ["busy", "▸"]
        : isFailure(state)
          ? ["bad", "✕"]
          : ["", "○"];
  return (
    <span class={`badge ${tone}`}>
      <span aria-hidden="true">{sign}</span> {format.label(state ?? "unknown")}
    </span>
  );
}

export function Owner({ page, name }: { page: "users" | "accounts"; name: Text }): JSX.Element {
  return name === null ? (
    <>{format.UNKNOWN}</>
  ) : (
    <Link to={href(page, name, { days: currentRoute().query.days })}>{name}</Link>
  );
}

function stateOf(job: Job): JSX.Element {
  return job.state === null && job.states.length > 1 ? (
    <span class="badge" title={job.states.join(", ")}>
      Mixed
    </span>
  ) : (
    <State state={job.state} />
  );
}

export function JobTable(props: { jobs: Job[]; order?: Order; currency?: string | undefined }): JSX.Element {
  const columns: (Column<Job> | false)[] = [
    {
      title: "Job",
      cell: (job) => (
        <>
          <Link to={href("jobs", job.id, { cluster: job.cluster, submit: job.elements > 1 ? null : job.submit })}>
            {job.id}
          </Link>
          {job.elements > 1 && <span class="muted"> ×{format.number(job.elements)}</span>}
        </>
      ),
    },
    {
      title: "Name",
      sort: "name",
      kind: "name",
      cell: (job) => <bdi title={job.name ?? ""}>{format.text(job.name)}</bdi>,
    },
    { title: "User", sort: "user", kind: "name", cell: (job) => <Owner page="users" name={job.user} /> },
    { title: "State", sort: "state", kind: "name", cell: stateOf },
    { title: "Submitted", sort: "submit", cell: (job) => format.minute(job.submit) },
    { title: "Ran", sort: "elapsed", kind: "number", cell: (job) => format.duration(job.elapsed_s) },
    { title: "CPUs", sort: "cpus", kind: "number", cell: (job) => format.number(cpusOf(job)) },
    { title: "CPUs used", sort: "cpu_efficiency", cell: (job) => <Meter value={job.cpu_efficiency} /> },
    { title: "Memory", sort: "memory", kind: "number", cell: (job) => format.size(job.mem_request_bytes) },
    { title: "Memory used", sort: "mem_efficiency", cell: (job) => <Meter value={job.mem_efficiency} /> },
    props.jobs.some((job) => job.gpus) && {
      title: "GPUs",
      sort: "gpus",
      kind: "number",
      cell: (job) => format.number(job.gpus),
    },
    !!props.currency && {
      title: `Waste, ${props.currency}`,
      sort: "waste",
      kind: "number",
      cell: (job) => format.money(wasteOf(job)),
    },
  ];
  return <Table label="jobs" rows={props.jobs} order={props.order} columns={columns.filter((column) => !!column)} />;
}
