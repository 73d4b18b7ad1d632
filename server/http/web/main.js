// Shows the list, or the experiment that the address names after its #, and keeps it fresh.
import {badge, byId, count, make, numberCell} from "./dom.js";
import {showExperiment} from "./experiment.js";

const REFRESH_MILLIS = 1000;

// The page token of each page of the list so far, and of the next.
let pages = [""];
let nextPage = "";
let latest = 0;
let timer = 0;

/** @param {Listing} listing */
function showList({experiments, next}) {
  byId("experiments").replaceChildren(...experiments.map(({name, state, arms, policy}) => make("tr", "",
    make("td", "", Object.assign(make("a", "", name), {href: `#${name}`})),
    make("td", "", badge(state)),
    numberCell(count(arms)),
    make("td", "", policy))));
  byId("none").hidden = experiments.length > 0;
  nextPage = next;
  byId("next").disabled = next === "";
  byId("previous").disabled = pages.length === 1;
}

/** @param {string} shown */
function showOnly(shown) {
  for (const id of ["login", "list", "experiment"]) byId(id).hidden = id !== shown;
}

let lastBody = "";

/**
 * @param {Response} response
 * @param {string} body
 * @param {string} name
 */
function show(response, body, name) {
  const refused = response.status === 401 || response.status === 403;
  byId("trouble").textContent = response.ok || (refused && !sessionStorage.token) ? "" : body;
  if (!response.ok) return showOnly(refused ? "login" : "");
  showOnly(name ? "experiment" : "list");
  // Redrawing what has not changed would lose the reader's selection.
  if (body === lastBody) return;
  lastBody = body;
  (name ? showExperiment : showList)(JSON.parse(body));
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const name = location.hash.slice(1);
  const path = name ? `api/experiment?${new URLSearchParams({name})}`
    : `api/experiments?${new URLSearchParams({search: byId("search").value, after: pages[pages.length - 1]})}`;
  let answer;
  try {
    const response = await fetch(path, {headers: sessionStorage.token ? {authorization: `Bearer ${sessionStorage.token}`} : {}});
    answer = {response, body: await response.text()};
  } catch {
    byId("trouble").textContent = "The server is not answering, so this may be out of date.";
  }
  if (turn !== latest) return;
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MILLIS);
  if (answer) show(answer.response, answer.body, name);
}

/**
 * @param {EventTarget} target
 * @param {string} type
 * @param {(event: Event) => unknown} change
 */
function refreshOn(target, type, change = () => {}) {
  target.addEventListener(type, (event) => {
    change(event);
    lastBody = "";
    refresh();
  });
}

refreshOn(window, "hashchange", () => (byId("arm-search").value = ""));
refreshOn(window, "resize");
refreshOn(document, "visibilitychange");
refreshOn(byId("arm-search"), "input");
refreshOn(byId("search"), "input", () => (pages = [""]));
refreshOn(byId("next"), "click", () => pages.push(nextPage));
refreshOn(byId("previous"), "click", () => pages.pop());
refreshOn(byId("login"), "submit", (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.replace(/[^!-~]/g, "");
});
refresh();
