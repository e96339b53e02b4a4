// The one page of a file that --html wrote.
import type { JSX } from "preact";
import { jobPath } from "./api/client";
import type { Embedded } from "./api/embedded";
import type { Jobs, Profiles } from "./api/types";
import { useApi } from "./api/use";
import * as format from "./format";
import { JobPage } from "./pages/job/page";
import { ProfileCard } from "./pages/job/profile";
import { Overview } from "./pages/overview";
import { type Route, useRoute } from "./route";
import { Shell } from "./shell";
import { Page } from "./ui/layout";

function ProfilePage({ title, route }: { title: string; route: Route }): JSX.Element {
  const answer = useApi<Profiles>(jobPath("-", "profiles"));
  return (
    <Page title="Profile" about={<code>{title}</code>}>
      <ProfileCard id="-" route={route} answer={answer} whole={null} />
    </Page>
  );
}

export function File({ file }: { file: Embedded }): JSX.Element {
  const route = { ...useRoute(), page: "", id: undefined };
  const first = (file.documents.jobs as Jobs | undefined)?.jobs[0]?.id ?? "";
  return (
    <Shell corner={<span class="muted small">Written on {format.minute(file.made)}</span>}>
      {file.page === "report" && <Overview route={route} />}
      {file.page === "job" && <JobPage route={{ ...route, id: first.replace(/[_+]\d+$/, "") }} />}
      {file.page === "profile" && <ProfilePage title={file.title} route={route} />}
    </Shell>
  );
}
