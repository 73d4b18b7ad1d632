// A real server and its console in headless Chromium. Set SCREENSHOTS to a folder to keep pictures.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {mkdirSync, mkdtempSync, rmSync, writeFileSync} from "node:fs";
import {tmpdir} from "node:os";
import {after, before} from "node:test";
import {bin, launchBrowser, startServer} from "./support.js";

export const TOKENS = {viewer: "viewer-0123456789", operator: "operator-0123456789", team: "team-a-0123456789"};
export const PHONE = {width: 390, height: 844};
export const DESK = {width: 1360, height: 850};
// The libraries that fail a server's disk and step its clock.
export const shim = (name) => execFileSync("realpath", [`${bin}/../tests/lib${name}.so`]).toString().trim();

// It lasts for one file of tests, and fails them if a script breaks, runs from a user's text or fetches from elsewhere.
export class Console {
  folder = mkdtempSync(`${tmpdir()}/banditd-`);
  flags = ["--data", `${this.folder}/data`, "--tokens", this.write("tokens",
    `viewer board ${TOKENS.viewer}\noperator on-call ${TOKENS.operator}\noperator team-a ${TOKENS.team} team-a.*\n`)];
  ctlFlags = [];
  scheme = "http";

  constructor(prepare) {
    const problems = [];
    before(async () => {
      this.browser = await launchBrowser();
      const page = this.page = await this.browser.newPage({viewport: DESK, ignoreHTTPSErrors: true, timezoneId: "UTC"});
      page.on("pageerror", (error) => problems.push(error.stack));
      page.on("dialog", () => problems.push("a script ran"));
      page.on("console", (message) => message.text().includes("Content Security Policy") && problems.push(message.text()));
      page.on("request", (request) => /^(file:|https?:..127.0.0.1:)/.test(request.url()) || problems.push(request.url()));
      await prepare(this);
    });
    after(async () => {
      await this.browser.close();
      await this.server?.stop();
      rmSync(this.folder, {recursive: true});
      assert.deepEqual(problems, []);
    });
  }

  // A server that starts again keeps the console's address.
  async start(env) {
    this.server = await startServer(this.flags, this.server?.http, env);
  }

  write(name, content) {
    const path = `${this.folder}/${name}`;
    mkdirSync(path.replace(/[^/]*$/, ""), {recursive: true});
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  }

  ctl(...words) {
    return execFileSync(`${bin}/banditctl`, ["--server", this.server.grpc, "--token", TOKENS.operator, ...this.ctlFlags, ...words], {stdio: "pipe"}).toString();
  }

  get(name) {
    return JSON.parse(this.ctl("get", name, "--json"));
  }

  // Loads the page afresh, signed in with a role's token.
  async open(hash, role = "operator") {
    const url = `${this.scheme}://${this.server.http}/`;
    await this.page.goto(`${url}healthz`);
    await this.page.evaluate((token) => sessionStorage.setItem("token", token), TOKENS[role]);
    await this.page.goto(`${url}#${hash}`);
    await this.page.locator("#total, #none, #verdict, .error").first().waitFor();
  }

  see(selector, text) {
    return this.page.locator(selector, {hasText: text}).first().waitFor();
  }

  focused() {
    return this.page.evaluate(() => document.activeElement.id);
  }

  // Fails if anything is cut off or makes the page scroll sideways, on a phone, a tablet or a desk.
  async checkLayout(name) {
    for (const size of [PHONE, {width: 1010, height: 700}, DESK]) {
      await this.page.setViewportSize(size);
      await this.page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
      await this.page.evaluate(() => scrollTo(0, 0));
      if (process.env.SCREENSHOTS) await this.page.screenshot({path: `${process.env.SCREENSHOTS}/${name}-${size.width}.png`, fullPage: true});
      const overflowing = await this.page.$$eval("html, .card, td, line-chart, dialog", (all) => all
        .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => `${box.tagName}: ${box.innerText.slice(0, 40)}`));
      assert.deepEqual(overflowing, [], `at ${size.width} px`);
    }
  }
}
