// What the heatmap can be coloured by, and its marks.
import type { ClusterNode, Figure, Gpu, Mark } from "../../api/types";
import * as format from "../../format";

export interface Metric<Of> {
  name: string;
  label: string;
  of: (each: Of) => Figure;
  format: format.Format;
  range: [number, number];
}

function share<Of>(name: string, label: string, of: (each: Of) => Figure): Metric<Of> {
  return { name, label, of, format: format.share, range: [0, 1] };
}

export function worstPressure(node: ClusterNode): Figure {
  const known = [node.cpu_pressure, node.memory_pressure, node.io_pressure].filter((each) => each !== null);
  return known.length > 0 ? Math.max(...known) : null;
}

export const NODE_METRICS: [Metric<ClusterNode>, ...Metric<ClusterNode>[]] = [
  share("cpu", "CPUs busy", (node) => format.ratio(node.used_cpus, node.cpus)),
  share("cpu_efficiency", "Busy, of the CPUs allocated", (node) => format.ratio(node.used_cpus, node.allocated_cpus)),
  share("cpu_allocated", "CPUs allocated", (node) => format.ratio(node.allocated_cpus, node.cpus)),
  share("memory", "Memory in use", (node) => format.ratio(node.used_mem_bytes, node.mem_bytes)),
  share("mem_efficiency", "In use, of the memory allocated", (node) =>
    format.ratio(node.used_mem_bytes, node.allocated_mem_bytes),
  ),
  share("mem_allocated", "Memory allocated", (node) => format.ratio(node.allocated_mem_bytes, node.mem_bytes)),
  share("pressure", "Time stalled", worstPressure),
];

export const GPU_METRICS: [Metric<Gpu>, ...Metric<Gpu>[]] = [
  share("utilisation", "GPU busy", (gpu) => gpu.utilisation),
  share("memory", "GPU memory in use", (gpu) => gpu.memory_share),
  {
    name: "temperature",
    label: "Temperature",
    of: (gpu) => gpu.temperature_c,
    format: format.celsius,
    range: [30, 90],
  },
];

export function metricNamed<Of>(metrics: [Metric<Of>, ...Metric<Of>[]], name: string | undefined): Metric<Of> {
  return metrics.find((metric) => metric.name === name) ?? metrics[0];
}

/** The gravest first. Each has a shape of its own, as an SVG path in a box of 10 by 10, and needs no colour. */
export const MARKS: { name: Mark; label: string; shape: string }[] = [
  { name: "down", label: "Down or drained", shape: "M1 3.5h8v3H1z" },
  { name: "silent", label: "Silent agent", shape: "M5 1a4 4 0 1 0 .01 0zM5 3.2a1.8 1.8 0 1 1-.01 0z" },
  {
    name: "sick",
    label: "Sick card",
    shape: "M2.4.8 5 3.4 7.6.8 9.2 2.4 6.6 5 9.2 7.6 7.6 9.2 5 6.6 2.4 9.2.8 7.6 3.4 5 .8 2.4z",
  },
  { name: "pressure", label: "High pressure", shape: "M5 .8 9.4 9H.6z" },
  { name: "underused", label: "Under-used GPU", shape: "M5 9.2.6 1h8.8z" },
  { name: "wrong_size", label: "GPU of the wrong size", shape: "M5 .4 9.6 5 5 9.6.4 5z" },
];

export const marksOf = (node: ClusterNode): Mark[] => [...node.marks, ...node.gpus.flatMap((gpu) => gpu.marks)];

/** Its lightness rises steadily, so it reads the same with any kind of colour blindness. */
const STOPS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
] as const;
export const RAMP = Array.from({ length: 33 }, (_, step) => {
  const [from = STOPS[0], to = from] = STOPS.slice(step >> 3);
  return `rgb(${from.map((channel, at) => Math.round(channel + (((to[at] ?? 0) - channel) * (step & 7)) / 8)).join()})`;
});

/** The place in RAMP, or null if the figure is unknown. */
export function shadeOf<Of>(metric: Metric<Of>, each: Of): Figure {
  const value = metric.of(each);
  const [least, most] = metric.range;
  return value === null
    ? null
    : Math.round(Math.min(Math.max((value - least) / (most - least), 0), 1) * (RAMP.length - 1));
}
