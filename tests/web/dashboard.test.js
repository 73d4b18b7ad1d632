// The dashboard of a real server, in headless Chromium. Set SCREENSHOTS to a folder to keep pictures.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {mkdtempSync, rmSync, writeFileSync} from "node:fs";
import {tmpdir} from "node:os";
import {after, before, test} from "node:test";
import {bin, launchBrowser, startServer} from "./support.js";

const folder = mkdtempSync(`${tmpdir()}/banditd-`);
const VIEWER = "viewer-0123456789";
const OPERATOR = "operator-0123456789";
const problems = [];
let server, grpc, http, browser, page;

async function start() {
  writeFileSync(`${folder}/tokens`, `viewer board ${VIEWER}\noperator test ${OPERATOR}\n`);
  server = await startServer(["--data", `${folder}/data`, "--tokens", `${folder}/tokens`], http);
  ({grpc, http} = server);
}

const ctl = (...words) => execFileSync(`${bin}/banditctl`, ["--server", grpc, "--token", OPERATOR, ...words]);

async function open(name) {
  await page.goto(`http://${http}/#${name}`);
  await page.locator("#name", {hasText: name}).waitFor();
  if (process.env.SCREENSHOTS) await page.screenshot({path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true});
}

before(async () => {
  await start();
  browser = await launchBrowser();
  page = await browser.newPage({viewport: {width: 1280, height: 800}});
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", () => problems.push("a script ran"));
  page.on("request", (request) => request.url().includes(http) || problems.push(request.url()));
});

after(async () => {
  await browser.close();
  await server.stop();
  rmSync(folder, {recursive: true});
  assert.deepEqual(problems, []);
});

test("asks for a token, then lists, pages and searches", async () => {
  for (let i = 100; i < 160; ++i) ctl("create", `list-${i}`, "--arms", "A");
  await page.goto(`http://${http}/`);
  assert.equal((await fetch(`http://${http}/api/experiments`)).status, 401);
  await page.fill("#token", VIEWER);
  await page.click("#login button");
  await page.getByText("list-149").waitFor();
  await page.click("#next");
  await page.getByText("list-159").waitFor();
  await page.fill("#search", "T-123");
  await page.getByText("list-123").waitFor();
  assert.equal(await page.locator("#experiments tr").count(), 1);
});

test("shows a verdict and charts, live and after a restart", async () => {
  ctl("load", "--experiment", "headlines", "--arms", "plain=0.02,urgent=0.03,question=0.025", "--decisions", "40000",
    "--rate", "10000", "--batch", "20", "--policy", "{epsilon_greedy: {inverse_n: 5000}}", "--stopping", "{epsilon_below: 0.1}");
  await open("headlines");
  assert.match(await page.textContent("#verdict"), /^Running/);
  assert.equal(await page.locator("#arms .track").count(), 3);
  assert.equal(await page.locator("canvas:visible").count(), 3);
  assert.match(await page.textContent("#epsilon-chart"), /stop at 50,000/);

  const history = async () => (await (await fetch(`http://${http}/api/experiment?name=headlines`,
    {headers: {authorization: `Bearer ${VIEWER}`}})).json()).history;
  await server.stop();
  await page.getByText("not answering").waitFor();
  await start();
  assert.equal((await history()).reduce((total, period) => total + period.selections, 0), 40000);
  ctl("pause", "headlines");
  await page.locator("#state .PAUSED").waitFor();
});

test("keeps names as text", async () => {
  const names = ["<script>alert(1)</script>", "<img src=x onerror=alert(1)>"];
  ctl("load", "--experiment", "odd", "--arms", names.map((name) => `${name}=0.5`).join(), "--decisions", "200");
  await open("odd");
  for (const name of names) assert.ok((await page.textContent("#share-chart")).includes(name));
  assert.equal(await page.locator("main script, main img").count(), 0);
});

test("stays legible with a thousand arms", async () => {
  writeFileSync(`${folder}/wide.yaml`, "world: {random_arms: {count: 1000, ctr: 0.05, spread: 0.5}}");
  ctl("load", "--experiment", "wide", "-f", `${folder}/wide.yaml`, "--batch", "200", "--decisions", "300000", "--rate", "150000");
  await open("wide");
  assert.equal(await page.locator("#arms tr").count(), 15);
  await page.fill("#arm-search", "arm-777");
  await page.locator("#arms tr").nth(1).waitFor({state: "detached"});
  assert.match(await page.textContent("#arms"), /arm-777/);
});
