import type { JSX } from "preact";
import type { Figure, Percentile, Sizing } from "../../api/types";
import * as format from "../../format";

interface Props<Unit extends string> {
  title: string;
  sizing: Sizing<Unit>;
  unit: Unit;
  show: format.Format;
  /** What like jobs used. */
  seen: Figure[];
}

/** One resource on a line: the expected range, the like jobs, the advice and the request. */
export function Range<Unit extends string>({ title, sizing, unit, show, seen }: Props<Unit>): JSX.Element {
  const figures: Record<`${Percentile}${Unit}`, Figure> = sizing;
  const at = (key: Percentile): Figure => figures[`${key}${unit}`];
  const [requested, recommended, low, middle, high] = [
    at("requested"),
    at("recommended"),
    at("p05"),
    at("p50"),
    at("p95"),
  ];
  const top = Math.max(...[requested, recommended, high, ...seen].map((value) => value ?? 0)) || 1;
  const left = (value: number) => `${(value / top) * 100}%`;
  const changed = recommended !== requested;
  return (
    <div class="range" role="group" aria-label={title}>
      <div class="row apart">
        <h3>{title}</h3>
        <span>
          {changed ? (
            <>
              <span class="muted">{requested === null ? "default" : show(requested)} → </span>
              <strong class="figure">{show(recommended)}</strong>
            </>
          ) : (
            <>
              <span class="muted">keep </span>
              <strong class="figure">{requested === null ? "the default" : show(requested)}</strong>
            </>
          )}
        </span>
      </div>
      {middle !== null && (
        <div class="line" aria-hidden="true">
          {low !== null && high !== null && (
            <span class="expected" style={{ left: left(low), width: left(high - low) }} />
          )}
          {seen.map(
            (value, place) => value !== null && <span key={place} class="seen" style={{ left: left(value) }} />,
          )}
          {requested !== null && <span class="requested" style={{ left: left(requested) }} />}
          {changed && recommended !== null && <span class="advised" style={{ left: left(recommended) }} />}
        </div>
      )}
      <p class="muted small">
        {middle === null
          ? "There is too little history to forecast it."
          : `Expected ${show(middle)}; 9 runs in 10 use ${show(low)} to ${show(high)}.`}
        {typeof sizing.risk === "number" &&
          ` Risk of a kill: ${format.share(sizing.risk)}${changed ? `, against ${format.share(sizing.request_risk)} as requested` : ""}.`}
      </p>
    </div>
  );
}

export function RangeLegend(): JSX.Element {
  return (
    <div class="legend range-legend">
      <span>
        <i class="expected" />
        Expected
      </span>
      <span>
        <i class="seen" />A like job
      </span>
      <span>
        <i class="advised" />
        Advised
      </span>
      <span>
        <i class="requested" />
        Requested
      </span>
    </div>
  );
}
