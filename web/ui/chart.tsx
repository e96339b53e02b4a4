import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { Figure } from "../api/types";
import * as format from "../format";
import { colour, useTheme } from "../theme";
import { useWidth } from "./width";

export interface Line {
  label: string;
  time: number[];
  values: Figure[];
  /** A token of the style sheet. */
  colour: string;
  style?: "area" | "dashed" | "dotted" | undefined;
}
export interface Span {
  from: number;
  until: number;
}

interface Props {
  title: string;
  lines: Line[];
  format: format.Format;
  /** The least that the axis reaches. */
  top?: number;
  /** Each value holds until the next time. */
  stepped?: boolean;
  /** Times are shown as the time since this. */
  origin?: number;
  span?: Span;
  /** Upright lines, at these times. */
  borders?: number[];
  /** Charts of one group share their cursor. */
  group?: string;
  onSelect?: (span: Span | null) => void;
}

const BINARY_STEPS = Array.from({ length: 56 }, (_, power) => 2 ** power);
const CLOCK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400, 172800, 604800,
];
const CURSOR_STOPS = 60;
const DASHES = { dashed: [6, 4], dotted: [2, 3] };

/** The colours in turn, and then again with broken lines. */
export function lineStyle(place: number): Pick<Line, "colour" | "style"> {
  return { colour: `series-${place % 6}`, style: place % 12 < 6 ? undefined : "dotted" };
}

function seriesOf(line: Line, props: Props): uPlot.Series {
  const ink = colour(line.colour);
  const paths = props.stepped ? uPlot.paths.stepped?.({ align: 1 }) : undefined;
  return {
    label: line.label,
    stroke: ink,
    width: 1.5,
    points: { show: !paths && line.values.length < 40 && !line.style, size: 5, fill: ink },
    value: (_, value: Figure, __, place) => (place === null ? "" : props.format(value)),
    ...(paths && { paths }),
    ...(line.style === "area" && { fill: `${ink}38` }),
    ...((line.style === "dashed" || line.style === "dotted") && { dash: DASHES[line.style] }),
  };
}

function dateLabels(splits: number[], step: number): string[] {
  return splits.map((at) => {
    const day = new Date(at * 1000).toLocaleDateString("en-GB", {
      month: "short",
      ...(step >= 28 * 86400 ? { year: "numeric" } : { day: "numeric" }),
    });
    const time = format.clock(at).slice(0, step < 60 ? 8 : 5);
    return step >= 86400 || time === "00:00" ? day : time;
  });
}

function optionsOf(props: Props, width: number): uPlot.Options {
  const { origin, span, onSelect } = props;
  const shift = origin ?? 0;
  const grid = { stroke: colour("line"), width: 1 };
  const axis = { stroke: colour("muted"), font: `11px ${colour("font")}`, ticks: { show: false }, grid };
  const when = origin === undefined ? format.minute : format.duration;
  const drawBorders = (plot: uPlot) => {
    plot.ctx.fillStyle = `${colour("muted")}90`;
    for (const at of props.borders ?? []) {
      const x = plot.valToPos(at - shift, "x", true) - plot.bbox.left;
      if (x > 0 && x < plot.bbox.width) plot.ctx.fillRect(x + plot.bbox.left, plot.bbox.top, 1, plot.bbox.height);
    }
  };
  const select = (plot: uPlot) => {
    const { left, width: wide } = plot.select;
    // The other charts of the group show the same selection, but had no event.
    if (wide > 4 && plot.cursor.event) {
      onSelect?.({ from: plot.posToVal(left, "x") + shift, until: plot.posToVal(left + wide, "x") + shift });
    }
  };
  return {
    width,
    height: 190,
    padding: [8, 26, 0, 0],
    scales: {
      x: { time: origin === undefined, ...(span && { range: [span.from - shift, span.until - shift] }) },
      y: { range: (_, least, most) => [Math.min(least, 0) * 1.05, Math.max(most, props.top ?? 0) * 1.05 || 1] },
    },
    axes: [
      origin === undefined
        ? {
            ...axis,
            size: 28,
            space: 72,
            grid: { show: false },
            values: (_, splits, __, ___, step) => dateLabels(splits, step),
          }
        : {
            ...axis,
            size: 28,
            space: 80,
            grid: { show: false },
            incrs: CLOCK_STEPS,
            values: (_, splits) => splits.map(format.duration),
          },
      {
        ...axis,
        size: 58,
        values: (_, splits) => splits.map(props.format),
        ...((props.format === format.size || props.format === format.rate) && { incrs: BINARY_STEPS }),
      },
    ],
    series: [
      { label: "Time", value: (_, at, __, place) => (place === null ? "" : when(at)) },
      ...props.lines.map((line) => seriesOf(line, props)),
    ],
    legend: {
      markers: {
        fill: (_, place) => {
          const { colour: token = "", style } = props.lines[place - 1] ?? {};
          const dash = style === "dashed" ? 6 : 2;
          return style === "dashed" || style === "dotted"
            ? `repeating-linear-gradient(90deg, ${colour(token)} 0 ${dash}px, transparent 0 ${dash + 2}px)`
            : colour(token);
        },
        width: 0,
      },
    },
    cursor: {
      y: false,
      drag: { x: !!onSelect, y: false, setScale: false },
      bind: { dblclick: () => () => (onSelect?.(null), null) },
      ...(props.group && { sync: { key: props.group } }),
    },
    hooks: { drawAxes: [drawBorders], setSelect: [select] },
  };
}

function summaryOf({ title, lines, format: show }: Props): string {
  const peak = (line: Line) =>
    line.values.reduce<Figure>((most, each) => (each !== null && each > (most ?? -1) ? each : most), null);
  return `${title}. Highest: ${lines.map((line) => `${line.label} ${show(peak(line))}`).join(", ")}.`;
}

export function Chart(props: Props): JSX.Element {
  const [box, width] = useWidth();
  const theme = useTheme();
  const { lines, span } = props;
  const drawn = useRef<uPlot>();
  const onKeyDown = ({ key }: KeyboardEvent) => {
    const [plot, step] = [drawn.current, key === "ArrowRight" ? 1 : key === "ArrowLeft" ? -1 : 0];
    if (!plot || step === 0) return;
    const room = plot.over.clientWidth;
    plot.setCursor({
      left: Math.min(Math.max((plot.cursor.left ?? 0) + (step * room) / CURSOR_STOPS, 0), room),
      top: 1,
    });
  };
  useLayoutEffect(() => {
    if (!box.current || width === 0) return undefined;
    const data = uPlot.join(lines.map((line) => [line.time.map((at) => at - (props.origin ?? 0)), line.values]));
    const plot = new uPlot(optionsOf(props, width), data, box.current);
    drawn.current = plot;
    return () => plot.destroy();
  }, [width, theme, lines, span?.from, span?.until, props.borders?.join()]);
  return (
    <figure class="chart">
      <figcaption>{props.title}</figcaption>
      <div
        ref={box}
        role="group"
        tabIndex={0}
        aria-label={`${summaryOf(props)} The arrow keys read values.`}
        onKeyDown={onKeyDown}
      />
    </figure>
  );
}
