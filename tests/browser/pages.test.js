import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { choose, launch, numberIn, open, region, RICH_JOB, rowsOf, settled, Site, visit } from "./harness.js";

let site, browser;
before(async () => ([site, browser] = await Promise.all([Site.start(48), launch()])));
after(() => Promise.all([site.stop(), browser.close()]));

async function asAdmin(t, view = "#/", options = {}) {
  const page = await open(t, browser, site.link("boss", "admin"), options);
  await visit(page, view);
  return page;
}
const figureOf = (page, label) => page.getByRole("group", { name: label, exact: true }).locator(".figure").innerText();
const flameOf = (page) => page.getByRole("figure", { name: "Flame graph" }).getByRole("button").allInnerTexts();
const near = (value, wanted) => assert.ok(Math.abs(value - wanted) <= 0.01 * wanted + 0.5, `${value} is not ${wanted}`);

test("the overview has the report's figures, and the ten best changes in order", async (t) => {
  const page = await asAdmin(t);
  const report = site.json("report", "--top", "30");
  near(numberIn(await figureOf(page, "Unused or lost")), report.total.cost.avoidable);
  near(numberIn(await figureOf(page, "CPUs used")), 100 * report.total.cpu.efficiency);
  near(numberIn(await figureOf(page, "Saved by advice")), report.advice.saved_cost);
  const changes = await rowsOf(page, "changes");
  const best = report.top.sort((one, other) => other.saving - one.saving).slice(0, 10);
  assert.deepEqual(
    changes.map((row) => row.Latest),
    best.map((change) => change.latest_job),
  );
  assert.ok(changes[0].Change.includes(best[0].sbatch_flags.join(" ")));
  assert.deepEqual(await page.locator("figcaption").allInnerTexts(), ["CPUs", "Memory", "GPUs"]);

  await choose(page, "link", "Week");
  assert.ok(numberIn(await figureOf(page, "Unused or lost")) < report.total.cost.avoidable / 2);
});

test("users and accounts each have a view", async (t) => {
  const page = await asAdmin(t, "#/accounts");
  const [first] = site.json("report", "--by", "account").groups;
  await choose(page, "link", first.key);
  near(numberIn(await figureOf(page, "Unused or lost")), first.cost.avoidable);
  await visit(page, "#/users?sort=jobs&order=asc");
  const counts = (await rowsOf(page, "by user")).map((row) => numberIn(row.Jobs));
  assert.deepEqual(
    counts,
    site
      .json("report")
      .groups.map((group) => group.jobs)
      .sort((one, other) => one - other),
  );
  await choose(page, "link", "bob");
  await choose(page, "link", "30 days");
  await region(page, "By name").getByRole("link").first().click();
  await settled(page);
  assert.match(page.url(), /user=bob&days=30&name=/);
  await page.goBack();
  await settled(page);
  assert.ok(await page.evaluate(() => scrollY > 0));
  await choose(page, "link", "List the jobs");
  assert.deepEqual(new Set((await rowsOf(page, "jobs")).map((row) => row.User)), new Set(["bob"]));
});

test("jobs are searched, filtered, sorted and paged, and the address keeps it all", async (t) => {
  const page = await asAdmin(t, "#/jobs");
  const ids = async () => (await rowsOf(page, "jobs")).map((row) => row.Job.split(" ")[0]);
  await page.getByLabel("Search", { exact: true }).fill("ALI");
  await page.waitForURL(/search=ALI/);
  await page.getByLabel("State").selectOption("COMPLETED");
  await choose(page, "link", "Ran");
  const wanted = site
    .json("jobs", "--search", "ali", "--state", "COMPLETED", "--sort", "elapsed", "--limit", "100")
    .jobs.map((job) => job.id);
  assert.deepEqual(await ids(), wanted.slice(0, 50));
  await choose(page, "link", "Next 50");
  await page.reload();
  await settled(page);
  assert.deepEqual(await ids(), wanted.slice(50));
  await page.goBack();
  await settled(page);
  assert.deepEqual(await ids(), wanted.slice(0, 50));

  await visit(page, "#/jobs?search=nosuchjob");
  await choose(page, "link", "clear them all");
  assert.equal(await page.getByLabel("Search", { exact: true }).inputValue(), "");
});

