// Lays out and paints the heatmap: a tile a node, with its GPUs to its right. One canvas draws thousands in a frame.
import type { ClusterNode, Figure, Gpu, Mark } from "../../api/types";
import { colour } from "../../theme";
import { MARKS, marksOf, type Metric, RAMP, shadeOf } from "./metrics";

export interface Grid {
  /** In pixels: a node's cell, a GPU's, and a tile with its gap. */
  cell: number;
  gpu: number;
  width: number;
  height: number;
  columns: number;
  gpuRows: number;
}
export interface Colouring {
  node: Metric<ClusterNode>;
  gpu: Metric<Gpu>;
  mark: string | undefined;
}

const LABELLED = 44;
const SHAPES = new Map(MARKS.map(({ name, shape }) => [name, new Path2D(shape)]));

/** `total` is the cluster's nodes, so that all its partitions have one size of tile. */
export function gridFor(nodes: ClusterNode[], total: number, room: number): Grid {
  const cell = total <= 150 ? 52 : total <= 1000 ? 26 : 13;
  const gpuRows = cell > 20 ? 2 : 1;
  const gpu = gpuRows > 1 ? (cell + 1) / gpuRows : cell - 3;
  const most = nodes.reduce((count, node) => Math.max(count, node.gpus.length), 0);
  const gap = Math.ceil(cell / 9);
  const width = cell + Math.ceil(most / gpuRows) * gpu + (most > 0 ? gap + 6 : gap);
  return { cell, gpu, gpuRows, width, height: cell + gap, columns: Math.max(Math.floor(room / width), 1) };
}

export function cornerOf(grid: Grid, place: number): [number, number] {
  return [(place % grid.columns) * grid.width, Math.floor(place / grid.columns) * grid.height];
}

export function placeAt(grid: Grid, x: number, y: number): number {
  const column = Math.floor(x / grid.width);
  return column < grid.columns ? Math.floor(y / grid.height) * grid.columns + column : -1;
}

export function paint(pen: CanvasRenderingContext2D, grid: Grid, nodes: ClusterNode[], by: Colouring): void {
  const [blank, outline, text] = [colour("sunken"), colour("held"), colour("text")];
  const ink = (shade: Figure) => (shade === null ? text : shade > RAMP.length * 0.55 ? "#000" : "#fff");
  const cell = (x: number, y: number, size: number, shade: Figure, marks: Mark[], free = false) => {
    pen.fillStyle = shade === null || free ? blank : (RAMP[shade] ?? blank);
    pen.fillRect(x, y, size, size);
    if (shade === null && !free) pen.strokeRect(x + 0.5, y + 0.5, size - 1, size - 1);
    const shape = marks.length > 0 && SHAPES.get(MARKS.find(({ name }) => marks.includes(name))?.name ?? "down");
    if (!shape) return;
    const side = Math.min(size - 1, 16);
    pen.save();
    pen.translate(x + (size - side) / 2, y + (size - side) / 2 - (size >= LABELLED ? 6 : 0));
    pen.scale(side / 10, side / 10);
    pen.fillStyle = ink(free ? null : shade);
    pen.fill(shape);
    pen.restore();
  };
  pen.strokeStyle = outline;
  pen.font = `10px ${colour("font")}`;
  pen.textAlign = "center";
  nodes.forEach((node, place) => {
    const [x, y] = cornerOf(grid, place);
    const shade = shadeOf(by.node, node);
    pen.globalAlpha = !by.mark || marksOf(node).includes(by.mark as Mark) ? 1 : 0.15;
    cell(x, y, grid.cell, shade, node.marks);
    if (grid.cell >= LABELLED) {
      pen.fillStyle = ink(shade);
      pen.fillText(
        node.name.length > 9 ? `…${node.name.slice(-7)}` : node.name,
        x + grid.cell / 2,
        y + grid.cell - 6,
        grid.cell - 4,
      );
    }
    node.gpus.forEach((gpu, at) => {
      const [left, top] = [
        x + grid.cell + 1 + Math.floor(at / grid.gpuRows) * grid.gpu,
        y + (grid.cell + 1 - grid.gpuRows * grid.gpu) / 2 + (at % grid.gpuRows) * grid.gpu,
      ];
      // A GPU that nobody holds is not one that its holder leaves idle.
      cell(left, top, grid.gpu - 1, shadeOf(by.gpu, gpu), gpu.marks, !gpu.allocated && by.gpu.name !== "temperature");
    });
  });
}
