// Prints the median of the seconds that Chromium takes to load a page and show an element.
// Usage: node page.js URL SELECTOR
import {launchBrowser} from "../../web/support.js";

const [url, selector] = process.argv.slice(2);
const browser = await launchBrowser();
const times = [];
while (times.length < 5) {
  const page = await browser.newPage();
  await page.goto(url, {waitUntil: "commit"});
  const shown = await page.waitForFunction((wanted) => document.querySelector(wanted) && performance.now(), selector);
  times.push(await shown.jsonValue() / 1000);
  await page.close();
}
await browser.close();
console.log(times.sort((a, b) => a - b)[2]);
