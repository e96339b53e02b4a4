// The real server on loopback, with a made-up cluster in its store, and real Chromium.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const BUILD = process.env.JOBFIT_BUILD ?? resolve("build/release");
const PROGRAM = join(BUILD, "bin/jobfit");
const CLUSTER = join(BUILD, "tests/made_up_cluster");
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

/** alice's job with timelines, findings and a profile. */
export const RICH_JOB = "900001";

export function launch() {
  const found = process.env.PATH.split(":")
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  return chromium.launch({ executablePath: found, args: QUIET });
}

export class Site {
  home = mkdtempSync(join(tmpdir(), "jobfit-test-"));
  store = join(this.home, "site.db");
  #environment = { HOME: this.home, TZ: "UTC", PATH: this.home, JOBFIT_REQUESTS_PER_S: "1000" };
  #children = [];

  /** With no nodes, the store is empty. */
  static async start(nodes, variables = {}) {
    const site = new Site();
    if (nodes > 0) await site.#start(CLUSTER, [site.store, String(nodes), "--live"]);
    const serve = ["serve", "--db", site.store, "--no-sync", "--json", "--listen", "127.0.0.1:0"];
    const started = JSON.parse(await site.#start(PROGRAM, serve, variables));
    return Object.assign(site, { url: started.url, firstLink: started.login_url });
  }

  /** Returns the first line that it prints. */
  async #start(program, words, variables) {
    const child = spawn(program, words, {
      env: { ...this.#environment, ...variables },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.#children.push(child);
    for await (const line of createInterface(child.stdout)) return line;
    throw new Error(`${program} ended at once`);
  }

  jobfit(words, { input = "", ...variables } = {}) {
    const options = { env: { ...this.#environment, JOBFIT_DB: this.store, ...variables }, cwd: this.home };
    return execFileSync(PROGRAM, words, { ...options, input, encoding: "utf8", stdio: "pipe" }).trim();
  }

  json(...words) {
    return JSON.parse(this.jobfit(["--json", ...words]));
  }

  link(name, role) {
    const token = this.jobfit(["token", "create", "--role", role, name]);
    return this.jobfit(["login", "--server", this.url], { JOBFIT_TOKEN: token });
  }

  async stop() {
    for (const child of this.#children.splice(0)) {
      if (child.kill("SIGKILL")) await once(child, "exit");
    }
    rmSync(this.home, { recursive: true, force: true });
  }
}

/**
 * Opens a page in a browser of its own. When the test ends, it fails if the page threw, broke its
 * policy, raised a dialogue, or asked for anything that does not begin with `home`.
 */
export async function open(test, browser, url, { home = `${new URL(url).origin}/`, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, timezoneId: "UTC", ...options });
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  const faults = [];
  context.on("request", (request) => request.url().startsWith(home) || faults.push(`asked for ${request.url()}`));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`raised ${dialog.message()}`) && dialog.dismiss());
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await settled(page);
  return page;
}

/** Waits until nothing on the page has been loading for some frames. */
export async function settled(page) {
  await page.evaluate(async () => {
    for (let calm = 0; calm < 10; await new Promise(requestAnimationFrame)) {
      calm = document.querySelector("main") && !document.querySelector("[aria-busy=true]") ? calm + 1 : 0;
    }
  });
}

export async function visit(page, view) {
  await page.evaluate((hash) => (location.hash = hash), view);
  await settled(page);
}

/** Clicks a link or a button, and waits for what follows. */
export async function choose(within, role, name) {
  const target = within.getByRole(role, { name, exact: true }).first();
  await target.click();
  await settled(target.page());
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });

/** A table's rows, each by the titles of its columns. */
export function rowsOf(page, table) {
  return region(page, `Table: ${table}`).evaluate((element) => {
    const titles = [...element.querySelectorAll("th")].map((cell) => cell.textContent);
    return [...element.querySelectorAll("tbody tr")].map((row) =>
      Object.fromEntries([...row.cells].map((cell, place) => [titles[place], cell.textContent])),
    );
  });
}

export const numberIn = (text) => Number(/-?[\d,.]+/.exec(text)[0].replaceAll(",", ""));
