// A file written by --html carries the API's answers within it, and the same pages read them.
import type { Flame, Query } from "./types";

export interface Embedded {
  page: "report" | "job" | "profile";
  made: number;
  title: string;
  documents: Record<string, unknown> & { flames?: Flame[] };
}

const text = document.getElementById("jobfit-data")?.textContent;
export const embedded = text ? (JSON.parse(text) as Embedded) : null;

function joined(parts: Flame[]): Flame | undefined {
  const [first, ...rest] = parts;
  if (!first) return undefined;
  const whole = { ...first, lines: [...first.lines], nodes: [...first.nodes] };
  for (const part of rest) {
    const [lines, nodes] = [whole.lines.length, whole.nodes.length];
    whole.until = part.until;
    whole.lines = whole.lines.concat(part.lines);
    whole.nodes = whole.nodes.concat(
      part.nodes.map((node) => ({
        ...node,
        line: node.line + lines,
        caller: node.caller === null ? null : node.caller + nodes,
      })),
    );
  }
  return whole;
}

/** A file has a flame graph for each stretch, so a span gets those of the stretches that it touches. */
function flameOf(flames: Flame[], { profile, from, until }: Query): Flame | undefined {
  const own = flames.filter((flame) => flame.profile === profile);
  if (typeof from !== "number" || typeof until !== "number") return own.find((flame) => flame.from === null);
  const touched = own.filter((flame) => flame.from !== null && flame.from < until && (flame.until ?? Infinity) > from);
  return joined(touched) ?? { profile: String(profile), from, until, lines: [], nodes: [] };
}

/** Null if the file has no such answer. */
export function embeddedAnswer({ documents }: Embedded, path: string, query: Query): unknown {
  const [first = "", , part, detail] = path.split("/");
  if (detail === "flame") return flameOf(documents.flames ?? [], query) ?? null;
  return documents[part ?? first] ?? null;
}
