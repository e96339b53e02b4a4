import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { CodeLine, Doing, Flame } from "../../api/types";
import * as format from "../../format";
import { Empty } from "../../ui/states";

const DOINGS: Record<Doing, string> = {
  running_s: "Running",
  gil_s: "Waiting for the GIL",
  io_s: "In I/O",
  waiting_s: "Waiting",
  kernel_s: "In kernels",
  copy_s: "In copies",
};
const ON_THREADS: Doing[] = ["running_s", "gil_s", "io_s", "waiting_s"];
const ON_GPU: Doing[] = ["kernel_s", "copy_s"];
const ROW_PX = 22;
/** A frame below this share of the width is not drawn, and below the second is no stop for Tab. */
const [NARROWEST, NARROWEST_STOP] = [0.003, 0.05];

interface Frame {
  place: string;
  seconds: Map<Doing, number>;
  total: number;
  caller: Frame | null;
  callees: Map<string, Frame>;
}
interface Box {
  frame: Frame;
  depth: number;
  left: number;
  width: number;
}

export function placeOf({ function: name, file, line }: CodeLine): string {
  return file ? `${name} (${file.slice(file.lastIndexOf("/") + 1)}${line ? `:${line}` : ""})` : name;
}

/** A caller comes before its callees in the answer. */
function treeOf(flame: Flame, doings: Doing[]): Frame {
  const frame = (place: string, caller: Frame | null): Frame => ({
    place,
    caller,
    seconds: new Map(),
    total: 0,
    callees: new Map(),
  });
  const root = frame("All", null);
  const frames: Frame[] = [];
  for (const node of flame.nodes) {
    const caller = (node.caller === null ? undefined : frames[node.caller]) ?? root;
    const line = flame.lines[node.line] ?? { function: "unknown", file: null, line: null };
    const key = JSON.stringify(line);
    // A recursion is drawn once. Its time is in the outer call's already.
    if (caller.caller?.callees.get(key) === caller) {
      frames.push(caller);
      continue;
    }
    const own = caller.callees.get(key) ?? frame(placeOf(line), caller);
    caller.callees.set(key, own);
    frames.push(own);
    for (const each of caller === root ? [own, root] : [own]) {
      for (const doing of doings) {
        each.seconds.set(doing, (each.seconds.get(doing) ?? 0) + node[doing]);
        each.total += node[doing];
      }
    }
  }
  return root;
}

/** The focus and its callers fill the width. */
function boxesOf(focus: Frame): Box[] {
  const callers: Frame[] = [];
  for (let frame = focus.caller; frame; frame = frame.caller) callers.unshift(frame);
  const boxes = callers.map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
  const add = (frame: Frame, depth: number, left: number) => {
    boxes.push({ frame, depth, left, width: frame.total / focus.total });
    let next = left;
    for (const callee of [...frame.callees.values()].sort((one, other) => other.total - one.total)) {
      if (callee.total / focus.total >= NARROWEST) add(callee, depth + 1, next);
      next += callee.total / focus.total;
    }
  };
  add(focus, callers.length, 0);
  return boxes;
}

const statesOf = (frame: Frame) =>
  [...frame.seconds].filter(([, seconds]) => seconds > 0).sort((one, other) => other[1] - one[1]);

function describe(frame: Frame, root: Frame): string {
  const states = statesOf(frame).map(([doing, seconds]) => `${DOINGS[doing]} ${format.share(seconds / frame.total)}`);
  return `${frame.place}: ${format.span(frame.total)}, ${format.share(frame.total / root.total)} of all. ${states.join(", ")}.`;
}

export function FlameGraph({ flame, title }: { flame: Flame; title: string }): JSX.Element {
  const [doings, setDoings] = useState(ON_THREADS);
  const root = useMemo(() => treeOf(flame, doings), [flame, doings]);
  const [chosen, setChosen] = useState<{ root: Frame; frame: Frame }>();
  const [pointed, setPointed] = useState<Frame | null>(null);
  const focus = chosen?.root === root ? chosen.frame : root;
  const boxes = useMemo(() => (root.total > 0 ? boxesOf(focus) : []), [focus]);
  const hasKernels = flame.nodes.some((node) => node.kernel_s + node.copy_s > 0);
  if (boxes.length === 0 && !hasKernels)
    return <Empty title="No stacks were taken in this stretch">Select a longer one.</Empty>;
  return (
    <figure class="flame" aria-label="Flame graph">
      <figcaption class="row apart">
        <span>Flame graph: {title}</span>
        {hasKernels && (
          <span class="tabs">
            <button aria-pressed={doings === ON_THREADS} onClick={() => setDoings(ON_THREADS)}>
              Threads
            </button>
            <button aria-pressed={doings === ON_GPU} onClick={() => setDoings(ON_GPU)}>
              GPU
            </button>
          </span>
        )}
        <span class="legend">
          {doings.map((doing) => (
            <span key={doing}>
              <i class={`tone-${doing}`} />
              {DOINGS[doing]}
            </span>
          ))}
        </span>
      </figcaption>
      <div class="scroll">
        <div
          class="frames"
          style={{ height: (Math.max(0, ...boxes.map((box) => box.depth)) + 1) * ROW_PX }}
          onMouseLeave={() => setPointed(null)}
        >
          {boxes.map(({ frame, depth, left, width }) => (
            <button
              key={frame}
              class={`tone-${statesOf(frame)[0]?.[0] ?? "even"}`}
              tabIndex={width < NARROWEST_STOP ? -1 : 0}
              style={{ top: depth * ROW_PX, left: `${left * 100}%`, width: `${width * 100}%` }}
              onClick={() => setChosen({ root, frame })}
              onMouseEnter={() => setPointed(frame)}
              onFocus={() => setPointed(frame)}
            >
              {frame.place}
            </button>
          ))}
        </div>
      </div>
      <p class="muted small" aria-live="polite">
        {pointed
          ? describe(pointed, root)
          : "Callers are above, width is time, and a recursion is drawn once. Choose a frame to widen it, and the top one to return."}
      </p>
    </figure>
  );
}
