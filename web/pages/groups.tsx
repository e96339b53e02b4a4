// The lists of users and of accounts.
import type { JSX } from "preact";
import type { Report } from "../api/types";
import { useApi } from "../api/use";
import * as format from "../format";
import type { Route } from "../route";
import { Search } from "../ui/controls";
import { GroupTable, MOST_SHOWN } from "../ui/group_table";
import { Card, Page } from "../ui/layout";
import { PeriodTabs, sinceOf } from "../ui/period";
import { Empty, Loaded, NoHistory } from "../ui/states";

export function Groups({ route }: { route: Route }): JSX.Element {
  const { search, sort = "waste", order } = route.query;
  const answer = useApi<Report>("report", {
    by: route.page === "users" ? "user" : "account",
    top: 0,
    since: sinceOf(route),
  });
  const body = (report: Report) => {
    const groups = report.groups.filter(({ key }) => (key ?? "").toLowerCase().includes(search?.toLowerCase() ?? ""));
    if (report.groups.length === 0) return <NoHistory />;
    if (groups.length === 0)
      return <Empty title="No name matches">Shorten the search, or choose a longer period.</Empty>;
    return (
      <>
        <GroupTable report={{ ...report, groups }} order={{ sort, ascending: order === "asc" }} />
        {groups.length > MOST_SHOWN && (
          <p class="muted">
            The first {MOST_SHOWN} of {format.number(groups.length)}. Search for the others.
          </p>
        )}
      </>
    );
  };
  return (
    <Page
      title={format.capital(route.page)}
      about="What each was allocated, and how much of it they used."
      tools={<PeriodTabs route={route} />}
    >
      <Card>
        <div class="filters">
          <Search label="Search" name="search" value={search} hint="Part of a name" />
        </div>
        <Loaded answer={answer} what={`the ${route.page}`}>
          {body}
        </Loaded>
      </Card>
    </Page>
  );
}
