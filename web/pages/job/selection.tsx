// The stretch of a run that the timelines and the flame graph show. It is part of the view's address.
import type { JSX } from "preact";
import * as format from "../../format";
import { go, hrefWith, numberIn, type Route } from "../../route";
import type { Span } from "../../ui/chart";

const SHORTEST_S = 1;

export function selectionIn({ query }: Route): Span | null {
  const [from, until] = [numberIn(query.from), numberIn(query.until)];
  return from !== null && until !== null && from < until ? { from, until } : null;
}

export function select(span: Span | null): void {
  const rounded = (at: number | undefined) => at && Math.round(at * 1000) / 1000;
  go(hrefWith({ from: rounded(span?.from), until: rounded(span?.until) }));
}

export function spanText({ from, until }: Span, origin: number): string {
  return `${format.duration(from - origin)} to ${format.duration(until - origin)}`;
}

/** What dragging does, for a keyboard or a finger. */
export function Zoom({ whole, selected }: { whole: Span; selected: Span | null }): JSX.Element {
  const { from, until } = selected ?? whole;
  const move = (shift: number, scale: number) => () => {
    const length = Math.max((until - from) * scale, SHORTEST_S);
    const start = (from + until - length) / 2 + shift * length;
    const within = Math.max(Math.min(start, whole.until - length), whole.from);
    select(length >= whole.until - whole.from ? null : { from: within, until: within + length });
  };
  return (
    <div class="tabs" role="group" aria-label="Zoom">
      <button onClick={move(-0.5, 1)} aria-label="Earlier">
        ‹
      </button>
      <button onClick={move(0, 0.5)} aria-label="Zoom in">
        +
      </button>
      <button onClick={move(0, 2)} aria-label="Zoom out">
        −
      </button>
      <button onClick={move(0.5, 1)} aria-label="Later">
        ›
      </button>
      <button onClick={() => select(null)} aria-pressed={!selected}>
        Whole run
      </button>
    </div>
  );
}

export interface Part extends Span {
  label: string;
  about: string;
  tone: string;
}

/** The whole run in parts, each of which selects its stretch. */
export function Strip(props: { label: string; parts: Part[]; whole: Span; selected: Span | null }): JSX.Element {
  const { whole, selected } = props;
  const share = (at: number) => Math.min(Math.max((at - whole.from) / (whole.until - whole.from), 0), 1) * 100;
  const place = ({ from, until }: Span) => ({ left: `${share(from)}%`, width: `${share(until) - share(from)}%` });
  return (
    <div class="strip" role="group" aria-label={props.label}>
      <span class="muted small">{props.label}</span>
      <div>
        {props.parts.map((part) => {
          const chosen =
            !!selected && Math.abs(selected.from - part.from) + Math.abs(selected.until - part.until) < 0.01;
          return (
            <button
              key={part.from}
              class={`tone-${part.tone}`}
              style={place(part)}
              title={part.about}
              aria-pressed={chosen}
              onClick={() => select(chosen ? null : part)}
            >
              {part.label}
            </button>
          );
        })}
        {selected && <span class="window" style={place(selected)} />}
      </div>
    </div>
  );
}
