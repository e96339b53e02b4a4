import type { JSX } from "preact";
import type { GpuDetail, NodeDetail, Text } from "../../api/types";
import { useApi } from "../../api/use";
import * as format from "../../format";
import { cpusOf } from "../../job";
import { href, type Route } from "../../route";
import { Owner } from "../../ui/job_table";
import { Card, Page, Stat } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Meter, Table } from "../../ui/table";
import { MarkBadges } from "./marks";
import { worstPressure } from "./metrics";
import { LIVE_S } from "./page";

function Health({ gpu }: { gpu: GpuDetail }): JSX.Element {
  return (
    <>
      <MarkBadges marks={gpu.marks} />
      {gpu.flags
        .filter((flag) => flag.active)
        .map((flag) => (
          <div key={flag.kind} class="small">
            {format.sentence(flag.evidence)}
          </div>
        ))}
    </>
  );
}

function Detail({ detail: { node, jobs } }: { detail: NodeDetail }): JSX.Element {
  const jobLink = (id: Text) => id && <a href={href("jobs", id, { cluster: node.cluster })}>{id}</a>;
  return (
    <>
      {node.reason && (
        <p class="notice">
          <span>
            <strong>Slurm's reason:</strong> {node.reason}
          </span>
        </p>
      )}
      {node.agent !== "live" && (
        <p class="notice">
          {node.agent === "silent"
            ? `Its agent was last heard at ${format.instant(node.seen)}, so its use is unknown. Check that jobfit-agent runs there, and reaches this server.`
            : "No agent has reported from it, so its use is unknown. Run jobfit-agent there."}
        </p>
      )}
      <div class="stats">
        <Stat label="CPUs busy" value={format.number(node.used_cpus)}>
          of {format.number(node.allocated_cpus)} allocated, and {format.number(node.cpus)} in all
        </Stat>
        <Stat label="Memory in use" value={format.size(node.used_mem_bytes)}>
          of {format.size(node.allocated_mem_bytes)} allocated, and {format.size(node.mem_bytes)} in all
        </Stat>
        <Stat label="Time stalled" value={format.share(worstPressure(node))}>
          CPU {format.share(node.cpu_pressure)} · memory {format.share(node.memory_pressure)} · I/O{" "}
          {format.share(node.io_pressure)}
        </Stat>
      </div>
      <Card title="Jobs" about={jobs.length > 0 && "What each asked for in all, and what it uses on this node now."}>
        {jobs.length === 0 ? (
          <Empty title="No job runs here now">
            Go back to <a href={href("nodes")}>the cluster</a>.
          </Empty>
        ) : (
          <Table
            label="jobs"
            rows={jobs}
            columns={[
              { title: "Job", cell: (job) => jobLink(job.id) },
              { title: "Name", kind: "name", cell: (job) => <bdi>{format.text(job.name)}</bdi> },
              { title: "User", cell: (job) => <Owner page="users" name={job.user} /> },
              { title: "Started", cell: (job) => format.minute(job.start) },
              { title: "CPUs", kind: "number", cell: (job) => format.number(cpusOf(job)) },
              { title: "CPUs busy", kind: "number", cell: (job) => format.number(job.used_cpus) },
              { title: "Memory", kind: "number", cell: (job) => format.size(job.mem_request_bytes) },
              { title: "Memory in use", kind: "number", cell: (job) => format.size(job.used_mem_bytes) },
              { title: "GPUs", kind: "number", cell: (job) => format.number(job.gpus) },
            ]}
          />
        )}
      </Card>
      {node.gpus.length > 0 && (
        <Card title="GPUs">
          <Table
            label="GPUs"
            rows={node.gpus}
            columns={[
              {
                title: "GPU",
                cell: (gpu) => (
                  <span title={gpu.uuid ?? ""}>
                    {format.number(gpu.index)} <span class="muted">{gpu.model}</span>
                  </span>
                ),
              },
              {
                title: "Job",
                cell: (gpu) => jobLink(gpu.job) ?? <span class="muted">{gpu.allocated ? "In use" : "Free"}</span>,
              },
              { title: "Busy", cell: (gpu) => <Meter value={gpu.utilisation} /> },
              {
                title: "Memory",
                kind: "number",
                cell: (gpu) => `${format.size(gpu.memory_bytes)} of ${format.size(gpu.memory_size_bytes)}`,
              },
              { title: "Power", kind: "number", cell: (gpu) => format.unit(format.number, "W")(gpu.power_w) },
              { title: "Temperature", kind: "number", cell: (gpu) => format.celsius(gpu.temperature_c) },
              { title: "Marks", kind: "prose", cell: (gpu) => <Health gpu={gpu} /> },
            ]}
          />
        </Card>
      )}
    </>
  );
}

export function NodePage({ route }: { route: Route }): JSX.Element {
  const name = route.id ?? "";
  const answer = useApi<NodeDetail>(`nodes/${encodeURIComponent(name)}`, { cluster: route.query.cluster }, LIVE_S);
  const node = answer.data?.node;
  return (
    <Page
      title={`Node ${name}`}
      badge={node && <MarkBadges marks={node.marks} />}
      about={
        node &&
        [node.state, node.partitions.join(", "), `as of ${format.clock(answer.data?.taken)}`]
          .filter(Boolean)
          .join(" · ")
      }
    >
      <Loaded answer={answer} what="the node">
        {(detail) => <Detail detail={detail} />}
      </Loaded>
    </Page>
  );
}
