import assert from "node:assert/strict";
import {test} from "node:test";
import {Console, TOKENS} from "./console.js";

const site = new Console(async (site) => {
  await site.start();
  for (let i = 100; i < 220; ++i) site.write(`files/${i}.json`, {name: `list-${i}`, arms: ["A", "B"], state: i === 150 ? "PAUSED" : "RUNNING"});
  site.write("files/home.json", {name: "home", arms: ["boots", "tents"], policy: {thompson: {min_share: 0.3}}, budgets: [{arm: "tents", selections: 50_000}]});
  site.write("files/team.json", {name: "team-a.one", arms: ["A"]});
  site.ctl("apply", "-f", `${site.folder}/files`);
  site.ctl("load", "--experiment", "home", "--arms", "boots=0.02,tents=0.2", "--decisions", "9000", "--batch", "50");
  site.ctl("load", "--experiment", "list-170", "--arms", "A=0,B=0", "--decisions", "2000", "--batch", "50");
});
const names = () => site.page.locator("#experiments a").allTextContents();

test("signs in and out, and shows a limited token only its own", async () => {
  const {page} = site;
  await page.goto(`http://${site.server.http}/`);
  await page.fill("#token", "not-a-token");
  await page.keyboard.press("Enter");
  await site.see(".error", "not known");
  await page.fill("#token", TOKENS.viewer);
  await page.keyboard.press("Enter");
  await site.see("#total", "122 of 122");
  assert.equal(await page.locator("#create").count(), 0);

  await page.click("#sign-out");
  await page.fill("#token", TOKENS.team);
  assert.doesNotMatch(await page.textContent("body"), /list-1/);
  await page.keyboard.press("Enter");
  await site.see("#total", "1 of 1 experiment,");
  await site.open("home", "team");
  await site.see(".error", "limited to");
});

test("shows traffic, leaders, budgets and warnings, filtered and sorted", async () => {
  const {page} = site;
  await site.open("");
  await page.click("#sort-traffic");
  await site.see("#experiments tr:nth-child(2)", /list-170.*2,000.*No reward has arrived/s);
  assert.match(await page.textContent("#experiments tbody tr"), /home.*9,000.*tents ahead.*% open/s);
  await site.checkLayout("list");

  await page.check("#warnings");
  await site.see("#total", "1 of 122");
  assert.deepEqual(await names(), ["list-170"]);
  await page.uncheck("#warnings");
  await page.selectOption("#state", "paused");
  await site.see("#experiments", "list-150");
  await page.fill("#search", "nothing");
  await site.see("#none", "No experiment matches");
});

test("keeps its search and page in the address, and Back restores the reader's place", async () => {
  const {page} = site;
  await site.open("");
  await page.fill("#search", "LIST");
  await site.see("#total", "120 of 122");
  await page.click("#next");
  await site.see("#experiments", "list-199");
  await page.reload();
  await site.see("#experiments", "list-199");
  assert.equal(await page.title(), "Experiments: “LIST”, page 2 · banditd");

  await page.locator("#open-list-190").scrollIntoViewIfNeeded();
  const scroll = await page.evaluate(() => scrollY);
  assert.ok(scroll > 500);
  await page.click("#open-list-190");
  await site.see("#verdict", "Running");
  assert.deepEqual([await page.title(), await page.evaluate(() => scrollY)], ["list-190 · banditd", 0]);
  await page.goBack();
  await site.see("#experiments", "list-199");
  assert.deepEqual([await page.evaluate(() => scrollY), await site.focused()], [scroll, "open-list-190"]);

  // A row that comes before it moves it down, and the focus goes along.
  site.ctl("create", "list-1555", "--arms", "A");
  await site.see("#experiments", "list-1555");
  assert.equal(await site.focused(), "open-list-190");
});

test("cannot be paged out of its range", async () => {
  await site.open("?page=2");
  await site.page.evaluate(() => [1, 2].forEach(() => document.getElementById("previous").click()));
  await site.see(".pages", "Page 1 of 3");
  await site.see("#experiments", "list-100");
  await site.open("?page=99");
  await site.see(".pages", "Page 3 of 3");
});

test("says so, in sight, while the server is frozen or dead", async () => {
  const {page, server} = site;
  const isInSight = async () => (await page.locator("#trouble").boundingBox()).y >= 0;
  await site.open("");
  await page.locator("#next").scrollIntoViewIfNeeded();
  server.child.kill("SIGSTOP");
  try {
    await site.see("#trouble", /not answering. These figures are from/);
  } finally {
    server.child.kill("SIGCONT");
  }
  assert.ok(await isInSight());
  await page.locator("#trouble:empty").waitFor({state: "attached"});

  await server.stop();
  await site.see("#trouble", "not answering");
  assert.equal((await names()).length, 50);
  await site.start();
  await page.locator("#trouble:empty").waitFor({state: "attached"});
});
