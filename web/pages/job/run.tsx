// A job's run over time: its phases, its timelines and its Python, all with one selected stretch.
import type { JSX } from "preact";
import { jobPath } from "../../api/client";
import { embedded } from "../../api/embedded";
import type { Phase, Phases, Profiles, Series } from "../../api/types";
import { useApi } from "../../api/use";
import * as format from "../../format";
import { attemptIn, hrefWith, type Route } from "../../route";
import type { Span } from "../../ui/chart";
import { Select } from "../../ui/controls";
import { Card } from "../../ui/layout";
import { Empty, Failure, Loaded } from "../../ui/states";
import { Table } from "../../ui/table";
import { ProfileCard } from "./profile";
import { selectionIn, spanText, Strip, Zoom } from "./selection";
import { Timelines } from "./timelines";

const POINTS = 800;

function extentOf(series: Series): Span | null {
  const ends = series.nodes.flatMap(({ time }) => time.slice(0, 1).concat(time.slice(-1)));
  return ends.length === 0 ? null : { from: Math.min(...ends, series.start ?? Infinity), until: Math.max(...ends) };
}

function PhaseTable({ phases }: { phases: Phase[] }): JSX.Element {
  return (
    <Table
      label="phases"
      rows={phases}
      columns={[
        { title: "Phase", kind: "name", cell: (phase) => phase.name },
        { title: "From", kind: "number", cell: (phase) => format.duration(phase.offset_s) },
        { title: "For", kind: "number", cell: (phase) => format.duration(phase.elapsed_s) },
        { title: "CPUs busy", kind: "number", cell: (phase) => format.number(phase.mean_cpus) },
        { title: "Peak memory", kind: "number", cell: (phase) => format.size(phase.mem_peak_bytes) },
        { title: "GPUs busy", kind: "number", cell: (phase) => format.number(phase.mean_gpus) },
      ]}
    />
  );
}

export function Run(props: { id: string; pod: boolean; route: Route; everyS: number }): JSX.Element {
  const { id, pod, route, everyS } = props;
  const { node } = route.query;
  const attempt = attemptIn(route);
  const selected = selectionIn(route);
  const query = { ...attempt, node, points: POINTS };
  const series = useApi<Series>(jobPath(id, "series"), query, everyS);
  // A stretch is asked for anew, in finer detail, with a margin so that its lines reach the edges.
  const margin = selected ? Math.max((selected.until - selected.from) / 20, 30) : 0;
  const detail = useApi<Series>(selected && !embedded ? jobPath(id, "series") : null, {
    ...query,
    ...(selected && { from: Math.floor(selected.from - margin), until: Math.ceil(selected.until + margin) }),
  });
  const phases = useApi<Phases>(jobPath(id, "phases"), attempt, everyS).data?.phases ?? [];
  const profiles = useApi<Profiles>(jobPath(id, "profiles"), attempt, everyS);
  const whole = series.data ? extentOf(series.data) : null;
  const origin = series.data?.start ?? whole?.from ?? 0;
  const names = series.data?.node_names ?? [];
  const parts = phases.map((phase, place) => ({
    from: origin + phase.offset_s,
    until: origin + phase.offset_s + phase.elapsed_s,
    label: phase.name,
    about: `${phase.name}, for ${format.span(phase.elapsed_s)}`,
    tone: place % 2 === 0 ? "even" : "odd",
  }));

  const body = (all: Series) =>
    !whole && node ? (
      <Empty title="It has no timeline on that node">
        Show <a href={hrefWith({ node: null })}>all its nodes</a>.
      </Empty>
    ) : !whole ? (
      <Empty title="This job has no timeline">
        {!pod && (
          <>
            Submit with <code>jobfit sbatch --measure job.sh</code>, or ask
          </>
        )}
        {pod && "Ask"} your admins to run jobfit-agent on the nodes.
      </Empty>
    ) : (
      <>
        {parts.length > 0 && <Strip label="Phases" parts={parts} whole={whole} selected={selected} />}
        {detail.error && <Failure error={detail.error} retry={detail.retry} />}
        <Timelines
          series={(!detail.loading && detail.data) || all}
          node={node}
          origin={origin}
          span={selected ?? whole}
          borders={parts.slice(1).map((part) => part.from)}
        />
        {parts.length > 1 && (
          <details>
            <summary>What each phase needed</summary>
            <PhaseTable phases={phases} />
          </details>
        )}
      </>
    );
  return (
    <>
      <Card
        title="Use against request"
        about={
          whole &&
          `${selected ? spanText(selected, origin) : "The whole run"}, in time since its start. Drag across a chart to select a stretch.`
        }
        tools={
          whole && (
            <>
              {names.length > 1 && (
                <Select
                  label="Node"
                  name="node"
                  value={node}
                  choices={[
                    ["", names.length > 16 ? "The first 16" : "All"],
                    ...names.map((name) => [name, name] as const),
                  ]}
                />
              )}
              <Zoom whole={whole} selected={selected} />
            </>
          )
        }
      >
        <Loaded answer={series} what="the timelines">
          {body}
        </Loaded>
      </Card>
      <ProfileCard id={id} route={route} answer={profiles} whole={whole} />
    </>
  );
}
