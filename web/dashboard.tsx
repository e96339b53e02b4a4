// The served application: who is asking, and which page they want.
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, send, session } from "./api/client";
import type { Caller } from "./api/types";
import { sentence } from "./format";
import { AdvisePage } from "./pages/advise/page";
import { AuditPage } from "./pages/audit";
import { NodePage } from "./pages/cluster/node";
import { ClusterPage } from "./pages/cluster/page";
import { Groups } from "./pages/groups";
import { JobPage } from "./pages/job/page";
import { JobList } from "./pages/jobs";
import { ModelPage } from "./pages/model";
import { Overview } from "./pages/overview";
import { go, href, type Route, useRoute } from "./route";
import { Shell } from "./shell";
import { keepScroll, restoreScroll } from "./scroll";
import { recall, remember } from "./storage";
import { Card, Page } from "./ui/layout";
import { Empty, Failure, Loading } from "./ui/states";

type View = (props: { route: Route; caller: Caller }) => JSX.Element;

/** `one` is the view of a path with an id. */
const PAGES: { page: string; label: string; all: View; one?: View; role?: string }[] = [
  { page: "", label: "Overview", all: Overview },
  { page: "nodes", label: "Cluster", all: ClusterPage, one: NodePage },
  { page: "jobs", label: "Jobs", all: JobList, one: JobPage },
  { page: "users", label: "Users", all: Groups, one: Overview },
  { page: "accounts", label: "Accounts", all: Groups, one: Overview },
  { page: "advise", label: "Advise", all: AdvisePage },
  { page: "model", label: "Model", all: ModelPage },
  { page: "audit", label: "Audit", all: AuditPage, role: "admin" },
];

function NoPage(): JSX.Element {
  return (
    <Page title="No such page">
      <Card>
        <Empty title="This address leads nowhere">
          Go to <a href={href("")}>the overview</a>.
        </Empty>
      </Card>
    </Page>
  );
}

function SignIn({ refusal }: { refusal: string | undefined }): JSX.Element {
  // The link that signs them in leads on to the view that they came for.
  useEffect(() => {
    if (location.hash.startsWith("#/") && !refusal) remember("wanted", location.hash);
  }, []);
  return (
    <div class="narrow stack">
      <Page title="Sign in">
        {refusal && (
          <p class="notice bad" role="alert">
            {sentence(refusal)}
          </p>
        )}
        <Card>
          <p>On the cluster, run this, and open the link that it prints:</p>
          <pre>jobfit login</pre>
          <p class="muted">
            A link works once, and for a few minutes. If you started <code>jobfit serve</code> yourself, it printed one
            too.
          </p>
        </Card>
      </Page>
    </div>
  );
}

interface Identity {
  caller?: Caller;
  error?: ApiError;
  refusal?: string | undefined;
}

async function identify(code: string | undefined): Promise<Identity> {
  let refusal: string | undefined;
  try {
    if (code !== undefined) {
      // A used link is harmless to someone who is still signed in.
      await send("POST", "session", {}, { code }).catch((error: unknown) => (refusal = (error as ApiError).message));
    }
    return { caller: await send<Caller>("GET", "me") };
  } catch (error) {
    return { error: error as ApiError, refusal };
  }
}

export function Dashboard(): JSX.Element {
  const route = useRoute();
  const [{ caller, error, refusal }, setIdentity] = useState<Identity>({});
  const code = route.page === "login" ? route.id : undefined;
  const view = `${route.page}/${route.id ?? ""}`;
  const shown = useRef<string>();

  const sign = async (given?: string) => {
    setIdentity({});
    setIdentity(await identify(given));
    if (given !== undefined) {
      go(recall("wanted") || href(""), true);
      remember("wanted", "");
    }
  };
  useEffect(() => {
    if (code !== undefined || (!caller && !error)) void sign(code);
  }, [code]);
  useEffect(() => {
    const check = () => void sign();
    if (caller) session.addEventListener("signed-out", check, { once: true });
    return () => session.removeEventListener("signed-out", check);
  }, [caller]);
  useEffect(() => {
    if (shown.current !== undefined) document.querySelector("main")?.focus({ preventScroll: true });
    shown.current = code === undefined ? view : undefined;
    return restoreScroll();
  }, [view]);
  useEffect(keepScroll, []);

  if (!caller || code !== undefined) {
    return (
      <Shell>
        {!error ? (
          <Loading what="your session" />
        ) : error.status === 401 ? (
          <SignIn refusal={refusal} />
        ) : (
          <Failure error={error} retry={() => void sign()} />
        )}
      </Shell>
    );
  }
  const entry = PAGES.find(({ page }) => page === route.page);
  const Shown = (route.id === undefined ? entry?.all : entry?.one) ?? NoPage;
  const signOut = () => void send("DELETE", "session").finally(() => location.reload());
  return (
    <Shell
      view={view}
      nav={PAGES.filter(({ role }) => !role || role === caller.role).map(({ page, label }) => (
        <a key={page} href={href(page)} aria-current={page === route.page && "page"}>
          {label}
        </a>
      ))}
      corner={
        <>
          <span class="who">
            <bdi>{caller.name}</bdi> <span class="muted">{caller.role}</span>
          </span>
          {caller.proof !== "proxy" && (
            <button class="quiet" onClick={signOut}>
              Sign out
            </button>
          )}
        </>
      }
    >
      <Shown route={route} caller={caller} />
    </Shell>
  );
}
