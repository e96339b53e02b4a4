import type { JSX } from "preact";
import { jobPath } from "../../api/client";
import type { Figure, Job, Jobs } from "../../api/types";
import { useApi } from "../../api/use";
import * as format from "../../format";
import { isActive, isPod } from "../../job";
import { attemptIn, type Route } from "../../route";
import { Copy } from "../../ui/controls";
import { JobTable, Owner, State } from "../../ui/job_table";
import { Card, Facts, Page, Prose } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { FindingList } from "./findings";
import { Parts } from "./parts";
import { Run } from "./run";
import { Use } from "./use";

const REFRESH_S = 30;

function Details({ job }: { job: Job }): JSX.Element {
  const when = (at: Figure) => at && format.instant(at);
  return (
    <Card title="Details">
      <Facts
        rows={[
          ["User", job.user && <Owner page="users" name={job.user} />],
          [isPod(job) ? "Namespace" : "Account", job.account && <Owner page="accounts" name={job.account} />],
          ["Owner", job.owner],
          ["Image", job.image],
          ["Reason", job.reason],
          ["Memory limit", job.mem_limit_bytes && format.size(job.mem_limit_bytes)],
          ["CPU limit", job.cpu_limit_millis && format.number(job.cpu_limit_millis / 1000)],
          ["Cluster", job.cluster],
          ["Partition", job.partition],
          [isPod(job) ? "Priority class" : "QoS", job.qos],
          ["Nodes", job.node_list],
          ["GPU model", job.gpu_model],
          ["Submitted", when(job.submit)],
          ["Started", when(job.start)],
          ["Ended", when(job.end)],
          ["Exit code", isActive(job) ? null : job.exit_code],
          ["Folder", job.work_dir],
          ["Command", job.submit_line && <Prose text={job.submit_line} />],
        ]}
      />
      {(isActive(job) ? [] : job.notes).map((note) => (
        <p key={note} class="muted">
          {format.sentence(note)}
        </p>
      ))}
      {job.script && (
        <details>
          <summary>Script, without what looked like secrets</summary>
          <pre tabIndex={0}>{job.script}</pre>
          <Copy text={job.script} />
        </details>
      )}
    </Card>
  );
}

export function JobPage({ route }: { route: Route }): JSX.Element {
  const id = route.id ?? "";
  const { cluster, submit } = route.query;
  const first = useApi<Jobs>(jobPath(id), { cluster });
  const live = first.error?.status === 404 || first.data?.jobs.some(isActive) ? REFRESH_S : 0;
  const fresh = useApi<Jobs>(live ? jobPath(id) : null, { cluster }, live);
  const answer = fresh.data ? fresh : first;
  const jobs = answer.data?.jobs ?? [];
  const last = jobs.at(-1);
  // The entries are the attempts of one job, or else the parts of an array or a heterogeneous job.
  const named = jobs.find((job) => String(job.submit) === submit);
  const single = jobs.every((job) => job.id === last?.id) ? (named ?? last) : undefined;
  const everyS = single && isActive(single) ? REFRESH_S : 0;
  const attempt = attemptIn(route);
  if (answer.error?.status === 404) {
    return (
      <Page title={`Job ${id}`}>
        <Card>
          <Empty title="There is no such job that you may see">
            A new job appears within a minute or so, and this page keeps looking. One that is held, or waits for
            another, appears once it may start.
          </Empty>
        </Card>
      </Page>
    );
  }
  return (
    <Page
      title={`Job ${single?.id ?? id}`}
      badge={single && <State state={single.state} />}
      about={
        last && (
          <>
            <bdi>{last.name ?? "Unnamed"}</bdi>, by <Owner page="users" name={last.user} />
          </>
        )
      }
    >
      <Loaded answer={answer} what="the job">
        {() => (
          <>
            {single && <FindingList job={single} attempt={attempt} everyS={everyS} />}
            {single && single.state !== "PENDING" && <Use job={single} attempt={attempt} everyS={everyS} />}
            {single && single.state !== "PENDING" && (
              <Run id={single.id} pod={isPod(single)} route={route} everyS={everyS} />
            )}
            {!single && <Parts jobs={jobs} />}
            {single && jobs.length > 1 && (
              <Card
                title={format.count(jobs.length, "attempt")}
                about={`Attempt ${jobs.indexOf(single) + 1} is shown above.`}
              >
                <JobTable jobs={jobs} />
              </Card>
            )}
            {single && <Details job={single} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
