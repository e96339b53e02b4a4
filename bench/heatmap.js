#!/usr/bin/env node
// How the heatmap's frames grow with the cluster, in real Chromium. Usage: bench/heatmap.js
// It uses build/release or $JOBFIT_BUILD, and exits 1 if a target is missed.
import { launch, settled, Site, visit } from "../tests/browser/harness.js";

const [SMALL, LARGE] = [50, 5000];
/** The most that a frame may take at the larger size, against the smaller. */
const TARGETS = { pointing: 1.5, scrolling: 1.5, recolouring: 3 };

/** In the page: the median and the longest milliseconds from a frame to the next, acting in each. */
async function frames(action) {
  const [canvas, select] = [document.querySelector("canvas"), document.querySelector("select")];
  const { left, top } = canvas.getBoundingClientRect();
  const act = {
    pointing: (turn) =>
      canvas.dispatchEvent(new MouseEvent("mousemove", { clientX: left + 9 * turn, clientY: top + (turn % 50) })),
    scrolling: (turn) => scrollTo(0, 5 * turn),
    recolouring: (turn) => {
      select.selectedIndex = turn % 4;
      select.dispatchEvent(new Event("change"));
    },
  }[action];
  const times = [];
  for (let turn = 0; turn <= 120; ++turn) {
    act(turn);
    await new Promise((done) => setTimeout(done));
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  const spans = times
    .slice(1)
    .map((time, turn) => time - times[turn])
    .sort((one, other) => one - other);
  return { median: spans[60], longest: spans.at(-1) };
}

async function measure(browser, nodes) {
  const site = await Site.start(nodes);
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
    await page.goto(site.firstLink);
    await settled(page);
    await visit(page, "#/nodes");
    // The server and the made-up agents would take the browser's CPUs.
    await site.stop();
    const found = {};
    for (const action of Object.keys(TARGETS)) found[action] = await page.evaluate(frames, action);
    await page.close();
    return found;
  } finally {
    await site.stop();
  }
}

const browser = await launch();
const [small, large] = [await measure(browser, SMALL), await measure(browser, LARGE)];
await browser.close();
for (const [action, target] of Object.entries(TARGETS)) {
  const ratio = large[action].median / small[action].median;
  const text = ({ median, longest }) => `${median.toFixed(1)} ms (longest ${longest.toFixed(0)})`;
  console.log(
    `${action}: ${text(small[action])} at ${SMALL} nodes, ${text(large[action])} at ${LARGE}: ${ratio.toFixed(2)} times, target ${target}`,
  );
  if (ratio > target) process.exitCode = 1;
}
