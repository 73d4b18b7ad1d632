// An experiment's page, under TLS.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {rmSync} from "node:fs";
import {test} from "node:test";
import {Console, PHONE, shim} from "./console.js";

const site = new Console(async (site) => {
  const [pem, key] = ["pem", "key"].map((ending) => `${site.folder}/server.${ending}`);
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
    "-keyout", key, "-out", pem], {stdio: "pipe"});
  site.flags.push("--tls-cert", pem, "--tls-key", key);
  Object.assign(site, {ctlFlags: ["--tls-ca", pem], scheme: "https"});
  await site.start({LD_PRELOAD: shim("failing_disk"), FAIL_SYNCS: `${site.folder}/fail`});
});

// Presses Tab until the focus is on that element, and then Enter.
async function press(selector) {
  const target = site.page.locator(selector);
  await target.waitFor();
  for (let tabs = 0; !await target.evaluate((element) => element === document.activeElement); ++tabs) {
    assert.ok(tabs < 80, `Tab does not reach ${selector}`);
    await site.page.keyboard.press("Tab");
  }
  await site.page.keyboard.press("Enter");
}

// Uses a form by the keyboard: each text goes into a field, with Tab between them.
async function submit(opener, ...texts) {
  await press(opener);
  for (const text of texts) {
    await site.page.keyboard.type(text);
    await site.page.keyboard.press("Tab");
  }
  await press("#confirm");
  await site.page.locator("dialog").waitFor({state: "detached"});
}

test("runs an experiment on a phone's screen, by the keyboard alone", async () => {
  await site.open("");
  await site.page.setViewportSize(PHONE);
  await submit("#create", "spring", "boots\ntents");
  await site.see("#arms", "tents");
  await submit("#add-arm", "kayaks", "payload");
  await submit("[aria-label='Edit tents']", "", "https://shop.example/tents");
  await site.see("#arms", "shop.example/tents");
  await submit("[aria-label='Pause kayaks']");
  await site.see("#arms", /kayaks\s+paused/);
  assert.equal(await site.focused(), "toggle kayaks");
  await submit("[aria-label='Retire boots']");
  await site.see("#arms", /boots\s+retired/);
  await submit("#add-budget", "arm t", "500");
  await site.see("#budgets", "500");
  await submit("#budgets button:text('Edit')", "", "750");
  await site.see("#budgets", "750");
  for (const [opener, state, ...texts] of [["#toggle", "paused"], ["#toggle", "running"], ["#stop", "stopped"]]) {
    await submit(opener, ...texts);
    await site.see("#state", state);
  }
  const {arms, budgets} = site.get("spring");
  assert.deepEqual(arms.map(({state, payload}) => state + payload), ["RETIRED", "ACTIVE", "PAUSEDpayload"]);
  assert.deepEqual(budgets, [{arm: "tents", selections: "750", period: "TOTAL", pacing: "ASAP"}]);
  await site.see("#changes tbody tr:first-child", /on-call.*stop/s);
  await site.checkLayout("operated");
});

test("does not act on what somebody else has changed, and keeps a refused form", async () => {
  const {page} = site;
  site.ctl("create", "shared", "--arms", "A,B");
  await site.open("shared");
  await page.click("#stop");
  site.ctl("arm", "add", "shared", "C");
  await page.click("#confirm");
  await site.see("dialog .error", "has changed");
  assert.equal(site.get("shared").state, "RUNNING");
  await page.keyboard.press("Escape");

  await site.see("#arms tbody tr:nth-child(3)", "C");
  await page.click("#add-arm");
  await page.fill("[name=name]", "A");
  await page.click("#confirm");
  await site.see("dialog .error", "already used");
  assert.equal(await page.inputValue("[name=name]"), "A");
  await site.checkLayout("form");
});

test("shows a campaign's spend, budgets, metrics and lift, with users' text as text", async () => {
  const names = ["<img src=x onerror=alert(1)>", "spring-sale-2027-".repeat(7), "house"];
  const file = site.write("campaign.json", {
    experiment: {arms: names.map((name, i) => ({name, bid: 0.5 - i / 10})), holdout: {share: 0.2}, budgets: [{arm: names[0], spend: 400}]},
    world: {arms: names.map((name, i) => ({name, ctr: 0.12 - i / 25, metrics: [{name: "purchase", rate: 0.02, revenue: {min: 10, max: 60}}]}))},
  });
  const load = (decisions) => site.ctl("load", "--experiment", "campaign", "--decisions", decisions, "--batch", "100", "--rate", "20000", "-f", file);
  const report = () => JSON.parse(site.ctl("report", "campaign", "--json"));
  load("60000");
  // The spend that is expected errs high, so the budget's last clicks may take more traffic.
  for (let tries = 0; tries < 100 && report().budgets[0].used < 400; ++tries) load("5000");
  await site.open("campaign", "viewer");
  await site.see("#chart-1", names[0]);
  await site.see("#changes", /banditd.*budget-used-up/s);
  const decisions = Number(report().decisions).toLocaleString("en-US");
  assert.match(await site.page.textContent("#figures"), new RegExp(`${decisions}.*Clicks.*Spend.*Lift over the holdout\\+\\d`, "s"));
  assert.match(await site.page.textContent("#budgets"), /400.*used up/s);
  assert.equal(await site.page.locator("#metric-purchase .track").count(), 3);
  assert.equal(await site.page.locator("main img, main .actions").count(), 0);
  await site.open("campaign");
  await site.see("#chart-1", names[0]);
  await site.checkLayout("campaign");
});

test("keeps the winner and the fallback in sight among thousands, and finds an exact name", async () => {
  site.ctl("load", "--experiment", "wide", "--batch", "200", "--decisions", "100000",
    "-f", site.write("wide.yaml", "world: {random_arms: {count: 3000, ctr: 0.05, spread: 0.5}}"));
  site.ctl("stop", "wide", "--winner", "arm-2999");
  await site.open("wide");
  assert.equal(await site.page.locator("#arms tbody tr").count(), 15);
  assert.match(await site.page.textContent("#arms"), /arm-2999\s+winner.*arm-1\s+fallback/s);
  await site.page.fill("#arm-search", "arm-2");
  await site.see("#arms tbody tr:first-child .verbatim", /^arm-2$/);
});

test("goes on through an outage of the store, and says so", async () => {
  await site.open("shared");
  const fail = site.write("fail", "");
  await site.page.click("#toggle");
  await site.page.click("#confirm");
  await site.see("dialog .error", "store");
  await site.page.keyboard.press("Escape");
  await site.see("#trouble", "store");
  assert.equal(await site.page.locator("#arms tbody tr").count(), 3);
  rmSync(fail);
  await site.page.locator("#trouble:empty").waitFor({state: "attached"});
});
