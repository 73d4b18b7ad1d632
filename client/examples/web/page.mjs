// A web page with an ad that banditd chooses. The pixel and the link go to banditd's tracking port,
// so there is no code here to count impressions or clicks.
//
//   banditd --http 127.0.0.1:8080 --track 127.0.0.1:8081 &
//   node page.mjs [API_URL [TRACK_URL [PORT]]]
//
// If the server has tokens, put one in BANDITD_TOKEN. A selector's is enough once the experiment exists.
import {once} from "node:events";
import {createServer} from "node:http";

const [api = "http://127.0.0.1:8080", track = "http://127.0.0.1:8081", port = "3000"] = process.argv.slice(2);

/** Calls banditd, and throws an Error whose cause is the code, such as "not_found".
 * @param {string} method @param {object} request @param {number} timeoutMs @returns {Promise<any>} */
async function call(method, request, timeoutMs) {
  const response = await fetch(`${api}/bandit.v1.${method}`, {
    method: "POST",
    headers: {"content-type": "application/json", authorization: `Bearer ${process.env.BANDITD_TOKEN ?? "none"}`},
    body: JSON.stringify(request),
    signal: AbortSignal.timeout(timeoutMs),
  });
  const body = /** @type {any} */ (await response.json());
  if (!response.ok) throw new Error(body.message, {cause: body.code});
  return body;
}

/** @param {string} text */
const escapeHtml = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

async function renderAd() {
  const choice = await call("Allocator/ChooseArm", {experiment: "banner"}, 250).catch(console.error);
  if (!choice?.decisionId) return `<a href="/shop">Visit our shop</a>`;
  return `<a href="${track}/c/${choice.decisionId}" rel="sponsored">${escapeHtml(choice.payload)}</a>
    <img src="${track}/i/${choice.decisionId}.gif" width="1" height="1" alt="">`;
}

const server = createServer(async (request, response) => {
  const path = request.url?.split("?")[0];
  if (path !== "/" && path !== "/shop") return void response.writeHead(404).end();
  const body = path === "/" ? `<h1>Today's news</h1> ${await renderAd()}` : "<h1>Welcome to the shop</h1>";
  response.writeHead(200, {"content-type": "text/html; charset=utf-8", "cache-control": "no-store"});
  response.end(`<!doctype html><title>An example</title>${body}`);
});
await once(server.listen(Number(port), "127.0.0.1"), "listening");
const site = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

const url = `${site}/shop?decision={decision_id}`;
const experiment = {
  name: "banner",
  arms: [{name: "boots", payload: "Boots for spring", url}, {name: "coats", payload: "Coats & hats", url}],
  reward: {confirmImpressions: true},
};
await call("Experiments/CreateExperiment", {experiment}, 10_000).catch((error) => {
  if (!["already_exists", "permission_denied"].includes(error.cause)) throw error;
});
console.log(`Open ${site} and click the ad. Then see ${api}/#banner`);
