import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { choose, launch, open, RICH_JOB, rowsOf, settled, Site, visit } from "./harness.js";

let site, browser;
before(async () => ([site, browser] = await Promise.all([Site.start(48), launch()])));
after(() => Promise.all([site.stop(), browser.close()]));

const titleOf = (page) => page.locator("h1").innerText();

async function listen(t, answer) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("the link that serve prints works once, and signing out ends the session", async (t) => {
  assert.equal(await titleOf(await open(t, browser, site.url)), "Sign in");
  const page = await open(t, browser, site.firstLink);
  assert.equal(await titleOf(page), "Overview");
  assert.equal(page.url(), `${site.url}/#/`);
  assert.equal(await page.evaluate(() => document.cookie), "");

  const late = await open(t, browser, site.firstLink);
  assert.equal(await titleOf(late), "Sign in");
  assert.equal(await late.getByRole("alert").count(), 1);

  const cookies = await page.context().cookies();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  await page.context().addCookies(cookies);
  assert.equal((await page.request.get(`${site.url}/api/v1/me`)).status(), 401);
});

test("signing in leads on to the view that was wanted", async (t) => {
  const page = await open(t, browser, `${site.url}/#/jobs/${RICH_JOB}`);
  await page.goto(site.link("alice", "user"));
  await page.getByRole("heading", { name: `Job ${RICH_JOB}` }).waitFor();
});

test("a session whose token is revoked comes back to the sign-in page", async (t) => {
  const page = await open(t, browser, site.link("leaver", "user"));
  site.jobfit(["token", "revoke", site.json("token", "list").tokens.find((token) => token.name === "leaver").id]);
  await visit(page, "#/jobs");
  assert.equal(await titleOf(page), "Sign in");
});

test("a user sees nothing of another's jobs", async (t) => {
  const page = await open(t, browser, site.link("bob", "user"));
  const answers = [];
  page.on("response", (response) => answers.push(response.text().catch(() => "")));
  await visit(page, "#/jobs");
  assert.deepEqual(new Set((await rowsOf(page, "jobs")).map((row) => row.User)), new Set(["bob"]));
  await visit(page, `#/jobs/${RICH_JOB}`);
  assert.match(await page.locator("main").innerText(), /no such job/);
  for (const view of [`jobs?search=${RICH_JOB}`, "jobs?user=alice", "users/alice"]) {
    await visit(page, `#/${view}`);
    assert.equal(await page.locator("table").count(), 0, view);
  }
  await visit(page, "#/audit");
  assert.match(await page.getByRole("alert").innerText(), /not for the role user/);
  assert.equal(await page.getByRole("link", { name: "Audit" }).count(), 0);
  for (const view of ["", "users", "accounts", "model", "nodes"]) await visit(page, `#/${view}`);
  const { nodes } = await (await page.request.get(`${site.url}/api/v1/nodes`)).json();
  assert.ok(nodes.length > 0 && nodes.length < 48);
  for (const node of nodes) await visit(page, `#/nodes/${node.name}`);
  assert.doesNotMatch((await Promise.all(answers)).join(), /alice|carol/);
  for (const part of ["series", "findings", "phases", "profiles", "profiles/flame"]) {
    assert.equal((await page.request.get(`${site.url}/api/v1/jobs/${RICH_JOB}/${part}`)).status(), 404, part);
  }
});

