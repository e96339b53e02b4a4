import type { JSX } from "preact";
import type { Jobs } from "../api/types";
import { useApi } from "../api/use";
import * as format from "../format";
import { FAILURES } from "../job";
import { href, type Route } from "../route";
import { Pager, Search, Select } from "../ui/controls";
import { JobTable } from "../ui/job_table";
import { Card, Page } from "../ui/layout";
import { PeriodTabs, sinceOf } from "../ui/period";
import { Empty, Loaded, NoHistory } from "../ui/states";

const PAGE = 50;
const STATES = [
  ["", "Any"],
  ...["RUNNING", "PENDING", "COMPLETED", "CANCELLED", "PREEMPTED", ...FAILURES].map(
    (state) => [state, format.label(state)] as const,
  ),
] as const;

export function JobList({ route }: { route: Route }): JSX.Element {
  const { search, state, user, account, partition, name, sort = "submit", order, cursor } = route.query;
  const filter = { search, state, user, account, partition, name, since: sinceOf(route) };
  const answer = useApi<Jobs>("jobs", { ...filter, sort, order, cursor, limit: PAGE });
  const filtered = Object.values(filter).some(Boolean);
  const body = ({ jobs, next_cursor: next, currency }: Jobs) => {
    if (jobs.length === 0) {
      return filtered ? (
        <Empty title="No job matches">
          Loosen a filter, or <a href={href("jobs")}>clear them all</a>.
        </Empty>
      ) : (
        <NoHistory />
      );
    }
    return (
      <>
        <JobTable jobs={jobs} currency={currency} order={{ sort, ascending: order === "asc" }} />
        <Pager cursor={cursor} first="First page" next={next} nextLabel={`Next ${PAGE}`} />
      </>
    );
  };
  return (
    <Page
      title="Jobs"
      tools={<PeriodTabs route={route} />}
      about={
        <span role="status">
          {answer.data &&
            `${format.number(answer.data.total)} ${filtered ? "found" : "in all"}. An array counts once.${state === "PENDING" ? " Jobs that are held, or wait for others, are not listed." : ""}`}
        </span>
      }
    >
      <Card>
        <div class="filters" role="search">
          <Search label="Search" name="search" value={search} hint="A job's id, or part of a name" />
          <Select label="State" name="state" value={state} choices={STATES} />
          <Search label="User" name="user" value={user} />
          <Search label="Account" name="account" value={account} />
          <Search label="Partition" name="partition" value={partition} />
          {name && <Search label="Kind" name="name" value={name} />}
        </div>
        <Loaded answer={answer} what="the jobs">
          {body}
        </Loaded>
      </Card>
    </Page>
  );
}