async function checkJob(page) {
  const [job] = site.json("show", RICH_JOB).jobs;
  assert.equal(await page.locator("h2").first().innerText(), "Findings");
  assert.deepEqual(
    await page.locator(".findings h3 code").allInnerTexts(),
    job.findings.map((finding) => finding.id),
  );
  assert.deepEqual(
    await page.getByRole("group", { name: "Phases" }).getByRole("button").allInnerTexts(),
    job.phases.map((phase) => phase.name),
  );
  await checkStretches(page, job.profile.profiles[0].stretches);
}

async function checkStretches(page, stretches) {
  const hottest = stretches
    .filter((stretch) => stretch.lines.length > 0)
    .map((stretch) => [stretch, stretch.lines[0].function]);
  const [[, first], [chosen, other]] = [hottest[0], hottest.find(([, name]) => name !== hottest[0][1])];
  const has = async (name) => (await flameOf(page)).some((frame) => frame.startsWith(`${name} (`));
  assert.deepEqual([await has(first), await has(other)], [true, true]);
  await page.getByRole("group", { name: "Stretches" }).getByRole("button").nth(stretches.indexOf(chosen)).click();
  await settled(page);
  assert.deepEqual([await has(first), await has(other)], [false, true]);
}

test("a job has its findings first, and a stretch shows its flame graph", async (t) => {
  await checkJob(await asAdmin(t, `#/jobs/${RICH_JOB}`));
});

test("a job's timelines are linked, zoom by mouse and keyboard, and go by node", async (t) => {
  const page = await asAdmin(t, `#/jobs/${RICH_JOB}`);
  const selection = () => Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));
  const [{ start, elapsed_s: elapsed, series }] = site.json("show", RICH_JOB).jobs;
  const plot = page.locator(".u-over").first();
  await plot.scrollIntoViewIfNeeded();
  const { x, y, width } = await plot.boundingBox();
  await page.mouse.move(x + width / 4, y + 20);
  await settled(page);
  const times = await page.locator(".u-legend tr:first-child .u-value").allInnerTexts();
  assert.ok(times.length >= 4 && times[0] !== "" && new Set(times).size === 1, times.join());

  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + 20, { steps: 4 });
  await page.mouse.up();
  await page.waitForURL(/from=/);
  assert.ok(Math.abs(selection().from - start - elapsed / 4) < elapsed / 50);
  assert.ok(Math.abs(selection().until - start - elapsed / 2) < elapsed / 50);
  await settled(page);
  await page.getByRole("button", { name: "Zoom in" }).press("Enter");
  await settled(page);
  assert.ok(Math.abs(selection().until - selection().from - elapsed / 8) < elapsed / 50);
  await choose(page, "button", "Whole run");
  assert.deepEqual(selection(), {});

  const gpuLines = () => page.getByRole("figure", { name: "GPUs busy" }).locator(".u-label").allInnerTexts();
  assert.equal((await gpuLines()).length - 1, series.nodes.flatMap((node) => node.gpus).length);
  await page.getByRole("combobox", { name: "Node" }).selectOption(series.nodes[1].node);
  await settled(page);
  assert.deepEqual(
    (await gpuLines()).slice(1),
    series.nodes[1].gpus.map((_, place) => `GPU ${place}`),
  );
});

