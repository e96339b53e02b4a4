import type { JSX } from "preact";
import { jobPath } from "../../api/client";
import type { Figure, Job, Jobs } from "../../api/types";
import { useApi } from "../../api/use";
import * as format from "../../format";
import type { Route } from "../../route";
import { Copy } from "../../ui/controls";
import { isActive, JobTable, Owner, State } from "../../ui/job_table";
import { Card, Facts, Page, Stat } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { FindingList } from "./findings";
import { Run } from "./run";

const MOST_PARTS = 500;
const REFRESH_S = 30;

function Use({ job }: { job: Job }): JSX.Element {
  const stat = (label: string, used: Figure, held: Figure, show: format.Format) => (
    <Stat label={label} value={show(used)}>
      {used === null ? "Not measured; it" : `${format.share(format.ratio(used, held))} of what it`} asked for:{" "}
      {show(held)}
    </Stat>
  );
  return (
    <div class="stats">
      {stat("Memory at its peak", job.mem_peak_bytes, job.mem_request_bytes, format.size)}
      {stat("CPUs busy, on average", format.ratio(job.cpu_time_s, job.elapsed_s), job.cpus, format.number)}
      {!!job.gpus &&
        stat("GPUs busy, on average", format.ratio(job.gpu_time_s, job.elapsed_s), job.gpus, format.number)}
      {stat("Run time", job.elapsed_s, job.time_limit_s, format.duration)}
    </div>
  );
}

function Details({ job }: { job: Job }): JSX.Element {
  const when = (at: Figure) => at && format.instant(at);
  return (
    <Card title="Details">
      <Facts
        rows={[
          ["User", job.user && <Owner page="users" name={job.user} />],
          ["Account", job.account && <Owner page="accounts" name={job.account} />],
          ["Cluster", job.cluster],
          ["Partition", job.partition],
          ["QoS", job.qos],
          ["Nodes", job.node_list],
          ["GPU model", job.gpu_model],
          ["Submitted", when(job.submit)],
          ["Started", when(job.start)],
          ["Ended", when(job.end)],
          ["Exit code", isActive(job) ? null : job.exit_code],
          ["Folder", job.work_dir],
          ["Command", job.submit_line],
        ]}
      />
      {job.notes.map((note) => (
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
  const { cluster } = route.query;
  const first = useApi<Jobs>(jobPath(id), { cluster });
  const live = first.data?.jobs.some(isActive) ? REFRESH_S : 0;
  const fresh = useApi<Jobs>(live ? jobPath(id) : null, { cluster }, live);
  const answer = fresh.data ? fresh : first;
  const jobs = answer.data?.jobs ?? [];
  const last = jobs.at(-1);
  // The entries are the attempts of one job, or else the parts of an array or a heterogeneous job.
  const single = jobs.every((job) => job.id === last?.id) ? last : undefined;
  const everyS = single && isActive(single) ? REFRESH_S : 0;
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
            {single && <FindingList job={single} cluster={cluster} everyS={everyS} />}
            {single && <Use job={single} />}
            {single && <Run id={single.id} route={route} everyS={everyS} />}
            {jobs.length > 1 && (
              <Card
                title={format.count(jobs.length, single ? "attempt" : "part")}
                about={
                  single
                    ? "The last is shown above."
                    : jobs.length > MOST_PARTS && `The first ${MOST_PARTS}. Search for another by its id.`
                }
              >
                <JobTable jobs={jobs.slice(0, MOST_PARTS)} />
              </Card>
            )}
            {single && <Details job={single} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
