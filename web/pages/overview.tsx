// The overview of all that the caller may see, or of one user or account.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { embedded } from "../api/embedded";
import type { Change, Held, Query, Report, Savings, Usage, Use } from "../api/types";
import { useApi } from "../api/use";
import * as format from "../format";
import { wasteOf } from "../job";
import { href, type Route } from "../route";
import { Chart, type Line } from "../ui/chart";
import { Flags } from "../ui/controls";
import { GroupTable } from "../ui/group_table";
import { Card, Facts, Link, Page, Stat } from "../ui/layout";
import { PeriodTabs, sinceOf } from "../ui/period";
import { Empty, Loaded, NoHistory } from "../ui/states";
import { Table } from "../ui/table";

const CHANGES_SHOWN = 10;

function Totals({ report }: { report: Report }): JSX.Element {
  const {
    total,
    advice,
    prices: { currency },
  } = report;
  const gaps = [total.cpu, total.memory, total.gpu].some((use) => (use.unmeasured_share ?? 0) >= 0.05);
  const waste = wasteOf(total);
  const used = (label: string, use: Use, measured: string, all: string, unit: string) => (
    <Stat label={label} value={format.share(use.efficiency)}>
      {use.efficiency === null
        ? "Not measured"
        : measured === all
          ? `of ${all} ${unit}`
          : `of the ${measured} ${unit} that were measured, out of ${all}`}
    </Stat>
  );
  return (
    <div class="stats">
      <Stat label="Unused or lost" value={format.money(waste, currency)} tone="waste">
        {waste === null ? (
          "Not measured"
        ) : (
          <>
            {gaps && "At least "}
            {format.share(format.ratio(waste, total.cost.allocated))} of {format.money(total.cost.allocated, currency)}
            {gaps && ", as not all use was measured"}; failed jobs held {format.money(total.cost.failed, currency)}
          </>
        )}
      </Stat>
      {used(
        "CPUs used",
        total.cpu,
        format.hours(total.cpu.measured_s),
        format.hours(total.cpu.allocated_s),
        "core-hours",
      )}
      {used(
        "Memory used at its peak",
        total.memory,
        format.gbHours(total.memory.measured_byte_s),
        format.gbHours(total.memory.allocated_byte_s),
        "GB-hours",
      )}
      {!!total.gpu.allocated_s &&
        used(
          "GPUs used",
          total.gpu,
          format.hours(total.gpu.measured_s),
          format.hours(total.gpu.allocated_s),
          "GPU-hours",
        )}
      <Stat label="Saved by advice" value={format.money(advice.saved_cost, currency)} tone="good">
        in {format.count(advice.ended_jobs, "job")} that took it
      </Stat>
    </div>
  );
}

function UsageCharts({ usage }: { usage: Usage }): JSX.Element {
  const charts = useMemo(() => {
    // The last step needs an end to be drawn to.
    const time = [...usage.time, (usage.time.at(-1) ?? 0) + (usage.step_s ?? 0)];
    const line = (label: string, values: Held["used"], colour: string, style: Line["style"]): Line => ({
      label,
      time,
      values: [...values, values.at(-1) ?? null],
      colour,
      style,
    });
    const sum = (values: Held["used"]) => format.sum(values, (each) => each) ?? 0;
    const lines = ({ allocated, measured, used }: Held) => [
      line("Allocated", allocated, "held", "area"),
      ...(sum(measured) < 0.9 * sum(allocated) ? [line("Measured", measured, "series-1", "dotted")] : []),
      line("Used", used, "series-0", "area"),
    ];
    const { allocated_bytes: allocated, measured_bytes: measured, used_bytes: used } = usage.memory;
    return [
      { title: "CPUs", lines: lines(usage.cpu), format: format.number },
      { title: "Memory", lines: lines({ allocated, measured, used }), format: format.size },
      ...(usage.gpu.allocated.some(Boolean) ? [{ title: "GPUs", lines: lines(usage.gpu), format: format.number }] : []),
    ];
  }, [usage]);
  return usage.time.length === 0 ? (
    <Empty title="No job has run in this period">Choose a longer one.</Empty>
  ) : (
    <div class="charts">
      {charts.map((chart) => (
        <Chart key={chart.title} {...chart} stepped group="usage" />
      ))}
    </div>
  );
}