test("each attempt has its findings, an array its parts, and what was not measured is not called sound", async (t) => {
  const row = (id, submit, state, usage) =>
    `${id},zoe,${submit},${submit},${submit + 3600},${state},8,${2 ** 36},4000,${usage}`;
  const rows = [
    row(700001, 1e9, "PREEMPTED", `${2 ** 36},3600`),
    row(700001, 1e9 + 9000, "COMPLETED", ","),
    row("700002_0", 1e9, "COMPLETED", "1024,1"),
    row("700002_1", 1e9, "TIMEOUT", "2048,1"),
  ];
  site.jobfit(["import", "-"], {
    input: [
      "id,user,submit,start,end,state,cpus,mem_request_bytes,time_limit_s,mem_peak_bytes,cpu_time_s",
      ...rows,
    ].join("\n"),
  });
  const page = await asAdmin(t, "#/jobs/700001");
  assert.match(await region(page, "Findings").innerText(), /Nothing was measured/);
  await choose(region(page, "2 attempts"), "link", "700001");
  assert.match(await region(page, "Findings").innerText(), /serial_program/);
  await visit(page, "#/jobs/700002");
  assert.equal(await figureOf(page, "Highest memory"), "2K");
  assert.deepEqual(
    (await rowsOf(page, "jobs")).map((each) => each.Job),
    ["700002_1", "700002_0"],
  );
});

test("a pod's containers together are held against the fraction of a CPU that they asked for", async (t) => {
  const row = (container) =>
    `duo:ml:${container},ml:default,ml,kubernetes,1000000000,1000000000,1000000100,COMPLETED,1,250,10`;
  const header = "id,user,account,scheduler,submit,start,end,state,cpus,cpu_request_millis,cpu_time_s";
  site.jobfit(["import", "--strict", "-"], { input: [header, row("main"), row("proxy")].join("\n") });
  const page = await asAdmin(t, "#/jobs/duo");
  assert.match(await page.getByRole("group", { name: "Most CPUs busy" }).innerText(), /The request was 0\.25\./);
});

test("the heatmap has every mark, and leads to a node and its jobs by mouse and keyboard", async (t) => {
  const page = await asAdmin(t, "#/nodes");
  assert.equal(await figureOf(page, "Nodes"), "48");
  for (const mark of ["Silent agent", "Sick card", "High pressure", "Under-used GPU", "GPU of the wrong size"]) {
    await page.getByRole("link", { name: mark }).click();
    await settled(page);
    assert.ok(
      (await rowsOf(page, "marked nodes")).every((row) => row.Marks.includes(mark)),
      mark,
    );
  }
  await visit(page, "#/nodes");
  const map = page.getByRole("application").first();
  const drawn = () => map.evaluate((canvas) => canvas.toDataURL());
  const byCpu = await drawn();
  await page.getByLabel("Colour nodes by").selectOption("memory");
  await settled(page);
  assert.notEqual(await drawn(), byCpu);

  await map.hover({ position: { x: 10, y: 10 } });
  const first = await page.locator(".tip strong").innerText();
  await map.click({ position: { x: 10, y: 10 } });
  await page.getByRole("heading", { name: `Node ${first}` }).waitFor();
  await page.mouse.move(0, 0);
  await page.goBack();
  await map.press("ArrowRight");
  await settled(page);
  const second = await page.locator(".tip strong").innerText();
  assert.notEqual(second, first);
  await map.press("Enter");
  await page.getByRole("heading", { name: `Node ${second}` }).waitFor();

  await visit(page, "#/nodes?mark=underused");
  await choose(page, "link", (await rowsOf(page, "marked nodes"))[0].Node);
  const job = (await rowsOf(page, "GPUs")).find((row) => row.Marks.includes("Under-used")).Job;
  await choose(region(page, "Jobs"), "link", job);
  assert.match(await region(page, "Findings").innerText(), /gpu_/);
  assert.ok(numberIn(await figureOf(page, "Peak memory, so far")) > 0);
});

