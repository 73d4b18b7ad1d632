// Draws the page that the address names, inside a frame that says when its figures cannot be trusted.
import {readAddress} from "./address.js";
import {hasToken, setToken} from "./api.js";
import {experimentPage} from "./experiment.js";
import {dateTime} from "./format.js";
import {listPage} from "./list.js";
import {html, nothing, render} from "./lit-html.js";
import {forgetAll, query, startRefreshing, track} from "./queries.js";

// The server answers GetCaller at once, so one that takes this long over it is frozen.
const FROZEN_MILLIS = 3000;

/** @type {{scroll: number, focus: string} | undefined} Where to put the reader, once the page has its data. */
let place;

/** @param {string} [token] */
function signIn(token) {
  setToken(token);
  forgetAll();
  place = {scroll: 0, focus: token === undefined ? "token" : "title"};
  draw();
}

/** @param {CallError} error */
function signInPage(error) {
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    signIn(String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")));
  };
  document.title = "Sign in · banditd";
  return html`<form id="login" class="card" @submit=${submit}>
    <h1>Sign in</h1>
    <label>A viewer's or an operator's token <input id="token" name="token" type="password" required autofocus></label>
    ${hasToken() ? html`<p class="error" role="alert">${error.message}</p>` : nothing}
    <button class="primary">Sign in</button>
  </form>`;
}

/**
 * @param {Query<Caller>} caller
 * @param {Query<unknown>[]} queries
 */
function describeTrouble(caller, queries) {
  const isFrozen = caller.controller && performance.now() - caller.sent > FROZEN_MILLIS;
  if (isFrozen || queries.some(({error}) => error?.code === "unreachable")) {
    const times = queries.filter(({value, every}) => value && every < Infinity).map(({time}) => time);
    return `The server is not answering.${times.length > 0 ? ` These figures are from ${dateTime(Math.min(...times))}.` : ""}`;
  }
  const failed = queries.find(({error, value}) => error?.code === "unavailable" || (error && value));
  return failed ? `Some of this page may be out of date: ${failed.error?.message}` : "";
}

function draw() {
  const focus = document.activeElement?.id;
  /** @type {unknown} */
  let page = nothing;
  /** @type {Query<Caller> | undefined} */
  let caller;
  const queries = track(() => {
    const {value, error} = caller = query("GetCaller", {});
    const {name, params} = readAddress();
    if (error?.code === "unauthenticated" || error?.code === "permission_denied") page = signInPage(error);
    else if (value) page = name ? experimentPage(name, params, value) : listPage(params, value);
  });
  const who = caller?.error?.code === "unauthenticated" ? undefined : caller?.value;
  const trouble = caller && caller.error?.code !== "unauthenticated" ? describeTrouble(caller, queries) : "";
  render(html`
    <header>
      <nav>
        <a id="home" href="#">banditd</a>
        ${who?.name ? html`<span>${who.name}${who.patterns.length > 0 ? ` (${who.patterns.join(", ")})` : ""}</span>` : nothing}
        ${who && !who.mayOperate ? html`<span>read-only</span>` : nothing}
        ${who?.name ? html`<button id="sign-out" @click=${() => signIn()}>Sign out</button>` : nothing}
      </nav>
      <div id="trouble" role="alert">${trouble}</div>
    </header>
    <main>${page}</main>`, document.body);

  // A row's elements are reused when the order changes, so the focus follows its id.
  const wanted = place?.focus ?? focus;
  if (wanted && document.activeElement?.id !== wanted) {
    (document.getElementById(wanted) ?? document.getElementById("title"))?.focus({preventScroll: true});
  }
  if (!place) return;
  scrollTo(0, place.scroll);
  if (queries.every(({isCurrent}) => isCurrent)) place = undefined;
}

function rememberPlace() {
  if (!place) history.replaceState({scroll: scrollY, focus: document.activeElement?.id || "title"}, "");
}

function arrive() {
  place = history.state ?? {scroll: 0, focus: "title"};
  draw();
}

history.scrollRestoration = "manual";
addEventListener("popstate", arrive);
addEventListener("paramschange", draw);
addEventListener("scrollend", rememberPlace);
// A reader who has begun to use the page is not moved any more.
for (const type of ["click", "keydown", "wheel", "touchstart"]) {
  addEventListener(type, () => {
    place = undefined;
    if (type === "click") rememberPlace();
  }, {capture: true, passive: true});
}
startRefreshing(draw);
arrive();