test("names are text, in the dashboard and in files", async (t) => {
  const name = `</script><img src=x onerror=alert(1)><!-- & ?#/%zz'`;
  const row = `800001,<b>eve</b>,${name},1700000000,1700000000,1700003600,COMPLETED,4,${16 << 20},36000,1000,100`;
  site.jobfit(["import", "-"], {
    input: `id,user,name,submit,start,end,state,cpus,mem_request_bytes,time_limit_s,mem_peak_bytes,cpu_time_s\n${row}\n`,
  });
  const page = await open(t, browser, site.link("boss", "admin"));
  await visit(page, "#/jobs?search=onerror");
  assert.equal((await rowsOf(page, "jobs"))[0].Name, name);
  await choose(page, "link", "<b>eve</b>");
  assert.equal(await titleOf(page), "User <b>eve</b>");
  await page
    .getByRole("link", { name: /onerror/ })
    .first()
    .click();
  await settled(page);
  await choose(page, "link", "800001");
  const file = pathToFileURL(join(site.home, "job.html")).href;
  site.jobfit(["show", "800001", "--html", "job.html"]);
  for (const shown of [page, await open(t, browser, file, { home: file })]) {
    assert.equal(await shown.locator(".page-head bdi").innerText(), name);
    assert.equal(await shown.locator("img, b").count(), 0);
  }
});

test("the policy stops markup, scripts and requests that are not the page's own", async (t) => {
  let asked = 0;
  const other = await listen(t, (_, response) => response.end(String(++asked)));
  const page = await (await browser.newContext()).newPage();
  t.after(() => page.context().close());
  await page.goto(site.url);
  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = "<b>x</b>")),
    /TrustedHTML/,
  );
  await assert.rejects(page.addScriptTag({ content: "window.ran = true" }));
  await assert.rejects(
    page.evaluate((url) => fetch(url, { mode: "no-cors" }), other),
    /Failed to fetch/,
  );
  assert.equal(asked, 0);
});

test("a page on another port of the host cannot use the session", async (t) => {
  const page = await open(t, browser, site.link("boss", "admin"), { home: "http://127.0.0.1:" });
  const other = await listen(t, (_, response) =>
    response
      .writeHead(200, { "Content-Type": "text/html" })
      .end(`<form method="post" action="${site.url}/api/v1/train"><button>Train</button></form>`),
  );
  await page.goto(other);
  const [answer] = await Promise.all([page.waitForResponse(/train/), page.getByRole("button").click()]);
  assert.ok((await answer.request().allHeaders()).cookie, "to a browser, another port is the same site");
  assert.equal(answer.status(), 403);
});

test("behind a proxy that names the user, it works under a prefix with no login", async (t) => {
  const secret = "the-secret-of-this-test-0123456789abcdef";
  const file = join(site.home, "proxy.secret");
  writeFileSync(file, secret, { mode: 0o600 });
  const inner = await Site.start(20, { JOBFIT_PROXY_SECRET_FILE: file });
  t.after(() => inner.stop());
  const proxy = await listen(t, (asked, response) => {
    const headers = { ...asked.headers, "x-remote-user": "alice", "jobfit-proxy-secret": secret };
    const url = inner.url + asked.url.replace(/^\/tools\/jobfit\/?/, "/");
    const onward = request(url, { method: asked.method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    asked.pipe(onward.on("error", () => response.destroy()));
  });
  const page = await open(t, browser, `${proxy}/tools/jobfit#/jobs`, { home: `${proxy}/tools/jobfit` });
  assert.deepEqual(new Set((await rowsOf(page, "jobs")).map((row) => row.User)), new Set(["alice"]));
  assert.equal(await page.getByRole("button", { name: "Sign out" }).count(), 0);
});

test("an empty store, a wrong address and a dead server each say what to do", async (t) => {
  const empty = await Site.start(0);
  t.after(() => empty.stop());
  const page = await open(t, browser, empty.firstLink);
  const hints = {
    "": /jobfit sync/,
    nodes: /jobfit-agent/,
    jobs: /jobfit import/,
    users: /jobfit sync/,
    model: /jobfit sbatch/,
    nowhere: /the overview/,
  };
  for (const [view, hint] of Object.entries(hints)) {
    await visit(page, `#/${view}`);
    assert.match(await page.locator("main").innerText(), hint, view);
  }
  await empty.stop();
  await visit(page, "#/jobs");
  assert.match(await page.getByRole("alert").innerText(), /does not answer.*jobfit serve[^]*Try again/);
});