test("a pasted script gets the advice of the command, its like jobs and a diff", async (t) => {
  const [kind] = site.json("report", "--user", "alice").top.filter((each) => each.sbatch_flags.length > 0);
  const [job] = site.json("show", kind.latest_job).jobs;
  const script = `#!/bin/sh\n#SBATCH -J ${job.name} -c ${job.cpus} --mem=200G -t 20:00:00\n./go\n`;
  const advice = JSON.parse(site.jobfit(["--json", "advise", "--user", "alice"], { input: script }));
  const page = await open(t, browser, site.link("alice", "user"));
  await visit(page, "#/advise");
  await page.getByLabel("Batch script").fill(script);
  await choose(page, "button", "Advise");
  assert.equal(await region(page, "Advice").locator(".flags code").innerText(), advice.sbatch_flags.join(" "));
  assert.match(await page.getByRole("group", { name: "Memory", exact: true }).innerText(), /200G →[^]*9 runs in 10/);
  assert.match(await page.locator(".diff .removed").innerText(), /--mem=200G/);
  assert.ok((await rowsOf(page, "jobs")).some((row) => row.Name.startsWith(kind.name.slice(0, 4))));

  await page.getByLabel("Batch script").fill("#!/bin/sh\n#SBATCH --mem=lots\n");
  await choose(page, "button", "Advise");
  assert.match(await page.getByRole("alert").innerText(), /lots.*Correct that/);
});

test("the model's page has the promise and what came of it", async (t) => {
  const page = await asAdmin(t, "#/model");
  while (await page.getByText("has not been replayed yet").count()) {
    await page.waitForTimeout(1000);
    await page.reload();
    await settled(page);
  }
  const model = await (await page.request.get(`${site.url}/api/v1/model`)).json();
  const shown = async () => numberIn(await figureOf(page, "Killed for memory"));
  assert.ok(Math.abs((await shown()) - 100 * model.replayed.total.memory.kill_rate) < 0.1);
  await choose(page, "link", "Jobs really advised");
  assert.ok(Math.abs((await shown()) - 100 * model.submitted.total.memory.kill_rate) < 0.1);
  assert.equal(await page.locator(".chart canvas").count(), 7);
});

test("an admin reads the audit log, page by page, and verifies it", async (t) => {
  const page = await asAdmin(t);
  for (let more = 0; more < 120; ++more) await page.request.get(`${site.url}/api/v1/jobs/${RICH_JOB}`);
  await visit(page, "#/audit?actor=boss");
  const latest = await rowsOf(page, "audit log");
  assert.ok(latest[0].Action.startsWith(`GET /api/v1/jobs/${RICH_JOB}`));
  await choose(page, "link", "Earlier");
  assert.ok(numberIn((await rowsOf(page, "audit log"))[0].Entry) < numberIn(latest.at(-1).Entry));
  await choose(page, "link", "Verify the chain");
  await page.getByText("entries is whole").waitFor();
});

test("every view fits a narrow window, and follows the dark theme", async (t) => {
  const page = await asAdmin(t, "#/", { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  const [node] = (await (await page.request.get(`${site.url}/api/v1/nodes`)).json()).nodes.filter(
    (each) => each.gpus.length > 0,
  );
  for (const view of [
    "",
    "nodes",
    `nodes/${node.name}`,
    "jobs",
    `jobs/${RICH_JOB}`,
    "users",
    "users/alice",
    "advise",
    "model",
    "audit",
  ]) {
    await visit(page, `#/${view}`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
    assert.equal(await page.getByRole("alert").count(), 0, view);
  }
  const isDark = () => page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 64);
  assert.equal(await isDark(), true);
  await choose(page, "button", "Use the light theme");
  await page.reload();
  assert.equal(await isDark(), false);
});

test("the files of --html show the same with no server, and ask for nothing", async (t) => {
  const written = (...words) => {
    const file = join(site.home, `${words[0]}.html`);
    site.jobfit([...words, "--html", file]);
    return open(t, browser, pathToFileURL(file).href, { home: pathToFileURL(file).href });
  };
  const report = await written("report", "--user", "bob");
  near(numberIn(await figureOf(report, "Unused or lost")), site.json("report", "--user", "bob").total.cost.avoidable);
  assert.ok((await report.locator(".chart canvas").count()) >= 2);
  assert.equal(await report.getByRole("link").count(), 0);
  assert.match(await report.locator("h1").innerText(), /user bob/);
  await checkJob(await written("show", RICH_JOB));
  await checkStretches(
    await written("profile", "--job", RICH_JOB),
    site.json("profile", "--job", RICH_JOB).profiles[0].stretches,
  );
});
