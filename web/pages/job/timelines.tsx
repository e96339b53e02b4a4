import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Figure, GpuSeries, NodeSeries, Series } from "../../api/types";
import * as format from "../../format";
import { cpusOf } from "../../job";
import { Chart, type Line, lineStyle, type Span } from "../../ui/chart";
import { select } from "./selection";

type Key = { [K in keyof NodeSeries]: NodeSeries[K] extends Figure[] ? K : never }[keyof NodeSeries];
type Plain = Omit<Line, "colour">;

function chartsOf(series: Series, nodes: NodeSeries[]) {
  const several = nodes.length > 1;
  const named = (node: NodeSeries, label: string) => (several ? `${node.node} ${label}`.trim() : label || "Used");
  const ofNodes = (...keys: [Key, string][]): Plain[] =>
    nodes.flatMap((node) =>
      keys.map(([key, label]) => ({ label: named(node, label), time: node.time, values: node[key] })),
    );
  const ofGpus = (values: (gpu: GpuSeries) => Figure[]): Plain[] =>
    nodes.flatMap((node) =>
      node.gpus.map((gpu, place) => ({ label: named(node, `GPU ${place}`), time: node.time, values: values(gpu) })),
    );
  const time = [...new Set(nodes.flatMap((node) => node.time))].sort((one, other) => one - other);
  const limit = (label: string, value: Figure): Line[] =>
    value ? [{ label, time, values: time.map(() => value), colour: "text", style: "dashed" }] : [];
  const count = series.node_count ?? 1;
  const request = (total: Figure) => limit(count > 1 ? "Requested, a node" : "Requested", format.ratio(total, count));
  const ceiling = (value: Figure) => limit("Limit", value).map((line): Line => ({ ...line, colour: "bad" }));
  const cpuLimit = format.ratio(series.cpu_limit_millis, 1000);
  const smallestGpu = Math.min(...nodes.flatMap((node) => node.gpus.map((gpu) => gpu.memory_size_bytes ?? Infinity)));

  const chart = (title: string, show: format.Format, plain: Plain[], limits: Line[] = []) => {
    const known = plain.filter((line) => line.values.some((value) => value !== null));
    const lines = known.map((line, place): Line => ({
      ...line,
      ...lineStyle(place),
      ...(known.length === 1 && { style: "area" }),
    }));
    return known.length === 0
      ? []
      : [
          {
            title,
            format: show,
            lines: [...lines, ...limits],
            top: show === format.share ? 1 : show === format.rate ? 1024 : 0,
          },
        ];
  };
  return [
    ...chart("CPUs busy", format.number, ofNodes(["cpus", ""]), [...request(cpusOf(series)), ...ceiling(cpuLimit)]),
    ...(cpuLimit
      ? chart("Threads throttled", format.number, ofNodes(["throttled_cpus", "Held back by the limit"]))
      : []),
    ...chart(
      "Memory",
      format.size,
      several ? ofNodes(["memory_bytes", ""]) : ofNodes(["memory_bytes", ""], ["cache_bytes", "Page cache"]),
      [...request(series.mem_request_bytes), ...ceiling(series.mem_limit_bytes)],
    ),
    ...chart(
      "GPUs busy",
      format.share,
      ofGpus((gpu) => gpu.utilisation),
    ),
    ...chart(
      "GPU memory",
      format.size,
      ofGpus((gpu) => gpu.memory_bytes),
      limit("Size", Number.isFinite(smallestGpu) ? smallestGpu : null),
    ),
    ...chart("Input and output", format.rate, ofNodes(["read_bytes_per_s", "Read"], ["write_bytes_per_s", "Written"])),
    ...chart(
      "Time stalled",
      format.share,
      ofNodes(["cpu_pressure", "CPU"], ["memory_pressure", "Memory"], ["io_pressure", "I/O"]),
    ),
  ];
}

export function Timelines(props: {
  series: Series;
  node: string | undefined;
  origin: number;
  span: Span;
  borders: number[];
}): JSX.Element {
  const { series, node, ...shared } = props;
  const charts = useMemo(
    () =>
      chartsOf(
        series,
        series.nodes.filter((each) => !node || each.node === node),
      ),
    [series, node],
  );
  return (
    <div class="charts pairs">
      {charts.map((chart) => (
        <Chart key={chart.title} {...chart} {...shared} group="job" onSelect={select} />
      ))}
    </div>
  );
}
