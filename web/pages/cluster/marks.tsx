import type { JSX } from "preact";
import type { Mark } from "../../api/types";
import { MARKS } from "./metrics";

export function MarkIcon({ shape }: { shape: string }): JSX.Element {
  return (
    <svg class="mark" viewBox="0 0 10 10" aria-hidden="true">
      <path d={shape} />
    </svg>
  );
}

export function MarkBadges({ marks }: { marks: Mark[] }): JSX.Element {
  return (
    <span class="row">
      {MARKS.filter(({ name }) => marks.includes(name)).map(({ name, label, shape }) => (
        <span key={name} class="badge warn">
          <MarkIcon shape={shape} /> {label}
        </span>
      ))}
    </span>
  );
}
