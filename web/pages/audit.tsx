import type { JSX } from "preact";
import type { Audit, Verification } from "../api/types";
import { useApi } from "../api/use";
import * as format from "../format";
import { hrefWith, numberIn, type Route } from "../route";
import { Pager, Search } from "../ui/controls";
import { Card, Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { Table } from "../ui/table";

const PAGE = 100;

function Verdict({ result }: { result: Verification }): JSX.Element {
  return (
    <p class={`notice ${result.ok ? "good" : "bad"}`} role="status">
      {result.ok ? (
        <span>
          <strong>The chain of {format.number(result.entries)} entries is whole.</strong> Keep its last hash elsewhere:{" "}
          <code>{result.head}</code>
        </span>
      ) : (
        <span>
          <strong>{format.sentence(result.fault ?? "")}</strong> Compare the store with a backup.
        </span>
      )}
    </p>
  );
}

export function AuditPage({ route }: { route: Route }): JSX.Element {
  const { actor, cursor, verify } = route.query;
  const answer = useApi<Audit>("audit", { actor, last: PAGE, limit: PAGE, before: numberIn(cursor) });
  const verified = useApi<Verification>(verify ? "audit/verification" : null);
  const body = ({ entries }: Audit) =>
    entries.length === 0 ? (
      <Empty title="No entries">Clear the user's name, or go to the latest.</Empty>
    ) : (
      <Table
        label="audit log"
        rows={[...entries].reverse()}
        columns={[
          { title: "Entry", kind: "number", cell: (entry) => format.number(entry.number) },
          { title: "Time", cell: (entry) => format.instant(entry.at) },
          {
            title: "Who",
            cell: (entry) => (
              <>
                {entry.actor} <span class="muted">{entry.role}</span>
              </>
            ),
          },
          {
            title: "Proof",
            cell: (entry) => (
              <>
                {entry.proof} <span class="muted">{entry.peer}</span>
              </>
            ),
          },
          {
            title: "Action",
            kind: "prose",
            cell: (entry) => (
              <>
                <code>{entry.action}</code> <bdi class="muted small">{entry.detail}</bdi>
              </>
            ),
          },
          {
            title: "Status",
            kind: "number",
            cell: ({ status }) => (status < 400 ? status : <span class="badge bad">✕ {status}</span>),
          },
        ]}
      />
    );
  const oldest = answer.data?.entries.length === PAGE ? answer.data.entries[0]?.number : undefined;
  return (
    <Page
      title="Audit log"
      about="Who asked for what, the latest first."
      tools={
        <a class="button" href={hrefWith({ verify: "1" })}>
          Verify the chain
        </a>
      }
    >
      {verify && (
        <Loaded answer={verified} what="every entry">
          {(result) => <Verdict result={result} />}
        </Loaded>
      )}
      <Card>
        <div class="filters">
          <Search label="User" name="actor" value={actor} />
        </div>
        <Loaded answer={answer} what="the log">
          {body}
        </Loaded>
        <Pager cursor={cursor} first="Latest" next={oldest === 1 ? undefined : oldest} nextLabel="Earlier" />
      </Card>
    </Page>
  );
}
