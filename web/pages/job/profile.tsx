import type { JSX } from "preact";
import { jobPath } from "../../api/client";
import { embedded } from "../../api/embedded";
import type { Flame, Profile, Profiles, Stretch } from "../../api/types";
import { type Answer, useApi } from "../../api/use";
import * as format from "../../format";
import { attemptIn, type Route } from "../../route";
import type { Span } from "../../ui/chart";
import { Select } from "../../ui/controls";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Meter, Table } from "../../ui/table";
import { FlameGraph, placeOf } from "./flame";
import { selectionIn, spanText, Strip } from "./selection";

/** The label and the tone of each `bound`. */
const BOUNDS = new Map([
  ["compute", ["Computing", "running_s"]],
  ["gil", ["Waiting for the GIL", "gil_s"]],
  ["io", ["I/O", "io_s"]],
  ["memory_pressure", ["Short of memory", "io_s"]],
  ["waiting", ["Waiting", "waiting_s"]],
  ["gpu", ["GPU", "kernel_s"]],
  ["gpu_compute", ["GPU compute", "kernel_s"]],
  ["gpu_memory", ["GPU memory", "copy_s"]],
  ["no_python", ["No Python", "even"]],
]);

const nameOf = ({ rank, node }: Profile) => (rank === null ? `On ${node}` : `Rank ${rank} on ${node}`);

function OddRank({ odd }: { odd: NonNullable<Profiles["odd_rank"]> }): JSX.Element {
  const top = (stack: typeof odd.stack) => stack.slice(-1).map((line) => <code key="top">{placeOf(line)}</code>);
  return (
    <p class="notice bad">
      <span>
        <strong>
          Rank {odd.rank} on {odd.node} differs from the others.
        </strong>{" "}
        It is in {top(odd.stack)}, and they are in {top(odd.usual_stack)}.
      </span>
    </p>
  );
}

function Stretches({ stretches, origin }: { stretches: Stretch[]; origin: number }): JSX.Element {
  return (
    <Table
      label="stretches"
      rows={stretches}
      columns={[
        { title: "Stretch", cell: (stretch) => spanText(stretch, origin) },
        { title: "What held it back", kind: "prose", cell: (stretch) => format.capital(stretch.summary) },
        { title: "Hottest line", cell: ({ lines: [line] }) => line && <code>{placeOf(line)}</code> },
        { title: "Its share", cell: ({ lines: [line] }) => <Meter value={line?.share ?? null} /> },
      ]}
    />
  );
}

function OneProfile(props: {
  id: string;
  route: Route;
  all: Profiles;
  profile: Profile;
  whole: Span | null;
}): JSX.Element {
  const { route, profile } = props;
  const attempt = attemptIn(route);
  const selected = selectionIn(route);
  // Only the first few ranks come with their stretches.
  const late = useApi<Profiles>(profile.stretches ? null : jobPath(props.id, "profiles"), {
    ...attempt,
    rank: profile.rank,
  });
  const stretches = profile.stretches ?? late.data?.profiles.find(({ id }) => id === profile.id)?.stretches ?? [];
  const flame = useApi<Flame>(jobPath(props.id, "profiles/flame"), { ...attempt, profile: profile.id, ...selected });
  const origin = props.all.job_start ?? profile.start;
  const parts = stretches.map(({ from, until, bound, summary }) => {
    const [label = format.label(bound), tone = "even"] = BOUNDS.get(bound) ?? [];
    return { from, until, label, tone, about: format.capital(summary) };
  });
  const own = { from: stretches[0]?.from ?? profile.start, until: stretches.at(-1)?.until ?? profile.start + 1 };
  const touched = stretches.filter(({ from, until }) => !selected || (from < selected.until && until > selected.from));
  return (
    <>
      {props.all.odd_rank && <OddRank odd={props.all.odd_rank} />}
      {parts.length > 0 && <Strip label="Stretches" parts={parts} whole={props.whole ?? own} selected={selected} />}
      <Loaded answer={flame} what="the flame graph">
        {(shown) => (
          <FlameGraph
            key={`${shown.profile} ${shown.from} ${shown.until}`}
            flame={shown}
            title={
              shown.from === null || shown.until === null
                ? "The whole run"
                : spanText({ from: shown.from, until: shown.until }, origin)
            }
          />
        )}
      </Loaded>
      {touched.length > 0 && <Stretches stretches={touched} origin={origin} />}
    </>
  );
}

export function ProfileCard(props: {
  id: string;
  route: Route;
  answer: Answer<Profiles>;
  whole: Span | null;
}): JSX.Element {
  const { answer, route } = props;
  const profiles = answer.data?.profiles ?? [];
  const profile = profiles.find(({ id }) => id === route.query.profile) ?? profiles[0];
  const none =
    embedded?.page === "profile" ? (
      <Empty title="No Python was seen">The command ran none that could be read, or ended too soon.</Empty>
    ) : (
      <Empty title="This job has no profile">
        For a Python program, put <code>jobfit profile --</code> before its command. The lines that held it back then
        show here, once it has ended.
      </Empty>
    );
  return (
    <Card
      title="Python"
      about={
        profile &&
        `${nameOf(profile)}, from ${format.count(profile.stacks, "stack")}. Select a stretch for its flame graph.`
      }
      tools={
        profiles.length > 1 && (
          <Select
            label="Rank"
            name="profile"
            value={profile?.id}
            choices={profiles.map((each) => [each.id, nameOf(each)] as const)}
          />
        )
      }
    >
      {answer.error?.status === 404 || answer.error?.status === 403 ? (
        none
      ) : (
        <Loaded answer={answer} what="the profile">
          {(all) => (profile ? <OneProfile {...props} all={all} profile={profile} /> : none)}
        </Loaded>
      )}
    </Card>
  );
}