function Changes({ report, within }: { report: Report; within: Query }): JSX.Element {
  const { currency } = report.prices;
  const changes = [...report.top].sort((one, other) => (other.saving ?? 0) - (one.saving ?? 0)).slice(0, CHANGES_SHOWN);
  const kind = (change: Change) => (
    <>
      <Link to={href("jobs", undefined, { ...within, user: change.user, name: change.name })}>
        <bdi>{change.name ?? "Unnamed"}</bdi>
      </Link>
      <div class="muted small">
        {format.text(change.user)} · {format.count(change.jobs, "job")}
      </div>
    </>
  );
  const remedy = (change: Change) => (
    <>
      <Flags flags={[...change.sbatch_flags, ...change.settings]} />
      {change.notes.map((note) => (
        <div key={note} class="muted small">
          {format.sentence(note)}
        </div>
      ))}
    </>
  );
  if (changes.length === 0 && report.total.cost.wasted === null) {
    return (
      <Empty title="No job's use was measured">
        On the cluster, <code>jobfit doctor</code> says what accounting lacks. A dump of sacct needs its steps.
      </Empty>
    );
  }
  return changes.length === 0 ? (
    <Empty title="Nothing to change">No measured job has left its allocation unused.</Empty>
  ) : (
    <Table
      label="changes"
      rows={changes}
      columns={[
        { title: "Kind of job", kind: "name", cell: kind },
        { title: "Change", kind: "prose", cell: remedy },
        { title: "Latest", cell: (change) => <Link to={href("jobs", change.latest_job)}>{change.latest_job}</Link> },
        { title: "Unused or lost", kind: "number", cell: (change) => format.money(change.cost.avoidable, currency) },
        {
          title: "Would save",
          kind: "number",
          cell: ({ saving }) => <strong>{format.money(saving === 0 ? null : saving, currency)}</strong>,
        },
      ]}
    />
  );
}

function Realised({ savings, currency }: { savings: Savings; currency: string }): JSX.Element {
  return savings.applied_jobs === 0 ? (
    <Empty title="No job has taken the advice yet">
      Submit with <code>jobfit sbatch --apply job.sh</code>, and what that saves is counted here.
    </Empty>
  ) : (
    <Facts
      rows={[
        [
          "Took the advice",
          `${format.number(savings.applied_jobs)} of ${format.count(savings.advised_jobs, "job")} advised`,
        ],
        ["Memory saved", `${format.gbHours(savings.saved_memory_byte_s)} GB-hours`],
        ["CPUs saved", `${format.hours(savings.saved_cpu_s)} core-hours`],
        ["Worth", format.money(savings.saved_cost, currency)],
        [
          "Kills caused",
          `${format.number(savings.memory_kills + savings.time_kills)}, which held ${format.money(savings.kill_cost, currency)}`,
        ],
        ["Kills averted", format.number(savings.kills_averted)],
      ]}
    />
  );
}

export function Overview({ route }: { route: Route }): JSX.Element {
  const owner = route.id === undefined ? {} : route.page === "users" ? { user: route.id } : { account: route.id };
  const within = { ...owner, days: route.query.days };
  const filter = { ...owner, since: sinceOf(route) };
  // The report ranks kinds by their waste, of which flags may save little: so it is asked for more.
  const report = useApi<Report>("report", {
    ...filter,
    top: 3 * CHANGES_SHOWN,
    limit: 10,
    by: route.page === "users" ? "name" : "user",
  });
  const usage = useApi<Usage>("usage", filter);
  const { data } = report;
  return (
    <Page
      title={
        route.id === undefined
          ? (embedded?.title ?? "Overview")
          : `${route.page === "users" ? "User" : "Account"} ${route.id}`
      }
      about={
        data?.total.jobs
          ? `${format.count(data.total.jobs, "job")}, submitted from ${format.date(data.first_submit)} to ${format.date(data.last_submit)}`
          : ""
      }
      tools={
        !embedded && (
          <>
            {route.id !== undefined && (
              <a class="button" href={href("jobs", undefined, within)}>
                List the jobs
              </a>
            )}
            <PeriodTabs route={route} />
          </>
        )
      }
    >
      <Loaded answer={report} what="the report">
        {(shown) =>
          shown.total.jobs === 0 ? (
            <Card>
              <NoHistory />
            </Card>
          ) : (
            <>
              <Totals report={shown} />
              {usage.error?.status !== 404 && (
                <Card
                  title="Allocated against used"
                  about={
                    usage.data?.step_s
                      ? `The mean of each ${format.span(usage.data.step_s)}. A job's memory counts at its peak.`
                      : ""
                  }
                >
                  <Loaded answer={usage} what="the history">
                    {(history) => <UsageCharts usage={history} />}
                  </Loaded>
                </Card>
              )}
              <Card
                title="The changes that would save most"
                about="Options for sbatch, from the advice for the latest job of each kind."
              >
                <Changes report={shown} within={within} />
              </Card>
              <Card title="Savings realised">
                <Realised savings={shown.advice} currency={shown.prices.currency} />
              </Card>
              <Card
                title={`By ${shown.group_by}`}
                about={
                  shown.group_count > shown.groups.length &&
                  `The first ${shown.groups.length} of ${format.number(shown.group_count)}.`
                }
              >
                <GroupTable report={shown} within={within} />
              </Card>
              <p class="muted small">
                Prices, in {shown.prices.currency}: {shown.prices.cpu_hour} a core-hour, {shown.prices.memory_gb_hour} a
                GB-hour and {shown.prices.gpu_hour} a GPU-hour. They are set under [prices] in config.toml.
              </p>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
