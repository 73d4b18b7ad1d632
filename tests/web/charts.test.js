// The charts of an experiment with months of history, and those of a simulation.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {rmSync, symlinkSync} from "node:fs";
import {test} from "node:test";
import {Console, shim} from "./console.js";
import {bin} from "./support.js";

const DAY = 86_400;

// The server starts every fourth day from 120 days ago, and is paused from day 40 to day 64.
const site = new Console(async (site) => {
  const step = `${site.folder}/step`;
  for (let day = 0; day <= 120; day += 4) {
    if (day > 40 && day < 64) continue;
    await site.server?.stop();
    rmSync(step, {force: true});
    symlinkSync(String((day - 120) * DAY), step);
    await site.start({LD_PRELOAD: shim("stepped_clock"), CLOCK_STEP: step});
    if (day === 0) site.ctl("create", "headlines", "--arms", "plain,urgent,question", "--epsilon", "0.5");
    if (day === 64) site.ctl("resume", "headlines");
    if (day === 80) site.ctl("update", "headlines", "--epsilon", "0.1");
    site.ctl("load", "--experiment", "headlines", "--arms", "plain=0.02,urgent=0.04,question=0.03", "--decisions", "5000", "--batch", "100");
    if (day === 40) site.ctl("pause", "headlines");
  }
});

// What a chart says as the pointer moves over it, at each of these shares of its width.
async function hover(id, ...shares) {
  const plot = site.page.locator(`${id} .u-over`);
  const tips = [];
  for (const share of shares) {
    await plot.hover({position: {x: (await plot.boundingBox()).width * share, y: 80}});
    tips.push(await site.page.innerText(`${id} .tip`));
  }
  return tips;
}

test("shows gaps as gaps, edits as marks, and epsilon as it was", async () => {
  await site.open("headlines");
  await site.see("figcaption", /Selections per (day|12 hours)/);
  const [first, paused] = await hover("#chart-0", 0.002, 0.43);
  assert.match(first, /20\d\d.*5,000/s);
  assert.match(paused, /Nothing here.*Paused/s);
  await site.page.focus("#chart-1");
  await site.page.keyboard.press("Home");
  const tips = [];
  for (let i = 0; i < 250; ++i) {
    tips.push(await site.page.textContent("#chart-1 .tip"));
    await site.page.keyboard.press("ArrowRight");
  }
  assert.equal(new Set(tips.filter((tip) => tip.includes("urgent"))).size, 26);
  assert.ok(tips.some((tip) => tip.includes("update by on-call: policy")));

  const [before, since] = await hover("#chart-3", 0.2, 0.8);
  assert.match(before, /as it was\s+0\.5$/);
  assert.match(since, /as it was\s+0\.1$/);
  await site.checkLayout("months");
});

test("zooms by dragging, in the address, and out again", async () => {
  const {page} = site;
  await site.open("headlines");
  await hover("#chart-0", 0.3);
  await page.mouse.down();
  await hover("#chart-0", 0.33, 0.36);
  await page.mouse.up();
  await site.see("figcaption", "Selections per hour");
  assert.match(page.url(), /from=\d+&to=\d+/);
  await page.locator("#chart-0 .u-over").dblclick();
  await site.see("figcaption", /Selections per (day|12 hours)/);
});

test("draws a simulation with its best policy and its errors, and without its warm-up", async () => {
  const file = site.write("x<script>alert(1).yaml", "{decisions: 20000, warm_up: 5000, world: {arms: [{name: A, ctr: 0.05}, {name: B, ctr: 0.15}]}}");
  execFileSync(`${bin}/banditctl`, ["simulate", "-f", file, "--sweep", "epsilon=0.05,0.5,1", "--runs", "10", "--html", `${site.folder}/study.html`], {stdio: "pipe"});
  await site.page.goto(`file://${site.folder}/study.html`);
  await site.see("tr", /epsilon=0.05 best/);
  assert.match((await hover("figure:first-child", 0.001))[0], /After 5,\d00 decisions.*0\.\d+ ± 0\.0/s);
  assert.equal(await site.page.locator("canvas").count(), 4);
  await site.checkLayout("simulation");
});
