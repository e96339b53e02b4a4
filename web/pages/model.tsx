import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Figure, Model, Period, Score, Scores } from "../api/types";
import { useApi } from "../api/use";
import * as format from "../format";
import type { Route } from "../route";
import { Chart, type Line } from "../ui/chart";
import { Tabs } from "../ui/controls";
import { Card, Page, Stat } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";

const SOURCES = [
  ["replayed", "History, replayed"],
  ["submitted", "Jobs really advised"],
] as const;
const ABOUT = {
  replayed:
    "Each past job was advised from only what was known when it was submitted, and the advice compared with what it used.",
  submitted: "The jobs that were submitted through jobfit sbatch, and that you may see.",
};

function lineOf(
  { periods }: Scores,
  label: string,
  colour: string,
  of: (period: Period) => Figure | undefined,
  style?: Line["style"],
): Line {
  return {
    label,
    colour,
    style,
    time: periods.map((period) => period.from),
    values: periods.map((period) => of(period) ?? null),
  };
}

function Accuracy({ scores }: { scores: Scores }): JSX.Element {
  const resources = [
    ["memory", "Memory"],
    ["time", "Time"],
  ] as const;
  const charts = useMemo(
    () =>
      resources
        .filter(([key]) => scores.total[key]?.jobs)
        .map(([key, name]) => {
          const line = (label: string, colour: string, figure: keyof Score, style?: Line["style"]) =>
            lineOf(scores, label, colour, (period) => period[key]?.[figure], style);
          return [
            {
              title: `${name}: jobs killed`,
              top: 0.04,
              lines: [line("Real", "series-0", "kill_rate"), line("Promised", "text", "promised_kill_rate", "dashed")],
            },
            {
              title: `${name}: median error of the forecast`,
              top: 0.1,
              lines: [line("Error", "series-0", "median_error")],
            },
            {
              title: `${name}: granted and unused`,
              top: 1,
              lines: [
                line("As advised", "series-0", "waste_share"),
                line("As requested", "series-1", "request_waste_share", "dashed"),
              ],
            },
          ];
        })
        .flat(),
    [scores],
  );
  return (
    <>
      <div class="stats">
        {resources.map(([key, name]) => {
          const score = scores.total[key];
          return !score?.jobs ? (
            <Stat label={`Killed for ${key}`} value={format.UNKNOWN}>
              No job's {key} was measured
            </Stat>
          ) : (
            <>
              <Stat label={`Killed for ${key}`} value={format.share(score.kill_rate)}>
                {format.share(score.promised_kill_rate)} promised; {format.number(score.kills)} of{" "}
                {format.count(score.jobs, "job")}
              </Stat>
              <Stat label={`${name} granted and unused`} value={format.share(score.waste_share)}>
                {format.share(score.request_waste_share)} as requested; median error {format.share(score.median_error)}
              </Stat>
            </>
          );
        })}
      </div>
      <Card
        title="Promised against real"
        about={`A point for each ${format.span(scores.step_s)}. With few jobs in one, a single kill moves it far.`}
      >
        <div class="charts">
          {charts.map((chart) => (
            <Chart key={chart.title} {...chart} format={format.share} group="model" />
          ))}
        </div>
      </Card>
    </>
  );
}

function Saved({ scores, currency }: { scores: Scores; currency: string }): JSX.Element {
  const lines = useMemo(() => {
    const running = (label: string, colour: string, key: "saved_cost" | "kill_cost") => {
      const { periods } = scores;
      let sum = 0;
      const time = [periods[0]?.from ?? 0, ...periods.map((period) => period.until)];
      return { label, colour, time, values: [0, ...periods.map((period) => (sum += period.savings?.[key] ?? 0))] };
    };
    return [running("Saved", "series-2", "saved_cost"), running("Lost to kills", "series-3", "kill_cost")];
  }, [scores]);
  const total = scores.total.savings;
  return (
    <Card
      title="Savings over time"
      about={
        !!total?.ended_jobs &&
        `${format.money(total.saved_cost, currency)} in the ${format.count(total.ended_jobs, "job")} that took the advice and ended.`
      }
    >
      {total?.ended_jobs ? (
        <Chart title={`So far, in ${currency}`} lines={lines} format={format.number} />
      ) : (
        <Empty title="No job has taken the advice yet">
          Submit with <code>jobfit sbatch --apply job.sh</code>.
        </Empty>
      )}
    </Card>
  );
}

export function ModelPage({ route }: { route: Route }): JSX.Element {
  const source = route.query.source === "submitted" ? "submitted" : "replayed";
  const answer = useApi<Model>("model");
  const about = ({ model, target_risk: risk }: Model) =>
    `${model ? `Model ${model.version}, trained on ${format.date(model.trained_at)} with ${format.count(model.jobs, "job")}` : "The history rule advises, until a model does better"}. It aims at a risk of ${format.share(risk)} for each resource.`;
  return (
    <Page
      title="Model"
      about={answer.data && about(answer.data)}
      tools={<Tabs label="Jobs" name="source" value={source} choices={SOURCES} />}
    >
      <Loaded answer={answer} what="the scores">
        {(model) => {
          const scores = model[source];
          return (
            <>
              <p class="muted">{ABOUT[source]}</p>
              {scores?.periods.length ? (
                <Accuracy scores={scores} />
              ) : (
                <Card>
                  {source === "replayed" ? (
                    <Empty title="History has not been replayed yet">
                      The server does that in the background once it has finished jobs. Come back in a few minutes.
                    </Empty>
                  ) : (
                    <Empty title="No advised job has ended yet">
                      Submit with <code>jobfit sbatch job.sh</code>.
                    </Empty>
                  )}
                </Card>
              )}
              <Saved scores={model.submitted} currency={model.currency} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
