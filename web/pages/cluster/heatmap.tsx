import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ClusterNode } from "../../api/types";
import * as format from "../../format";
import { go, href } from "../../route";
import { useTheme } from "../../theme";
import { useWidth } from "../../ui/width";
import { MarkBadges } from "./marks";
import { marksOf } from "./metrics";
import { type Colouring, cornerOf, gridFor, paint, placeAt } from "./tiles";

const TIP_PX = 240;

export const nodeHref = (node: ClusterNode): string => href("nodes", node.name, { cluster: node.cluster });

function Tip({ node, by }: { node: ClusterNode; by: Colouring }): JSX.Element {
  return (
    <>
      <strong>{node.name}</strong> <span class="muted">{node.state}</span>
      <div>
        {by.node.label}: {by.node.format(by.node.of(node))}
      </div>
      {node.gpus.length > 0 && (
        <div>
          {by.gpu.label}: {node.gpus.map((gpu) => (gpu.allocated ? by.gpu.format(by.gpu.of(gpu)) : "free")).join(", ")}
        </div>
      )}
      {node.job_count !== null && <div class="muted">{format.count(node.job_count, "job")}</div>}
      <MarkBadges marks={marksOf(node)} />
    </>
  );
}

export function Heatmap(props: { name: string; nodes: ClusterNode[]; total: number; by: Colouring }): JSX.Element {
  const { nodes, by } = props;
  const [box, room] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const [place, setPlace] = useState(-1);
  const grid = useMemo(() => gridFor(nodes, props.total, room), [nodes, props.total, room]);
  const height = Math.ceil(nodes.length / grid.columns) * grid.height;

  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || room === 0) return;
    // Browsers refuse a canvas of over 32,767 pixels a side.
    const scale = Math.min(devicePixelRatio, 2, 32000 / height);
    Object.assign(pen.canvas, { width: Math.round(room * scale), height: Math.round(height * scale) });
    pen.scale(scale, scale);
    paint(pen, grid, nodes, by);
  }, [grid, theme, by.node, by.gpu, by.mark]);

  const open = (at: number) => {
    if (nodes[at]) go(nodeHref(nodes[at]));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const moves: Record<string, number | undefined> = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -grid.columns,
      ArrowDown: grid.columns,
      Home: -nodes.length,
      End: nodes.length,
      Enter: 0,
    };
    const move = moves[event.key];
    if (move === undefined) return;
    event.preventDefault();
    if (move === 0) open(place);
    setPlace(Math.min(Math.max(place + move, 0), nodes.length - 1));
    requestAnimationFrame(() => box.current?.querySelector(".cursor")?.scrollIntoView({ block: "nearest" }));
  };
  const node = nodes[place];
  const [left, top] = cornerOf(grid, place);
  return (
    <div ref={box} class="heatmap">
      <canvas
        ref={canvas}
        style={{ height: room && height }}
        tabIndex={0}
        role="application"
        class={node && "pointing"}
        aria-label={`${props.name}: ${format.count(nodes.length, "node")}. The arrow keys move, and Enter opens a node.`}
        onMouseMove={(event) => setPlace(placeAt(grid, event.offsetX, event.offsetY))}
        onClick={(event) => open(placeAt(grid, event.offsetX, event.offsetY))}
        onMouseLeave={() => setPlace(-1)}
        onBlur={() => setPlace(-1)}
        onFocus={() => setPlace(Math.max(place, 0))}
        onKeyDown={onKeyDown}
      />
      {node && (
        <span
          class="cursor"
          style={{
            left,
            top,
            height: grid.cell,
            width: grid.cell + Math.ceil(node.gpus.length / grid.gpuRows) * grid.gpu,
          }}
        />
      )}
      <div role="status">
        {node && (
          <div
            class="tip"
            style={{ left: Math.max(Math.min(left, room - TIP_PX), 0), top: top + grid.height + 4, width: TIP_PX }}
          >
            <Tip node={node} by={by} />
          </div>
        )}
      </div>
    </div>
  );
}
