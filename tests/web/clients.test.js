// Unchanged clients on --http and --track: Connect's own, grpc-js, and Chromium.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {mkdtempSync, rmSync} from "node:fs";
import {tmpdir} from "node:os";
import {after, before, test} from "node:test";
import {setTimeout} from "node:timers/promises";
import {createFileRegistry, fromBinary} from "@bufbuild/protobuf";
import {FileDescriptorSetSchema} from "@bufbuild/protobuf/wkt";
import {Code, createClient} from "@connectrpc/connect";
import {createConnectTransport, createGrpcTransport} from "@connectrpc/connect-node";
import {bin, launchBrowser, startProgram, startServer} from "./support.js";

const folder = mkdtempSync(`${tmpdir()}/banditd-`);
const registry = createFileRegistry(
  fromBinary(FileDescriptorSetSchema, execFileSync("node_modules/.bin/buf", ["build", "proto", "-o", "-"])));
let server;

const ctl = (...words) => execFileSync(`${bin}/banditctl`, ["--server", server.http, ...words]).toString();
const total = (name, field) => JSON.parse(ctl("report", name, "--json")).arms.reduce((sum, arm) => sum + Number(arm[field]), 0);

before(async () => {
  server = await startServer(["--data", folder]);
});

after(async () => {
  await server.stop();
  rmSync(folder, {recursive: true});
});

for (const [name, create, options] of [
  ["json-1", createConnectTransport, {httpVersion: "1.1", useBinaryFormat: false}],
  ["json-2", createConnectTransport, {httpVersion: "2", useBinaryFormat: false}],
  ["binary-1", createConnectTransport, {httpVersion: "1.1"}],
  ["binary-2", createConnectTransport, {httpVersion: "2"}],
  ["grpc", createGrpcTransport, {}],
]) {
  test(`Connect's client runs an experiment: ${name}`, async () => {
    const transport = create({baseUrl: `http://${server.http}`, defaultTimeoutMs: 30_000, ...options});
    const [allocator, experiments] = ["Allocator", "Experiments"].map(
      (service) => createClient(registry.getService(`bandit.v1.${service}`), transport));
    await experiments.createExperiment({experiment: {name, arms: [{name: "größe", payload: "x".repeat(500)}]}});
    const {responses} = await allocator.batchChooseArm({requests: Array(4096).fill({experiment: name})});
    await allocator.batchRecordReward({requests: responses.map(({decisionId}) => ({decisionId}))});
    const {arm, decisionId} = await allocator.chooseArm({experiment: name});
    assert.equal(arm, "größe");
    await allocator.recordReward({decisionId});
    assert.equal((await experiments.getReport({name})).arms[0].rewards, 4097n);
    await assert.rejects(allocator.chooseArm({experiment: "é"}), {code: Code.NotFound, rawMessage: /"é"/});
    await assert.rejects(allocator.chooseArm({experiment: "x".repeat(5 << 20)}), {code: Code.ResourceExhausted});
    await experiments.deleteExperiment({name});
  });
}

test("the grpc-js example learns", () => {
  ctl("create", "headlines", "--arms", "plain,urgent");
  execFileSync("node", ["client/examples/selectors/selector.mjs", "proto", server.http]);
  assert.ok(total("headlines", "rewards") > 50);
});

test("the example page earns a tracked click, and another site's page changes nothing", async (context) => {
  const example = await startProgram("node",
    ["client/examples/web/page.mjs", `http://${server.http}`, `http://${server.track}`, "0"], "stdout", "Open");
  const browser = await launchBrowser();
  context.after(() => Promise.all([browser.close(), example.stop()]));
  const page = await browser.newPage();
  await page.goto(example.log.match(/Open (\S+)/)[1]);
  assert.equal(await page.locator("img").evaluate((pixel) => pixel.naturalWidth), 1);
  await page.click("a[rel=sponsored]");
  await page.getByText("Welcome to the shop").waitFor();
  assert.match(page.url(), /\/shop\?decision=[\w-]{60,}$/);
  for (let tries = 0; tries < 100 && total("banner", "rewards") === 0; ++tries) await setTimeout(100);
  assert.deepEqual([total("banner", "selections"), total("banner", "rewards")], [1, 1]);

  const couldRead = await page.evaluate(async (origin) => {
    const pause = (init) => fetch(`${origin}/bandit.v1.Experiments/PauseExperiment`,
      {method: "POST", body: `{"name": "banner"}`, ...init});
    await Promise.allSettled([pause({mode: "no-cors"}), pause({headers: {"content-type": "application/json"}})]);
    return fetch(`${origin}/metrics`).then(() => true, () => false);
  }, `http://${server.http}`);
  assert.equal(couldRead, false);
  assert.equal(JSON.parse(ctl("get", "banner", "--json")).state, "RUNNING");
});
