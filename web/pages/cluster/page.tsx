import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { ClusterNode, Figure, Nodes } from "../../api/types";
import { useApi } from "../../api/use";
import * as format from "../../format";
import { hrefWith, type Route } from "../../route";
import { Search, Select } from "../../ui/controls";
import { Card, Page, Stat } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/table";
import { Heatmap, nodeHref } from "./heatmap";
import { MarkBadges, MarkIcon } from "./marks";
import { GPU_METRICS, MARKS, marksOf, type Metric, metricNamed, NODE_METRICS, RAMP } from "./metrics";

export const LIVE_S = 10;
const MOST_LISTED = 25;

function Totals({ nodes }: { nodes: ClusterNode[] }): JSX.Element {
  const gpus = nodes.flatMap((node) => node.gpus);
  const held = gpus.filter((gpu) => gpu.allocated);
  const live = nodes.filter((node) => node.agent === "live").length;
  const stat = (label: string, show: format.Format, used: Figure, allocated: Figure, all: Figure) => (
    <Stat label={label} value={show(used)}>
      of {show(allocated)} allocated, and {show(all)} in all
    </Stat>
  );
  const total = (key: "cpus" | "mem_bytes") =>
    [
      format.sum(nodes, (node) => node[`used_${key}`]),
      format.sum(nodes, (node) => node[`allocated_${key}`]),
      format.sum(nodes, (node) => node[key]),
    ] as const;
  return (
    <div class="stats">
      <Stat label="Nodes" value={format.number(nodes.length)}>
        {format.number(live)} with a live agent, whose use is counted
      </Stat>
      {stat("CPUs busy", format.number, ...total("cpus"))}
      {stat("Memory in use", format.size, ...total("mem_bytes"))}
      {gpus.length > 0 &&
        stat(
          "GPUs busy",
          format.number,
          held.length > 0 ? format.sum(held, (gpu) => gpu.utilisation) : 0,
          held.length,
          gpus.length,
        )}
    </div>
  );
}

function Scale<Of>({ metric }: { metric: Metric<Of> }): JSX.Element {
  return (
    <span>
      {metric.format(metric.range[0])}
      <i class="ramp" style={{ background: `linear-gradient(to right, ${RAMP.join()})` }} />
      {metric.format(metric.range[1])}
    </span>
  );
}

/** A node is drawn once, under its first partition. */
function partitionsOf(nodes: ClusterNode[]): [string, ClusterNode[]][] {
  const several = new Set(nodes.map((node) => node.cluster).filter(Boolean)).size > 1;
  const groups = new Map<string, ClusterNode[]>();
  for (const node of nodes) {
    const name = `${several && node.cluster ? `${node.cluster}: ` : ""}${node.partitions[0] ?? "No partition known"}`;
    const group = groups.get(name) ?? [];
    groups.set(name, group);
    group.push(node);
  }
  return [...groups];
}

function Cluster({ all, route }: { all: ClusterNode[]; route: Route }): JSX.Element {
  const { metric, gpu_metric: gpuMetric, mark, search = "" } = route.query;
  const nodes = useMemo(
    () => all.filter((node) => node.name.includes(search) || node.partitions.includes(search)),
    [all, search],
  );
  const groups = useMemo(() => partitionsOf(nodes), [nodes]);
  const marked = useMemo(
    () => nodes.map((node) => ({ node, marks: marksOf(node) })).filter(({ marks }) => marks.length > 0),
    [nodes],
  );
  const listed = marked.filter(({ marks }) => !mark || marks.some((each) => each === mark));
  // With no agents, only the allocation is known.
  const usual = all.some((node) => node.agent !== "none") ? undefined : "cpu_allocated";
  const by = { node: metricNamed(NODE_METRICS, metric ?? usual), gpu: metricNamed(GPU_METRICS, gpuMetric), mark };
  const hasGpus = all.some((node) => node.gpus.length > 0);
  return (
    <>
      <Totals nodes={nodes} />
      <Card>
        <div class="filters">
          <Select
            label="Colour nodes by"
            name="metric"
            value={by.node.name}
            choices={NODE_METRICS.map(({ name, label }) => [name, label])}
          />
          {hasGpus && (
            <Select
              label="Colour GPUs by"
              name="gpu_metric"
              value={by.gpu.name}
              choices={GPU_METRICS.map(({ name, label }) => [name, label])}
            />
          )}
          <Search label="Find" name="search" value={search} hint="Part of a node's name, or a partition" />
        </div>
        <div class="row apart">
          <div class="row" role="group" aria-label="Pick out the nodes with a mark">
            {MARKS.map(({ name, label, shape }) => (
              <a
                key={name}
                class="badge chip"
                href={hrefWith({ mark: mark === name ? null : name })}
                aria-current={mark === name}
              >
                <MarkIcon shape={shape} /> {label}{" "}
                <strong>{format.number(marked.filter(({ marks }) => marks.includes(name)).length)}</strong>
              </a>
            ))}
          </div>
          <div class="legend">
            <Scale metric={by.node} />
            {by.gpu.format !== by.node.format && <Scale metric={by.gpu} />}
            <span>
              <i class="unknown" />
              Unknown
            </span>
            {hasGpus && (
              <span>
                <i class="free" />
                Free GPU
              </span>
            )}
          </div>
        </div>
        {groups.map(([name, members]) => (
          <div key={name}>
            <h3 class="group">
              {name} <span class="muted small">{format.count(members.length, "node")}</span>
            </h3>
            <Heatmap name={name} nodes={members} total={nodes.length} by={by} />
          </div>
        ))}
        {groups.length === 0 && <Empty title="No node matches">Shorten the search.</Empty>}
      </Card>
      {listed.length > 0 && (
        <Card
          title="Needs attention"
          about={
            listed.length > MOST_LISTED &&
            `The first ${MOST_LISTED} of ${format.number(listed.length)}. Pick a mark, or search.`
          }
        >
          <Table
            label="marked nodes"
            rows={listed.slice(0, MOST_LISTED)}
            columns={[
              { title: "Node", cell: ({ node }) => <a href={nodeHref(node)}>{node.name}</a> },
              { title: "Partitions", cell: ({ node }) => node.partitions.join(", ") },
              { title: "State", cell: ({ node }) => format.text(node.state) },
              { title: "Jobs", kind: "number", cell: ({ node }) => format.number(node.job_count) },
              { title: "Marks", kind: "prose", cell: ({ marks }) => <MarkBadges marks={marks} /> },
            ]}
          />
        </Card>
      )}
    </>
  );
}

export function ClusterPage({ route }: { route: Route }): JSX.Element {
  const answer = useApi<Nodes>("nodes", {}, LIVE_S);
  return (
    <Page
      title="Cluster"
      about={
        answer.data &&
        `As of ${format.clock(answer.data.taken)}, and renewed every ${LIVE_S} s. Choose a node for its jobs.`
      }
    >
      <Loaded answer={answer} what="the nodes">
        {({ nodes }) =>
          nodes.length > 0 ? (
            <Cluster all={nodes} route={route} />
          ) : (
            <Card>
              <Empty title="No nodes to show">
                You see the nodes on which your jobs run now; admins see all. Nodes appear once{" "}
                <code>jobfit serve</code> can ask Slurm, or <code>jobfit-agent</code> runs on them.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
